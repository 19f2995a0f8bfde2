// The policy panel: the form, what its changes do to the findings, and its YAML.
import { button, fill, h } from "./dom.js";
import { byKind, differs } from "./findings.js";
import { SchemaForm } from "./form.js";
import { amendRoute, linkTo, readRoute } from "./route.js";
import { isBlock, overlay, toYAML, withSetting } from "./settings.js";
import { boot } from "./source.js";
import { wordsIn } from "./words.js";

/** Returns the form's changes, which live in the URL. @returns {Settings} */
function readChanges() {
  try {
    const changes = JSON.parse(readRoute().policy ?? "{}");
    return isBlock(changes) ? changes : {};
  } catch {
    return {}; // the server says what is wrong with it
  }
}

/** @param {Row[]} rows @param {ReturnType<typeof wordsIn>} words */
function differenceView(rows, words) {
  const before = byKind(boot.overview.runs.flatMap((run) => run.findings));
  const now = byKind(rows.flatMap((row) => row.run.findings));
  const totals = [...new Set([...before.keys(), ...now.keys()])].flatMap((kind) => [
    h("dt", {}, kind),
    h("dd", {}, `${before.get(kind)?.n ?? 0} → ${now.get(kind)?.n ?? 0}`),
  ]);
  const n = rows.filter(differs).length;
  const href = linkTo({ run: "", step: "", at: "", q: "", state: "", finding: "changed" });
  return [
    h("b", {}, words.differ.replace("{n}", String(n)).replace("{all}", String(rows.length))),
    h("dl", {}, totals),
    n > 0 && h("a", { href }, words.show),
  ];
}

export class PolicyPanel {
  #element;
  #replay;
  #language = "";
  #timer = 0;
  /** @type {Settings} the resolved policy of the run in view */
  #resolved = {};
  /** @type {SchemaForm | undefined} */
  #form;
  #outcome = h("div", { class: "outcome", role: "status" });
  #yaml = h("pre", { class: "code" });

  /** @param {HTMLElement} element @param {() => void} replay is called once the URL holds a change */
  constructor(element, replay) {
    this.#element = element;
    this.#replay = replay;
  }

  /** @param {Settings} resolved @param {Row[]} rows @param {string[]} repairs */
  show(resolved, rows, repairs) {
    this.#resolved = resolved;
    this.#refresh();
    const changed = boot.served && readRoute().policy;
    const notes = repairs.map((repair) => h("p", { class: "problem" }, repair));
    fill(this.#outcome, changed && differenceView(rows, wordsIn(this.#language)), notes);
  }

  /** @param {string} message why the server refused the policy */
  refuse(message) {
    fill(this.#outcome, h("p", { class: "problem" }, `✕ ${message}`));
  }

  #refresh() {
    const values = overlay(this.#resolved, readChanges());
    const language = Object.keys(boot.schemas).find((known) => known === values.language) ?? "en";
    if (language !== this.#language) this.#build(language);
    this.#form?.show(values);
    this.#yaml.textContent = toYAML(overlay(boot.set, readChanges())) || "{}\n";
  }

  /** @param {string} language */
  #build(language) {
    const words = wordsIn(language);
    const focused = this.#element.contains(document.activeElement);
    this.#language = this.#element.lang = language;
    this.#form = new SchemaForm(boot.schemas[language] ?? {}, language, (path, value) => {
      this.#set(withSetting(readChanges(), path, value));
    });
    this.#form.element.querySelector("details")?.setAttribute("open", "");
    const copy = button(words.copy, async () => {
      // Where the clipboard is closed to pages, the text is left selected.
      getSelection()?.selectAllChildren(this.#yaml);
      await navigator.clipboard.writeText(this.#yaml.textContent);
      copy.textContent = words.copied;
      setTimeout(() => fill(copy, words.copy), 1500);
    });
    const reset = button(words.reset, () => this.#set(undefined));
    const note = h("p", { class: boot.served ? "muted" : "problem" }, boot.served ? words.served : words.file);
    const result = h("div", { class: "result" }, this.#outcome, this.#yaml, h("p", {}, copy, reset));
    fill(this.#element, h("h2", {}, words.title), note, this.#form.element, result);
    if (focused) this.#element.querySelector("select")?.focus();
  }

  /** @param {Setting | undefined} changes */
  #set(changes) {
    amendRoute({ policy: changes ? JSON.stringify(changes) : "" });
    this.#refresh();
    fill(this.#outcome, boot.served && wordsIn(this.#language).busy);
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(this.#replay, 200);
  }
}
