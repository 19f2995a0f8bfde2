// Filters and sorts the list of runs.
import { differs, kindOf, marksOf } from "./findings.js";

/** @param {Summary} run */
const deniedIn = (run) => marksOf(run).filter((f) => f.action === "deny").length;

/** @type {Map<string, (run: Summary) => number | undefined>} A run that recorded no tokens has no value. */
const numberColumns = new Map([
  ["steps", (run) => run.steps],
  ["calls", (run) => run.calls],
  ["tokens", (run) => run.tokens],
  ["saved", (run) => run.calls_after_halt ?? 0],
  ["findings", (run) => run.findings.length],
  ["denied", deniedIn],
]);

/** @type {Map<string, (run: Summary) => string | undefined>} */
const textColumns = new Map([
  ["state", (run) => run.state],
  ["format", (run) => run.format],
  ["phase", (run) => run.phase],
]);

/** Returns a column or a key of meta, which "meta." singles out. @param {Row} row @param {string} key */
export function cellOf({ place, run }, key) {
  if (key === "run") return place;
  if (key === "started") return run.started ? Date.parse(run.started) : undefined;
  const column = numberColumns.get(key) ?? textColumns.get(key);
  if (column) return column(run);
  const name = key.replace(/^meta\./, "");
  return Object.hasOwn(run.meta, name) ? run.meta[name] : undefined;
}

const collator = new Intl.Collator("en", { numeric: true, sensitivity: "accent" });

/** @param {string | number} value */
const isNumber = (value) => String(value).trim() !== "" && Number.isFinite(Number(value));

/** Compares numbers as numbers, so that 0 equals 0.0. @param {string | number} a @param {string | number} b */
function order(a, b) {
  return isNumber(a) && isNumber(b) ? Number(a) - Number(b) : collator.compare(String(a), String(b));
}

/** The signs of order that each operator takes. */
const operators = new Map([
  ["=", [0]],
  ["!=", [-1, 1]],
  ["<", [-1]],
  ["<=", [-1, 0]],
  [">", [1]],
  [">=", [0, 1]],
]);

/** @typedef {(row: Row) => boolean} Test */

/** @param {string} text @returns {Test} */
function finder(text) {
  const word = text.toLowerCase().replace(/\s+/g, " ");
  return ({ run }) => {
    const own = [`${run.source}#${run.index}`, run.reason, ...(run.prompts ?? []), ...Object.values(run.meta)];
    const found = marksOf(run).flatMap((f) => [kindOf(f), f.rule, f.cause]);
    return [...own, ...found].some((each) => each?.toLowerCase().includes(word));
  };
}

/**
 * A term is a key, an operator and a value, or else text to find.
 * @param {string} term @param {string[]} keys of meta
 * @returns {Test | string} its test, or why it cannot be understood
 */
function readTerm(term, keys) {
  if (term.split('"').length % 2 === 0) return "a quote is not closed";
  const [, quotedKey, operator, quotedValue] = term.match(/^((?:"[^"]*"|[^"=!<>])*)(!?[=<>]+)(.*)$/) ?? [];
  if (operator === undefined) return finder(term.replaceAll('"', ""));
  const [key = "", value = ""] = [quotedKey, quotedValue].map((part) => part?.replaceAll('"', ""));
  const signs = operators.get(operator);
  const columns = [...numberColumns.keys(), ...textColumns.keys()];
  if (!signs) return `${operator} is not one of ${[...operators.keys()].join(" ")}`;
  if (!key || !quotedValue) return "it needs a key before the operator and a value after it";
  if (!columns.includes(key) && !keys.includes(key.replace(/^meta\./, ""))) {
    return `${key} is neither a key of meta nor one of ${columns.join(", ")}; put text in quotes`;
  }
  if (numberColumns.has(key) && !isNumber(value)) return `${key} needs a number`;
  return (row) => {
    const cell = cellOf(row, key);
    if (cell === undefined || (isNumber(value) && !isNumber(cell))) return false;
    return signs.includes(Math.sign(order(cell, value)));
  };
}

/** Reads a filter. @param {string} text @param {string[]} keys of meta */
export function readFilter(text, keys) {
  const joined = text.replace(/("[^"]*")|\s*(!?[=<>]+)\s*/g, "$1$2");
  /** @type {{tests: Test[], complaints: string[]}} */
  const filter = { tests: [], complaints: [] };
  for (const term of joined.match(/(?:"[^"]*"|\S)+/g) ?? []) {
    const test = readTerm(term, keys);
    if (typeof test === "string")
      filter.complaints.push(`The filter ${term} is not understood, and is left out: ${test}.`);
    else filter.tests.push(test);
  }
  return filter;
}

/** @param {Row} row @param {string} wanted */
function fitsFinding(row, wanted) {
  if (wanted === "changed") return differs(row);
  if (wanted === "denied") return deniedIn(row.run) > 0;
  if (wanted === "any" || wanted === "none") return row.run.findings.length > 0 === (wanted === "any");
  return marksOf(row.run).some((f) => kindOf(f) === wanted);
}

/** Ranks runs as replay does. Among those that it does not rank, failures and then new runs are worse. @param {Row} row */
function rankOf(row) {
  const { severity, state } = row.run;
  return severity.some(Boolean) ? severity : [...severity, Number(state === "ERRS"), cellOf(row, "started") ?? 0];
}

/** A leading "-" sorts downwards. @param {Route} route */
export const sortOf = (route) => route.sort ?? "-severity";

/** @param {Row[]} rows @param {Route} route @param {Test[]} tests */
export function select(rows, route, tests) {
  const { state, finding } = route;
  const key = sortOf(route).replace(/^-/, "");
  const direction = key === sortOf(route) ? 1 : -1;
  return rows
    .filter((row) => (!state || row.run.state === state) && (!finding || fitsFinding(row, finding)))
    .filter((row) => tests.every((test) => test(row)))
    .map((row) => ({ row, cells: key === "severity" ? rankOf(row) : [cellOf(row, key)] }))
    .sort((one, other) => {
      const i = one.cells.findIndex((cell, at) => cell !== other.cells[at]);
      const [a, b] = [one.cells[i], other.cells[i]];
      // A missing value comes last, whichever way the rest is sorted.
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
      return direction * order(a, b);
    })
    .map(({ row }) => row);
}

/** Returns the keys of meta, first those that split the most runs into a few groups. @param {Row[]} rows */
export function metaKeys(rows) {
  /** @type {Map<string, string[]>} */
  const columns = new Map();
  for (const [key, value] of rows.flatMap(({ run }) => Object.entries(run.meta))) {
    if (!columns.has(key)) columns.set(key, []);
    columns.get(key)?.push(value);
  }
  const worth = (/** @type {string[]} */ values) => {
    const groups = new Set(values).size;
    return groups > 1 ? values.length / Math.sqrt(groups) : 0;
  };
  return [...columns]
    .map(([key, values]) => ({ key, worth: key === "run_id" || key === "parent" ? -1 : worth(values) }))
    .sort((a, b) => b.worth - a.worth)
    .map(({ key }) => key);
}
