// One row of the list of runs.
import { count, h, isolated, refill, tag } from "./dom.js";
import { badge, byKind, differs, marksOf } from "./findings.js";
import { cellOf } from "./query.js";
import { link, toRun } from "./route.js";
import { folderOf, isPaused, newsBelow, promptOf, stopOf } from "./rows.js";
import { standingView, stateBadge } from "./states.js";

/** @typedef {{meta: string | undefined, started: boolean}} Columns the ones that not every list has */

const startFormat = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** Counts a row's sub-agents by what holds them up or has stopped them. @param {Row} row */
const newsCounts = (row) => [...Map.groupBy(newsBelow(row), (news) => news.text).values()];

/** @param {string} label @param {number} n */
const times = (label, n) => (n > 1 ? `${label} ×${n}` : label);

/** @param {Row} row */
function findingsCell(row) {
  const { run } = row;
  const cause = stopOf(run)?.cause || marksOf(run).at(-1)?.cause;
  return h(
    "td",
    { class: "found" },
    standingView(row),
    newsCounts(row).map(([news, ...more]) => news && badge(news.action, times(news.text, more.length + 1))),
    [...byKind(marksOf(run))].map(([kind, { action, n }]) => badge(action, times(kind, n))),
    run.state === "ERRS" && run.reason && tag(run.reason),
    differs(row) && h("span", { class: "change" }, `${row.added.length} new, ${row.gone.length} gone`),
    run.warnings.length > 0 && tag(count(run.warnings.length, "warning")),
    cause && h("small", { title: cause }, isolated(cause)),
  );
}

/** @param {Row} row @param {Columns} columns */
function cellsOf(row, columns) {
  const { run } = row;
  const meta = columns.meta && String(cellOf(row, `meta.${columns.meta}`) ?? "");
  // A journal's name says little, and its folder is mostly the same.
  const about = (run.id && promptOf(run)) || folderOf(run).split(/[/\\]/).slice(-3).join("/");
  return [
    h(
      "td",
      { class: "source", title: run.source },
      link(toRun(row.run.key), { id: `open-${run.key}` }, isolated(row.title)),
      h("small", {}, run.parent && "sub-agent: ", isolated(about)),
    ),
    columns.started && h("td", { class: "started wide" }, run.started && startFormat.format(new Date(run.started))),
    h(
      "td",
      { class: "ending" },
      stateBadge(run.state),
      run.phase && h("small", { title: `phase ${run.phase}` }, run.phase),
    ),
    h("td", { class: "number" }, String(run.steps)),
    h("td", { class: "number wide" }, String(run.calls)),
    h("td", { class: "number wide saved" }, String(run.calls_after_halt ?? "")),
    findingsCell(row),
    meta !== undefined && h("td", { class: "meta wide", title: meta }, isolated(meta)),
  ];
}

/** @param {HTMLElement} element @param {Row} row @param {Columns} columns */
export function drawRow(element, row, columns) {
  const news = newsBelow(row).map(({ text }) => text);
  const facts = JSON.stringify([row.run, row.title, news, isPaused(row), columns]);
  return refill(element, facts, () => cellsOf(row, columns));
}
