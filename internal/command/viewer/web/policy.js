// The policy panel: the form, what its changes do to the findings, and its YAML.
import { button, byId, fill, h, refill } from "./dom.js";
import { byKind, differs } from "./findings.js";
import { SchemaForm } from "./form.js";
import { link, toList } from "./route.js";
import { overlay, parseSettings, settingAt, toYAML, withSetting } from "./settings.js";
import { boot } from "./source.js";
import { worded, wordsIn } from "./words.js";

/** @typedef {ReturnType<typeof wordsIn>} Words */
/** @typedef {import("./store.js").Store} Store */

/** Counts the findings of each kind, before the form's changes and with them. @param {Row[]} rows */
function differenceOf(rows) {
  const before = byKind(rows.flatMap(({ run }) => run.before ?? []));
  const now = byKind(rows.flatMap(({ run }) => run.findings));
  const kinds = [...new Set([...before.keys(), ...now.keys()])];
  return {
    n: rows.filter(differs).length,
    all: rows.length,
    totals: kinds.map((kind) => [kind, `${before.get(kind)?.n ?? 0} → ${now.get(kind)?.n ?? 0}`]),
  };
}

/** @param {ReturnType<typeof differenceOf>} difference @param {Words} words */
function differenceView({ n, all, totals }, words) {
  const pairs = totals.flatMap(([kind, change]) => [h("dt", {}, kind), h("dd", {}, change)]);
  return [
    h("b", {}, worded(words.differ, { n, all })),
    h("dl", {}, pairs),
    n > 0 && link({ ...toList, q: "", state: "", edge: "", finding: "changed" }, {}, words.show),
  ];
}

/** Words a message of the server, which starts with its key. @param {string} text @param {string} detail */
const relayed = (text, detail) => worded(text, { detail, key: detail.split(": ")[0] ?? "" });

/** Says what is wrong with the form's changes, and what is shown instead. @param {Store} store @param {Words} words */
function refusalsOf(store, words) {
  const reasons = store.faults.map(({ path, want, least = 0 }) => worded(words[want], { key: path.join("."), least }));
  if (store.refusal) reasons.push(relayed(words.refused, store.refusal));
  const shown = store.usable ? words.shownBelow : words.shownUnchanged;
  return [...reasons.map((reason) => `✕ ${reason}`), boot.served ? shown : words.leftOut];
}

/** Names the limits that are set and cannot act. @param {Store} store @param {Words} words */
function idleLimitsOf({ shown: { rows }, values }, words) {
  const keys = rows.flatMap(({ run }) => run.idle ?? []);
  const notes = [...Map.groupBy(keys, (key) => key)].map(([key, { length: n }]) => {
    if (key === "budget.depth" || key.startsWith("tools.")) return worded(words.liveOnly, { key });
    return worded(key === "budget.cost" ? words.unpriced : words.idle, { key, n, all: rows.length });
  });
  const unpriced = Number(settingAt(values, ["budget", "cost"])) > 0 && !settingAt(values, ["budget", "prices"]);
  return unpriced && !keys.includes("budget.cost") ? [...notes, words.noPrices] : notes;
}

export class PolicyPanel {
  #element;
  #store;
  #language = "";
  /** @type {SchemaForm | undefined} */
  #form;
  #outcome = h("div", { class: "outcome", role: "status" });
  #yaml = h("pre", { class: "code" });

  /** @param {HTMLElement} element @param {Store} store */
  constructor(element, store) {
    this.#element = element;
    this.#store = store;
  }

  show() {
    const store = this.#store;
    const { values, stuck, busy, shown } = store;
    const language = Object.keys(boot.schemas).find((known) => known === values.language) ?? "en";
    if (language !== this.#language) this.#build(language);
    this.#form?.show(values, store.changes, store.faults);
    const yaml = toYAML(overlay(boot.set, parseSettings(store.usable) ?? {})) || "{}\n";
    refill(this.#yaml, yaml, () => [yaml]);

    const words = wordsIn(language);
    const notes = [
      ...(stuck ? refusalsOf(store, words) : []),
      ...(busy ? [] : shown.repairs.map((repair) => relayed(words.repaired, repair))),
      ...(busy ? [] : idleLimitsOf(store, words)),
    ];
    const difference = !busy && !!shown.policy && differenceOf(shown.rows);
    refill(this.#outcome, JSON.stringify([language, busy, notes, difference]), () => [
      busy && words.busy,
      notes.map((note) => h("p", { class: "problem" }, note)),
      difference && differenceView(difference, words),
    ]);
    // The header says the same in brief, for when the panel is closed.
    const state = (busy && words.busy) || (stuck && words.notApplied) || (shown.policy && words.changed);
    refill(byId("policy-state"), state, () => [state]).lang = language;
  }

  /** @param {string} language */
  #build(language) {
    const store = this.#store;
    const words = wordsIn(language);
    const focused = this.#element.contains(document.activeElement);
    this.#language = language;
    this.#element.lang = language;
    this.#form = new SchemaForm(boot.schemas[language] ?? {}, language, (path, value) => {
      store.change(withSetting(store.changes, path, value));
    });
    this.#form.element.querySelector("details")?.setAttribute("open", "");
    const copy = button(words.copy, async () => {
      // Where the clipboard is closed to pages, the text is left selected.
      getSelection()?.selectAllChildren(this.#yaml);
      await navigator.clipboard.writeText(this.#yaml.textContent);
      copy.textContent = words.copied;
      setTimeout(() => fill(copy, words.copy), 1500);
    });
    const reset = button(words.reset, () => store.change(undefined));
    const note = h("p", { class: boot.served ? "muted" : "problem" }, boot.served ? words.served : words.file);
    const result = h("div", { class: "result" }, this.#outcome, this.#yaml, h("p", {}, copy, reset));
    fill(this.#element, h("h2", {}, words.title), note, this.#form.element, result);
    if (focused) this.#element.querySelector("select")?.focus();
  }
}
