// Names findings, and compares those of two policies.
import { h } from "./dom.js";

/** @param {Finding | Verdict} f */
export const kindOf = (f) => (f.guard === f.action ? f.guard : `${f.guard} ${f.action}`);

/** @param {Finding | Verdict} f */
export const titleOf = (f) => kindOf(f) + (f.level ? `, level ${f.level}` : "");

/** Each action has a shape too, so that colour is never needed. */
const shapes = new Map([
  ["halt", "■"],
  ["deny", "✕"],
  ["notice", "▲"],
  ["nudge", "↻"],
  ["ask", "?"],
  ["rewrite", "✎"],
  ["restart", "⟲"],
  ["enter", "→"],
  ["finish", "✓"],
]);

/** @param {string} action @param {string} label */
export function badge(action, label) {
  const mark = h("span", { "aria-hidden": "true" }, `${shapes.get(action) ?? "◆"} `);
  return h("span", { class: "badge", "data-action": action }, mark, label);
}

/** Lists what a reader may look for: a run's findings, and then its other denied calls. @param {Summary} run */
export const marksOf = (run) => [...run.findings, ...(run.denials ?? [])];

/** Returns the findings of one list that another lacks. @param {Finding[]} these @param {Finding[]} those */
export function lacking(these, those) {
  const key = (/** @type {Finding} */ f) => `${titleOf(f)} ${f.step} ${f.call}`;
  const known = new Set(those.map(key));
  return these.filter((f) => !known.has(key(f)));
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
