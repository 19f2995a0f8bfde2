// Says what the five states mean, and where a run stands.
import { h, tag } from "./dom.js";
import { badge } from "./findings.js";
import { isPaused } from "./rows.js";

const meanings = new Map([
  ["WAIT", "waiting for the model's reply"],
  ["TPRE", "checking its calls, or waiting for their approval"],
  ["TOOL", "running the calls"],
  ["DONE", "finished with an answer"],
  ["ERRS", "stopped short, by a guard, an error or the user"],
]);

/** @param {string} state */
export const meaningOf = (state) => meanings.get(state) ?? "";

/** @param {string} state */
export const stateBadge = (state) => h("span", { class: "end", "data-state": state, title: meaningOf(state) }, state);

export function legend() {
  const pairs = [...meanings].flatMap(([state, meaning]) => [h("dt", {}, stateBadge(state)), h("dd", {}, meaning)]);
  return h("dl", { class: "legend", "aria-label": "What the states mean" }, pairs);
}

/** Says whether a journal's run goes on. @param {Row} row */
export function standingView(row) {
  const { state, format, running, waits } = row.run;
  if (isPaused(row)) return !!waits && badge("ask", "waits for approval");
  if (running) return h("span", { class: "badge running" }, "● running");
  return format === "agentfsm" && state !== "DONE" && state !== "ERRS" && tag("not running");
}
