// One run: the diagram beside its timeline, and the keys that step through both.
import { button, fill, h } from "./dom.js";
import { entryTitle } from "./entry.js";
import { figure, lightUp, markEdges } from "./figure.js";
import { factsView, findingsView } from "./outline.js";
import { amendRoute } from "./route.js";
import { movesOf, routeOf, timelineView } from "./timeline.js";

/** @param {Move} move */
const hasFindings = (move) => move.verdicts.some((v) => v.finding);

export class RunView {
  #current = -1;
  #moves;
  #timeline;
  #findings;
  #picture;
  #failed;
  #position = h("output");

  /** @param {Row} row @param {Timeline} timeline @param {string} diagram */
  constructor(row, timeline, diagram) {
    this.#moves = movesOf(timeline);
    this.#timeline = timelineView(timeline, this.#moves);
    this.#findings = findingsView(row, this.#moves);
    this.#failed = row.run.state === "ERRS";
    this.#picture = figure(diagram);
    this.#picture.className = "path";
    const taken = this.#moves.map((move) => move.transition);
    markEdges(this.#picture, "taken", taken);
    for (const [entry, view] of this.#timeline.views) {
      view.addEventListener("click", () => {
        if (this.#moves[this.#current]?.entry !== entry) this.#go(this.#startOf(entry), false);
      });
    }
    const side = h("div", { class: "side" }, this.#picture, this.#findings.element);
    const facts = factsView(row.run, timeline);
    this.element = h("div", { class: "run" }, facts, side, h("div", {}, this.#controls(), this.#timeline.element));
  }

  #controls() {
    /** @param {string} label @param {string} key @param {string} name */
    const control = (label, key, name) =>
      button(label, () => this.press(key), { "aria-label": name, title: name, "aria-keyshortcuts": key });
    return h(
      "div",
      { class: "controls" },
      control("←", "ArrowLeft", "Previous transition"),
      control("→", "ArrowRight", "Next transition"),
      this.#position,
      h("small", { class: "wide" }, "← → transition · ↑ ↓ step · n p finding"),
      this.#moves.some(hasFindings) && control("Next finding", "n", "Next finding"),
    );
  }

  /** Goes where a route says, or else to where the trouble starts. @param {Route} route */
  follow({ step, at }) {
    const moves = this.#moves;
    const named = moves.findLastIndex((move) => move.entry.step === Number(step) && move.at <= Number(at ?? 0));
    const trouble = moves.findIndex(hasFindings);
    this.#go([named, trouble, this.#failed ? moves.length - 1 : 0].find((i) => i >= 0) ?? 0, true);
  }

  /** Acts on a key, and reports whether it is one of ours. @param {string} key */
  press(key) {
    const next = this.#target(key);
    if (next !== undefined) this.#go(next, true);
    return next !== undefined;
  }

  /** @param {string} key */
  #target(key) {
    const now = this.#current;
    const entry = this.#moves[now]?.entry;
    const found = this.#moves.flatMap((move, i) => (hasFindings(move) ? [i] : []));
    switch (key) {
      case "ArrowRight":
        return now + 1;
      case "ArrowLeft":
        return now - 1;
      case "ArrowDown":
        return this.#moves.findIndex((move, i) => i > now && move.entry !== entry);
      case "ArrowUp":
        return this.#startOf(this.#moves[this.#startOf(entry) - 1]?.entry);
      case "n":
        return found.find((i) => i > now) ?? found[0];
      case "p":
        return found.findLast((i) => i < now) ?? found.at(-1);
      default:
        return undefined;
    }
  }

  /** @param {Entry | undefined} entry */
  #startOf(entry) {
    return this.#moves.findIndex((move) => move.entry === entry);
  }

  /** @param {number} index @param {boolean} scroll */
  #go(index, scroll) {
    const move = this.#moves[index];
    if (!move) return;
    const first = this.#current < 0;
    this.#current = index;
    amendRoute(routeOf(move));
    lightUp(this.#picture, move.transition);
    const { edge, from, to } = move.transition;
    fill(this.#position, h("b", {}, entryTitle(move.entry)), h("code", {}, `${edge}: ${from} → ${to}`));

    for (const old of this.element.querySelectorAll("[aria-current]")) old.removeAttribute("aria-current");
    const view = this.#timeline.views.get(move.entry);
    const found = this.#findings.items.find((item) => item.moves.includes(move))?.link;
    for (const part of [view, found, this.#timeline.links.get(move)]) part?.setAttribute("aria-current", "step");
    const list = found?.closest("ol");
    if (found && list) list.scrollTop = found.offsetTop - list.clientHeight / 2;
    if (!scroll || (first && index === 0)) return;
    view?.scrollIntoView({ block: first ? "center" : "nearest" });
    // In an entry that is taller than the window, the verdict matters most.
    const verdict = move.verdicts[0] && view?.querySelector(`[data-edge="${move.verdicts[0].edge}"]`);
    verdict?.scrollIntoView({ block: "nearest" });
  }
}
