// A form that is made from a JSON Schema. It knows no setting but the language.
import { isHidden } from "./check.js";
import { button, h } from "./dom.js";
import { isBlock, settingAt } from "./settings.js";
import { languageNames, wordsIn } from "./words.js";

/** @param {Schema} schema @param {string} name @returns {HTMLInputElement | HTMLSelectElement} */
function controlFor(schema, name) {
  if (schema.enum) {
    const choices = name === "language" ? [...languageNames] : schema.enum.map((value) => [value, value]);
    return h("select", { name }, ...choices.map(([value, text]) => new Option(text, value)));
  }
  if (schema.type === "integer" || schema.type === "number") {
    // A field of the type "number" would hide what was typed in it, if that is no number.
    return h("input", { name, type: "text", inputmode: schema.type === "integer" ? "numeric" : "decimal" });
  }
  return h("input", { name, type: schema.type === "boolean" ? "checkbox" : "text", spellcheck: "false" });
}

/** @param {HTMLInputElement | HTMLSelectElement} control @param {Schema} schema @returns {Setting | undefined} */
function settingIn(control, schema) {
  if (control instanceof HTMLInputElement && control.type === "checkbox") return control.checked;
  if (schema.type === "array") return control.value.split(/[\s,]+/).filter(Boolean);
  if (control.value.trim() === "") return undefined;
  const numeric = control.inputMode && /^\s*-?(\d+\.?\d*|\.\d+)\s*$/.test(control.value);
  return numeric && Number.isFinite(Number(control.value)) ? Number(control.value) : control.value;
}

/** @param {HTMLInputElement | HTMLSelectElement} control @param {Setting | undefined} value */
function display(control, value) {
  if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = value === true;
  else if (control.value !== String(value ?? "")) control.value = String(value ?? "");
}

export class SchemaForm {
  /** @type {((values: Settings, changes: Settings, faults: Fault[]) => void)[]} */
  #updates = [];
  #words;
  #change;

  /** @param {Schema} schema @param {string} language @param {(path: string[], value?: Setting) => void} change */
  constructor(schema, language, change) {
    this.#words = wordsIn(language);
    this.#change = change;
    this.element = h("div", { class: "form" }, this.#members(schema, []));
  }

  /** @param {Settings} values the whole policy @param {Settings} changes the user's part of it @param {Fault[]} faults */
  show(values, changes, faults) {
    for (const update of this.#updates) update(values, changes, faults);
  }

  /** @param {Schema} block @param {string[]} path @returns {HTMLElement[]} */
  #members(block, path) {
    return Object.entries(block.properties ?? {}).map(([key, schema]) => {
      const element =
        schema.type === "object" ? this.#block(schema, [...path, key]) : this.#field(schema, [...path, key]);
      this.#updates.push((values) => {
        element.hidden = isHidden([...path, key], values);
      });
      return element;
    });
  }

  /** @param {Schema} schema @param {string[]} path */
  #block(schema, path) {
    const each = schema.additionalProperties;
    const members = typeof each === "object" ? this.#named(each, path) : this.#members(schema, path);
    return h("details", {}, h("summary", {}, schema.title ?? path.at(-1)), h("small", {}, schema.description), members);
  }

  /** A block whose keys the user names. @param {Schema} each @param {string[]} path */
  #named(each, path) {
    const blocks = h("div");
    const shown = new Set();
    const add = (/** @type {string} */ name) => {
      if (!name || shown.has(name)) return;
      shown.add(name);
      blocks.appendChild(this.#block(each, [...path, name])).open = true;
    };
    this.#updates.push((values) => {
      const block = settingAt(values, path);
      for (const name of Object.keys(isBlock(block) ? block : {})) add(name);
    });
    const input = h("input", { type: "text", "aria-label": this.#words.name, placeholder: this.#words.name });
    const submit = () => {
      add(input.value.trim());
      input.value = "";
    };
    input.addEventListener("keydown", (event) => event.key === "Enter" && submit());
    return [blocks, h("p", { class: "adder" }, input, button(this.#words.add, submit))];
  }

  /** @param {Schema} schema @param {string[]} path */
  #field(schema, path) {
    const control = controlFor(schema, path.join("."));
    control.addEventListener("input", () => this.#change(path, settingIn(control, schema)));
    /** @type {Setting | undefined} */
    let value;
    this.#updates.push((values, changes, faults) => {
      value = settingAt(values, path);
      control.ariaInvalid = String(faults.some((fault) => fault.path.join() === path.join()));
      if (control instanceof HTMLInputElement) control.placeholder = String(value ?? "");
      // What is being typed stays as it is spelt, so long as it is what the policy holds.
      const typed = JSON.stringify(settingIn(control, schema)) === JSON.stringify(settingAt(changes, path));
      if (control !== document.activeElement || !typed) display(control, value);
    });
    control.addEventListener("blur", () => display(control, value));
    return h(
      "label",
      { title: path.join(".") },
      h("span", {}, schema.title),
      control,
      h("small", {}, schema.description),
    );
  }
}
