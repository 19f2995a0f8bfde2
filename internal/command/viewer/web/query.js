// Filters and sorts the list of runs.
import { differs, kindOf, severity } from "./findings.js";

/** Returns a column or a key of meta, which "meta." singles out. @param {Row} row @param {string} key */
export function cellOf({ id, run }, key) {
  switch (key) {
    case "run":
      return id;
    case "findings":
      return run.findings.length;
    case "severity":
      return severity(run);
    case "tokens":
      return run.tokens ?? 0;
    case "state":
    case "steps":
    case "calls":
    case "format":
      return run[key];
  }
  const name = key.replace(/^meta\./, "");
  return Object.hasOwn(run.meta, name) ? run.meta[name] : undefined;
}

const collator = new Intl.Collator("en", { numeric: true, sensitivity: "accent" });

/** Compares numbers as numbers, so that 0 equals 0.0. @param {string | number} a @param {string | number} b */
function order(a, b) {
  const gap = a === "" || b === "" ? Number.NaN : Number(a) - Number(b);
  return Number.isNaN(gap) ? collator.compare(String(a), String(b)) : gap;
}

/** @type {Record<string, number[]>} the signs of order that each operator takes */
const operators = { "=": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };

/** A term is KEY, an operator and a value, or else text to find. @param {string} term @returns {(row: Row) => boolean} */
function matcher(term) {
  const [, key, operator, value] = term.match(/^([^=!<>]+)(!=|<=|>=|=|<|>)(.+)$/) ?? [];
  if (key && operator && value) {
    return (row) => {
      const cell = cellOf(row, key);
      return cell !== undefined && !!operators[operator]?.includes(Math.sign(order(cell, value)));
    };
  }
  const word = term.toLowerCase();
  return ({ run }) =>
    [`${run.source}#${run.index}`, run.reason, ...Object.values(run.meta), ...run.findings.map((f) => f.cause)].some(
      (text) => text?.toLowerCase().includes(word),
    );
}

/** @param {Row} row @param {string} wanted */
function fitsFinding(row, wanted) {
  const { findings } = row.run;
  if (wanted === "changed") return differs(row);
  if (wanted === "any" || wanted === "none") return findings.length > 0 === (wanted === "any");
  return findings.some((f) => kindOf(f) === wanted);
}

/** A leading "-" sorts downwards. @param {Route} route */
export const sortOf = (route) => route.sort ?? "-severity";

/** @param {Row[]} rows @param {Route} route */
export function select(rows, route) {
  const { q = "", state, finding } = route;
  const terms = q.replace(/\s*(!=|<=|>=|=|<|>)\s*/g, "$1").match(/(?:"[^"]*"|\S)+/g) ?? [];
  const tests = terms.map((term) => matcher(term.replaceAll('"', "")));
  const key = sortOf(route).replace(/^-/, "");
  const direction = key === sortOf(route) ? 1 : -1;
  return rows
    .filter((row) => (!state || row.run.state === state) && (!finding || fitsFinding(row, finding)))
    .filter((row) => tests.every((test) => test(row)))
    .map((row) => ({ row, cell: cellOf(row, key) }))
    .sort(({ cell: a }, { cell: b }) =>
      a === undefined || b === undefined ? Number(a === undefined) - Number(b === undefined) : direction * order(a, b),
    )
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
    .map(([key, values]) => ({ key, worth: worth(values) }))
    .sort((a, b) => b.worth - a.worth)
    .map(({ key }) => key);
}
