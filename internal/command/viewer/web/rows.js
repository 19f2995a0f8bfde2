// Sets runs among one another: their names, their sub-agents, and what those mean for them.
import { lacking } from "./findings.js";

/** @param {Summary} run */
export const folderOf = (run) => run.source.replace(/[^/\\]*$/, "");

/** @param {Summary[]} runs @returns {Row[]} */
export function rowsOf(runs) {
  const crowded = new Set(runs.filter((run) => run.index > 0).map((run) => run.source));
  const sharing = Map.groupBy(runs, (run) => run.id);
  /** @type {Row[]} */
  const rows = runs.map((run, place) => ({
    place,
    run,
    title: run.source.slice(folderOf(run).length) + (crowded.has(run.source) ? ` #${run.index}` : ""),
    // An id holds wherever the journal is moved, but copies share it.
    name: run.id && sharing.get(run.id)?.length === 1 ? run.id : run.key,
    children: [],
    added: run.before ? lacking(run.findings, run.before) : [],
    gone: run.before ? lacking(run.before, run.findings) : [],
  }));
  const withId = Map.groupBy(rows, (row) => row.run.id);
  for (const row of rows) {
    const { id = "", parent } = row.run;
    // A sub-agent's id extends its parent's, so damaged files cannot form a ring.
    const candidates = (parent && parent.length < id.length && withId.get(parent)) || [];
    row.parent = candidates.find(({ run }) => folderOf(run) === folderOf(row.run)) ?? candidates[0];
    row.parent?.children.push(row);
  }
  return rows;
}

/** Finds the run that a link names. @param {Row[]} rows @param {string | undefined} name */
export function rowNamed(rows, name) {
  if (!name) return undefined;
  return rows.find(({ run }) => run.key === name) ?? rows.find(({ run }) => run.id === name);
}

/** Reports whether a run, or a sub-agent of it, waits for approval. @param {Row} row @returns {boolean} */
export function isPaused({ run, children }) {
  return !!run.waits || (run.state === "TOOL" && children.some(isPaused));
}

/** Reports whether more of a run is to be expected. @param {Row} row */
export const isLive = (row) => !!row.run.running || isPaused(row);

/** Says why a run was, or would have been, stopped. @param {Summary} run */
export function stopOf(run) {
  const halt = run.findings.find((f) => f.action === "halt");
  if (halt) return { title: `Halt at step ${halt.step}`, cause: halt.cause ?? halt.guard, halted: true };
  return run.state === "ERRS" ? { title: "It ended in ERRS", cause: run.cause ?? "", halted: false } : undefined;
}

/** @typedef {{action: string, text: string, cause?: string, row: Row}} News */

/** Says what holds up or has stopped a sub-agent, or one below it. @param {Row} row @returns {News | undefined} */
export function newsOf(row) {
  const stop = stopOf(row.run);
  if (isPaused(row)) return { action: "ask", text: "sub-agent waits for approval", row };
  if (stop) return { action: "halt", text: `sub-agent ${stop.halted ? "halted" : "failed"}`, cause: stop.cause, row };
  return row.children.map(newsOf).find(Boolean);
}

/** @param {Row} row */
export const newsBelow = (row) => row.children.flatMap((child) => newsOf(child) ?? []);

/** Returns the call of its parent that a sub-agent's run belongs to. @param {Summary} run */
export function callOf(run) {
  const [, step = "", index = ""] = run.id?.match(/-(\d+)\.(\d+)$/) ?? [];
  return { step, index };
}
