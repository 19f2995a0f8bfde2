// What is said of a run as a whole: its facts, and the list of its findings.
import { count, h } from "./dom.js";
import { badge, endBadge, titleOf } from "./findings.js";
import { folded } from "./fold.js";
import { placeOf, warningList } from "./list.js";
import { linkTo } from "./route.js";
import { routeOf } from "./timeline.js";

/** @param {Summary} run @param {Timeline} timeline */
export function factsView(run, timeline) {
  const sizes = [
    count(run.steps, "step"),
    count(run.calls, "call"),
    run.tokens && count(run.tokens, "token"),
    run.format,
  ];
  const meta = Object.entries({ source: run.source }).concat(Object.entries(run.meta));
  const pairs = meta.flatMap(([key, value]) => [h("dt", {}, key), h("dd", {}, value)]);
  return h(
    "div",
    { class: "facts" },
    h("h1", {}, placeOf(run).name),
    h("p", {}, endBadge(run), h("span", { class: "muted" }, sizes.filter(Boolean).join(" · "))),
    timeline.shadow && h("p", { class: "muted" }, "A shadow run: verdicts show what the guards would have done."),
    warningList(count(run.warnings.length, "warning"), run.warnings),
    h("details", {}, h("summary", {}, "Source and meta"), h("dl", {}, pairs)),
    timeline.system && h("details", {}, h("summary", {}, "System prompt"), folded(timeline.system, "prose", 20)),
  );
}

/** @typedef {{first: Finding, last: Finding, n: number, change: string, moves: Move[]}} Stretch */

/** Joins like findings that follow one another. @param {Row} row @param {Move[]} moves */
function stretches({ run, added, gone }, moves) {
  const places = new Map(moves.flatMap((move) => move.verdicts.map((v) => [v.finding, move])));
  const all = [
    ...gone.map((f) => ({ f, move: undefined, change: "gone" })),
    ...run.findings.map((f, i) => ({ f, move: places.get(i + 1), change: added.includes(f) ? "new" : "" })),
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
  const href = linkTo(move ? routeOf(move) : { step: String(first.step), at: "" });
  return h(
    "a",
    { href, class: change, title: first.cause ?? "" },
    h("span", {}, last.step > first.step ? `${first.step}–${last.step}` : `step ${first.step}`),
    badge(first.action, titleOf(first) + (n > 1 ? ` ×${n}` : "")),
    change && h("b", {}, change),
  );
}

/** Says why a run was, or would have been, stopped. @param {Summary} run */
function whyView(run) {
  const halt = run.findings.find((f) => f.action === "halt");
  if (!halt) return run.cause && h("p", { class: "why" }, h("b", {}, "It ended in ERRS: "), run.cause);
  const saved = run.calls_after_halt ? ` ${count(run.calls_after_halt, "call")} came after it.` : "";
  return h("p", { class: "why" }, h("b", {}, `Halt at step ${halt.step}: `), `${halt.cause ?? halt.guard}.${saved}`);
}

/** @param {Row} row @param {Move[]} moves */
export function findingsView(row, moves) {
  const items = stretches(row, moves).map((stretch) => ({ moves: stretch.moves, link: stretchLink(stretch) }));
  const n = row.run.findings.length;
  const element = h(
    "section",
    { class: "findings" },
    h("h2", {}, n > 0 ? count(n, "finding") : "No findings"),
    whyView(row.run),
    items.length > 0 && h("ol", {}, ...items.map(({ link }) => h("li", {}, link))),
  );
  return { element, items };
}
