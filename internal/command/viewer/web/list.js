// The list of runs.
import { button, count, fill, h } from "./dom.js";
import { figure } from "./figure.js";
import { badge, byKind, differs, endBadge } from "./findings.js";
import { cellOf, metaKeys, select, sortOf } from "./query.js";
import { amendRoute, linkTo, readRoute } from "./route.js";
import { boot } from "./source.js";

/** The rows that are drawn at a time, which keeps thousands of runs quick. */
const pageSize = 100;

const crowdedSources = new Set(boot.overview.runs.filter((run) => run.index > 0).map((run) => run.source));

/** Splits a source into its folder and its name, with the run's index if the file has several. @param {Summary} run */
export function placeOf(run) {
  const cut = run.source.search(/[^/\\]*$/);
  const index = crowdedSources.has(run.source) ? ` #${run.index}` : "";
  return { folder: run.source.slice(0, cut), name: run.source.slice(cut) + index };
}

/** @param {Row} row @param {string | undefined} column */
function runRow(row, column) {
  const { run } = row;
  const { folder, name } = placeOf(run);
  const cause = run.findings.find((f) => f.action === "halt")?.cause ?? run.cause ?? run.findings.at(-1)?.cause;
  const meta = column && String(cellOf(row, `meta.${column}`) ?? "");
  return h(
    "tr",
    {},
    h(
      "td",
      { class: "source", title: run.source },
      h("a", { id: `open-${row.id}`, href: linkTo({ run: String(row.id) }) }, name),
      h("small", {}, folder.split(/[/\\]/).slice(-3).join("/")),
    ),
    h("td", {}, endBadge(run)),
    h("td", { class: "number" }, String(run.steps)),
    h("td", { class: "number wide" }, String(run.calls)),
    h(
      "td",
      { class: "found" },
      [...byKind(run.findings)].map(([kind, { action, n }]) => badge(action, n > 1 ? `${kind} ×${n}` : kind)),
      run.state === "ERRS" && run.reason && h("span", { class: "tag" }, run.reason),
      differs(row) && h("span", { class: "change" }, `${row.added.length} new, ${row.gone.length} gone`),
      run.warnings.length > 0 && h("span", { class: "tag" }, count(run.warnings.length, "warning")),
      cause && h("small", { title: cause }, cause),
    ),
    meta !== undefined && h("td", { class: "meta wide", title: meta }, meta),
  );
}

/** @param {string} key @param {string} title @param {string} className @param {() => void} redraw */
function heading(key, title, className, redraw) {
  const sort = sortOf(readRoute());
  const first = ["severity", "steps", "calls"].includes(key) ? `-${key}` : key;
  const flipped = sort === key ? `-${key}` : key;
  const sorted = sort === key || sort === `-${key}`;
  const resort = () => {
    amendRoute({ sort: sorted ? flipped : first });
    redraw();
    document.getElementById(`sort-${key}`)?.focus();
  };
  const direction = sort === key ? "ascending" : "descending";
  const attributes = { scope: "col", class: className, "aria-sort": sorted ? direction : "none" };
  return h("th", attributes, button(title, resort, { id: `sort-${key}` }));
}

/** @param {string} label @param {RouteKey} key @param {string[][]} choices value and text @param {() => void} redraw */
function chooser(label, key, choices, redraw) {
  const chosen = readRoute()[key];
  if (chosen && !choices.some(([value]) => value === chosen)) choices.push([chosen]);
  const options = choices.map(([value = "", text = value]) => new Option(text, value, false, value === chosen));
  const menu = h("select", { name: key }, options);
  menu.addEventListener("change", () => {
    amendRoute({ [key]: menu.value });
    redraw();
  });
  return h("label", {}, label, menu);
}

/** @param {Row[]} rows @param {string[]} keys of meta @param {() => void} redraw */
function filters(rows, keys, redraw) {
  const search = h("input", { type: "search", name: "q", placeholder: "text, steps>20, reward=0" });
  search.value = readRoute().q ?? "";
  search.addEventListener("input", () => {
    amendRoute({ q: search.value });
    redraw();
  });
  const alone = (/** @type {Iterable<string>} */ values) => [...values].map((value) => [value]);
  const kinds = byKind(rows.flatMap((row) => row.run.findings)).keys();
  const findings = [["", "all runs"], ...alone(["any", "none", ...(rows.some(differs) ? ["changed"] : []), ...kinds])];
  return h(
    "search",
    {},
    h("label", {}, "Filter", search),
    chooser("End state", "state", [["", "all"], ...alone(new Set(rows.map((row) => row.run.state)))], redraw),
    chooser("Findings", "finding", findings, redraw),
    keys.length > 1 && chooser("Meta column", "column", alone(keys), redraw),
  );
}

/** @param {string} title @param {string[]} lines */
export function warningList(title, lines) {
  const items = lines.map((line) => h("li", {}, line));
  return lines.length > 0 && h("details", { class: "warnings" }, h("summary", {}, title), h("ul", {}, items));
}

/** @param {Row[]} rows @param {string} diagram */
export function listView(rows, diagram) {
  const keys = metaKeys(rows);
  const table = h("table");
  const status = h("p", { class: "muted", role: "status" });
  const more = button("Show more", () => draw(table.rows.length - 1 + pageSize));
  const redraw = () => draw(pageSize);

  /** @param {number} limit */
  function draw(limit) {
    const route = readRoute();
    const column = route.column ?? keys[0];
    const chosen = select(rows, route);
    const headings = [
      heading("run", "Run", "source", redraw),
      heading("state", "End", "ending", redraw),
      heading("steps", "Steps", "number", redraw),
      heading("calls", "Calls", "number wide", redraw),
      heading("severity", "Findings", "found", redraw),
      column && heading(`meta.${column}`, column, "meta wide", redraw),
    ];
    const body = chosen.slice(0, limit).map((row) => runRow(row, column));
    fill(table, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body));
    const flagged = chosen.filter((row) => row.run.findings.length > 0).length;
    const part = chosen.length < rows.length ? `${chosen.length.toLocaleString("en")} of ` : "";
    status.textContent = `${part}${count(rows.length, "run")}, ${flagged.toLocaleString("en")} with findings`;
    more.hidden = chosen.length <= limit;
  }

  redraw();
  const problems = boot.problems ?? [];
  const unread = warningList(`${count(problems.length, "part")} of the input could not be read`, problems);
  return h(
    "div",
    { class: "list" },
    h("section", {}, h("h1", {}, "Runs"), unread, filters(rows, keys, redraw), status, table, more),
    h("section", { class: "side" }, h("h2", {}, "Edges that all the runs took"), figure(diagram)),
  );
}
