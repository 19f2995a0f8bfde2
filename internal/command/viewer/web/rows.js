// Sets runs among one another: their names, their sub-agents, and what those mean for them.
import { lacking } from "./findings.js";

/** @param {Summary} run */
export const folderOf = (run) => run.source.replace(/[^/\\]*$/, "");

/** @param {Summary[]} runs @returns {Row[]} */
export function rowsOf(runs) {
  const crowded = new Set(runs.filter((run) => run.index > 0).map((run) => run.source));
  /** @type {Row[]} */
  const rows = runs.map((run, place) => ({
    place,
    run,
    title: run.source.slice(folderOf(run).length) + (crowded.has(run.source) ? ` #${run.index}` : ""),
    children: [],
    added: run.before ? lacking(run.findings, run.before) : [],
    gone: run.before ? lacking(run.before, run.findings) : [],
  }));
  const withId = Map.groupBy(rows, (row) => row.run.id);
  for (const row of rows) {
    const { id = "", parent } = row.run;
    // A sub-agent's id extends its parent's, so damaged files cannot form a ring.
    const candidates = (parent && parent.length < id.length && withId.get(parent)) || [];
    // Copies of a journal share its id. Those beside the sub-agent's all lead to it, and it leads to the original.
    const beside = candidates.filter(({ run }) => folderOf(run) === folderOf(row.run));
    const parents = beside.length > 0 ? beside : candidates.slice(0, 1);
    row.parent = parents.find(({ title }) => title === `${parent}.jsonl`) ?? parents[0];
    for (const each of parents) each.children.push(row);
  }
  return rows;
}

/**
 * Finds the runs that a link names. The page's own links name a file, and a person's may give an id, which copies share.
 * @param {Row[]} rows @param {string | undefined} name
 */
export function rowsNamed(rows, name) {
  const inFile = rows.find(({ run }) => run.key === name);
  return inFile ? [inFile] : rows.filter(({ run }) => name && run.id === name);
}

/** Returns the start of a run's first prompt. @param {Summary} run */
export const promptOf = (run) => run.prompts?.[0]?.slice(0, 200).toWellFormed();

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
