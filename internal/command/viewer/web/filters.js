// The controls that narrow the list of runs.
import { h, refill } from "./dom.js";
import { byKind, differs, marksOf } from "./findings.js";
import { amendRoute, readRoute } from "./route.js";

export class Filters {
  #search = h("input", { type: "search", name: "q", placeholder: "text, steps>20, reward=0" });
  #state = h("select", { name: "state" });
  #finding = h("select", { name: "finding" });
  #column = h("select", { name: "column" });
  #columnLabel = h("label", {}, "Meta column", this.#column);
  element = h(
    "search",
    {},
    h("label", {}, "Filter", this.#search),
    h("label", {}, "State", this.#state),
    h("label", {}, "Findings", this.#finding),
    this.#columnLabel,
  );

  /** @param {() => void} changed is called once the route holds a change */
  constructor(changed) {
    for (const control of [this.#search, this.#state, this.#finding, this.#column]) {
      control.addEventListener("input", () => {
        amendRoute({ [control.name]: control.value });
        changed();
      });
    }
  }

  /** @param {Row[]} rows @param {string[]} keys of meta */
  show(rows, keys) {
    const { q = "", state = "", finding = "", column = keys[0] ?? "" } = readRoute();
    if (this.#search.value !== q) this.#search.value = q;
    const marks = rows.flatMap((row) => marksOf(row.run));
    const groups = [rows.some(differs) && "changed", marks.some((f) => f.action === "deny") && "denied"];
    const states = rows.map((row) => row.run.state);
    offer(this.#state, state, ["", ...states], "all");
    offer(this.#finding, finding, ["", "any", "none", ...groups, ...byKind(marks).keys()], "all runs");
    offer(this.#column, column, keys, "");
    this.#columnLabel.hidden = keys.length < 2;
  }
}

/** @param {HTMLSelectElement} menu @param {string} chosen @param {(string | false)[]} values @param {string} blank */
function offer(menu, chosen, values, blank) {
  const offered = [...new Set([...values, chosen])].filter((value) => value !== false);
  refill(menu, JSON.stringify(offered), () => offered.map((value) => new Option(value || blank, value)));
  menu.value = chosen;
}
