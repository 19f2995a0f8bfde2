// What is said of a run as a whole: its facts, and the list of its findings.
import { count, h, isolated, refill } from "./dom.js";
import { badge, marksOf, titleOf } from "./findings.js";
import { folded } from "./fold.js";
import { warningList } from "./list.js";
import { link, toRun } from "./route.js";
import { callOf, isPaused, newsBelow, stopOf } from "./rows.js";
import { standingView, stateBadge } from "./states.js";
import { routeOf } from "./timeline.js";

/** @param {Row} row */
function parentView({ run, parent }) {
  const { step, index } = callOf(run);
  const back = parent && link({ ...toRun(parent.run.key), step }, {}, `call ${step}.${index} of ${parent.title}`);
  return run.parent && h("p", { class: "parent" }, "A sub-agent's run, for ", back ?? `the run ${run.parent}`);
}

/** @param {HTMLElement} element @param {Row} row @param {Timeline} timeline */
export function drawFacts(element, row, { shadow, system }) {
  const { run } = row;
  const sizes = [
    count(run.steps, "step"),
    count(run.calls, "call"),
    run.tokens && count(run.tokens, "token"),
    run.format,
  ];
  const meta = Object.entries({ source: run.source }).concat(Object.entries(run.meta));
  const pairs = () => meta.flatMap(([key, value]) => [h("dt", {}, key), h("dd", {}, isolated(value))]);
  refill(element, JSON.stringify([run, row.title, row.parent?.run.key, isPaused(row), shadow, system]), () => [
    h("h1", {}, isolated(row.title)),
    h(
      "p",
      {},
      stateBadge(run.state),
      standingView(row),
      h("span", { class: "muted" }, sizes.filter(Boolean).join(" · ")),
    ),
    parentView(row),
    shadow && h("p", { class: "muted" }, "A shadow run: verdicts show what the guards would have done."),
    warningList(count(run.warnings.length, "warning"), run.warnings),
    h("details", { class: "meta" }, h("summary", {}, "Source and meta"), h("dl", {}, pairs())),
    system && h("details", { class: "system" }, h("summary", {}, "System prompt"), folded(system, "prose", 20)),
  ]);
}

/** Lists the phases that a run went through, each as a link to its first step. @param {HTMLElement} element @param {Timeline} timeline */
export function drawPhases(element, { entries }) {
  const steps = entries.filter((entry) => entry.kind !== "prompt" && entry.phase);
  const firsts = steps
    .filter((entry, i) => entry.phase !== steps[i - 1]?.phase)
    .map(({ step, phase }) => ({ step, phase }));
  refill(element, JSON.stringify(firsts), () =>
    firsts.flatMap(({ step, phase }, i) => [
      i > 0 ? "→" : h("b", {}, "Phases"),
      link({ step: String(step), at: "" }, { class: "phase", title: `from step ${step}` }, isolated(phase)),
    ]),
  );
}

/** @typedef {{first: Finding, last: Finding, n: number, change: string, moves: Move[]}} Stretch */

/** Joins like findings and denials that follow one another. @param {Row} row @param {Move[]} moves */
function stretches({ run, added, gone }, moves) {
  const places = new Map(moves.flatMap((move) => move.verdicts.map((v) => [v.mark, move])));
  const all = [
    ...gone.map((f) => ({ f, move: undefined, change: "gone" })),
    ...marksOf(run).map((f, i) => ({ f, move: places.get(i + 1), change: added.includes(f) ? "new" : "" })),
  ];
  /** @type {Stretch[]} */
  const joined = [];
  for (const { f, move, change } of all.sort((a, b) => a.f.step - b.f.step)) {
    let open = joined.at(-1);
    if (!open || titleOf(open.last) !== titleOf(f) || open.change !== change || f.step > open.last.step + 1) {
      open = { first: f, last: f, n: 0, change, moves: [] };
      joined.push(open);
    }
    open.last = f;
    open.n++;
    if (move) open.moves.push(move);
  }
  return joined;
}

/** @param {Stretch} stretch */
function stretchLink({ first, last, n, change, moves: [move] }) {
  return link(
    move ? routeOf(move) : { step: String(first.step), at: "" },
    { class: change, title: first.cause ?? "" },
    h("span", {}, last.step > first.step ? `${first.step}–${last.step}` : `step ${first.step}`),
    badge(first.action, titleOf(first) + (n > 1 ? ` ×${n}` : "")),
    change && h("b", {}, change),
  );
}

/** Says why a run was, or would have been, stopped, and what holds it up. @param {HTMLElement} element @param {Row} row */
export function drawWhy(element, row) {
  const stop = stopOf(row.run);
  const after = row.run.calls_after_halt;
  const saved = after ? ` ${count(after, "call")} came after it.` : "";
  const news = newsBelow(row).slice(-3);
  const facts = JSON.stringify([
    stop,
    saved,
    row.run.waits,
    news.map(({ text, cause, row }) => [text, cause, row.run.key]),
  ]);
  return refill(element, facts, () => [
    row.run.waits && h("p", {}, badge("ask", "waits for approval")),
    stop && h("p", {}, h("b", {}, `${stop.title}: `), isolated(stop.cause), stop.halted && `.${saved}`),
    news.map(({ action, text, cause, row }) =>
      h("p", {}, link(toRun(row.run.key), {}, badge(action, text)), " ", isolated(cause)),
    ),
  ]);
}

export class FindingsView {
  /** @type {Stretch[]} */
  #stretches = [];
  #title = h("h2");
  #why = h("div", { class: "why" });
  #list = h("ol");
  element = h("section", { class: "findings" }, this.#title, this.#why, this.#list);

  /** @param {Row} row @param {Move[]} moves */
  show(row, moves) {
    const { findings, denials = [] } = row.run;
    const denied = denials.length > 0 ? `, ${count(denials.length, "denied call")}` : "";
    this.#title.textContent = (findings.length > 0 ? count(findings.length, "finding") : "No findings") + denied;
    drawWhy(this.#why, row);
    this.#stretches = stretches(row, moves);
    refill(this.#list, JSON.stringify([findings, denials, row.added, row.gone]), () =>
      this.#stretches.map((stretch) => h("li", {}, stretchLink(stretch))),
    );
  }

  /** Returns the link to the findings of a move, if it has any. @param {Move} move */
  linkOf(move) {
    return this.#list.querySelectorAll("a")[this.#stretches.findIndex(({ moves }) => moves.includes(move))];
  }

  /** Scrolls the list, and not the page. @param {Move} move */
  reveal(move) {
    const found = this.linkOf(move);
    if (found) this.#list.scrollTop = found.offsetTop - this.#list.clientHeight / 2;
  }
}
