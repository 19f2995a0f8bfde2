// Names findings, ranks them, and compares those of two policies.
import { h } from "./dom.js";

/** @param {Finding | Verdict} f */
export const kindOf = (f) => (f.guard === f.action ? f.guard : `${f.guard} ${f.action}`);

/** @param {Finding | Verdict} f */
export const titleOf = (f) => kindOf(f) + (f.level ? `, level ${f.level}` : "");

/** Each action has a shape too, so that colour is never needed. */
const marks = new Map([
  ["halt", "■"],
  ["deny", "✕"],
  ["notice", "▲"],
  ["nudge", "↻"],
]);

/** @param {string} action @param {string} label */
export function badge(action, label) {
  const mark = h("span", { "aria-hidden": "true" }, `${marks.get(action) ?? "◆"} `);
  return h("span", { class: "badge", "data-action": action }, mark, label);
}

/** @param {Summary} run */
export function endBadge(run) {
  return h("span", { class: "end", "data-state": run.state, title: run.reason ?? "" }, run.state);
}

/** Ranks a halt above a failure, and that above any number of other findings. @param {Summary} run */
export function severity(run) {
  const halted = run.findings.some((f) => f.action === "halt");
  return (halted ? 2e6 : 0) + (run.state === "ERRS" ? 1e6 : 0) + run.findings.length;
}

/** @param {Finding[]} these @param {Finding[]} those */
function lacking(these, those) {
  const key = (/** @type {Finding} */ f) => `${titleOf(f)} ${f.step} ${f.call}`;
  const known = new Set(those.map(key));
  return these.filter((f) => !known.has(key(f)));
}

/** @param {Overview} before @param {Overview} now @returns {Row[]} */
export function compare(before, now) {
  return now.runs.map((run, id) => {
    const old = before.runs[id]?.findings ?? [];
    return { id, run, added: lacking(run.findings, old), gone: lacking(old, run.findings) };
  });
}

/** @param {Row} row */
export const differs = (row) => row.added.length + row.gone.length > 0;

/** Groups findings by their kind, halts first. @param {Finding[]} findings */
export function byKind(findings) {
  /** @type {Map<string, {action: string, n: number}>} */
  const kinds = new Map();
  for (const f of findings) kinds.set(kindOf(f), { action: f.action, n: (kinds.get(kindOf(f))?.n ?? 0) + 1 });
  return new Map([...kinds].sort(([, a], [, b]) => Number(b.action === "halt") - Number(a.action === "halt")));
}
