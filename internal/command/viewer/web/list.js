// The list of runs.
import { arrange, button, count, h, isolated, keepingPlace, refill } from "./dom.js";
import { figure } from "./figure.js";
import { Filters } from "./filters.js";
import { FlowView } from "./flow.js";
import { metaKeys, readFilter, select, sortOf } from "./query.js";
import { amendRoute, link, readRoute, toRun } from "./route.js";
import { drawRow } from "./row.js";
import { isLive, isPaused, promptOf } from "./rows.js";
import { boot } from "./source.js";
import { legend } from "./states.js";

/** The rows that are drawn at a time, which keeps thousands of runs quick. */
const pageSize = 100;

/** @param {string} key @param {string} title @param {string} className @param {() => void} redraw */
function heading(key, title, className, redraw) {
  const sort = sortOf(readRoute());
  const first = ["severity", "steps", "calls", "saved", "started"].includes(key) ? `-${key}` : key;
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

/** @param {import("./row.js").Columns} columns @param {() => void} redraw */
function headings({ meta, started }, redraw) {
  return [
    heading("run", "Run", "source", redraw),
    started && heading("started", "Started", "started wide", redraw),
    heading("state", "State", "ending", redraw),
    heading("steps", "Steps", "number", redraw),
    heading("calls", "Calls", "number wide", redraw),
    heading("saved", "Calls saved", "number wide saved", redraw),
    heading("severity", "Findings", "found", redraw),
    meta && heading(`meta.${meta}`, meta, "meta wide", redraw),
  ];
}

/** @param {string} title @param {string[]} lines */
export function warningList(title, lines) {
  const items = lines.map((line) => h("li", {}, line));
  return lines.length > 0 && h("details", { class: "warnings" }, h("summary", {}, title), h("ul", {}, items));
}

/** Lists the latest runs that are under way, which their rank would bury. @param {HTMLElement} element @param {Row[]} rows */
function drawLive(element, rows) {
  const live = rows.filter((row) => !row.parent && isLive(row));
  const latest = select(live, { sort: "-started" }, []).slice(0, 5);
  const items = latest.map((row) => ({
    name: row.run.key,
    text: promptOf(row.run) ?? row.title,
    paused: isPaused(row),
  }));
  refill(element, JSON.stringify(items), () =>
    items.map(({ name, text, paused }) =>
      h("li", {}, h("b", {}, paused ? "Waits for approval: " : "Running: "), link(toRun(name), {}, isolated(text))),
    ),
  );
}

export class ListView {
  /** @type {Shown | undefined} */
  #shown;
  /** @type {string[]} */
  #metaKeys = [];
  /** @type {Row[]} those that pass the filters, in order */
  #chosen = [];
  /** The part of the route that they were chosen by. */
  #choice = "";
  #limit = pageSize;
  /** @type {Map<string, HTMLElement>} by the runs' keys */
  #drawn = new Map();
  /** @type {{key: string, top: number} | undefined} the row by which the reader left */
  #left;

  #filters = new Filters(() => this.#choose());
  #flow = new FlowView();
  #unread = h("div");
  #live = h("ul", { class: "live" });
  #complaints = h("p", { class: "problem", role: "alert" });
  #status = h("p", { class: "muted", role: "status" });
  #head = h("tr");
  #body = h("tbody");
  #picture = h("div");
  #more = button("Show more", () => {
    this.#limit += pageSize;
    this.#drawRows();
  });
  element = h(
    "div",
    { class: "list" },
    h(
      "section",
      {},
      h("h1", {}, "Runs"),
      [
        this.#unread,
        this.#live,
        this.#flow.element,
        this.#filters.element,
        this.#flow.choice,
        this.#complaints,
        this.#status,
      ],
      h("table", {}, h("thead", {}, this.#head), this.#body),
      this.#more,
    ),
    h("section", { class: "side" }, h("h2", {}, "Edges that all the runs took"), this.#picture, legend()),
  );

  constructor() {
    // A click anywhere on a row opens its run, unless it follows a link or selects text.
    this.#body.addEventListener("click", ({ target }) => {
      if (!(target instanceof Element) || target.closest("a") || getSelection()?.toString()) return;
      target.closest("tr")?.querySelector("a")?.click();
    });
  }

  /** @param {Shown} shown */
  show(shown) {
    const { rows, problems, diagram } = shown;
    const known = rows === this.#shown?.rows;
    if (known && this.#choice === choiceInRoute()) return;
    // New rows above must not push the reader's own off the end.
    if (this.#shown && scrollY > 0) this.#limit += Math.max(rows.length - this.#shown.rows.length, 0);
    this.#shown = shown;
    this.#metaKeys = metaKeys(rows);
    keepingPlace(this.#drawn.values(), () => {
      const title = `${count(problems.length, "part")} of the input could not be read`;
      refill(this.#unread, problems.join("\n"), () => [warningList(title, problems)]);
      refill(this.#picture, diagram, () => [figure(diagram)]);
      drawLive(this.#live, rows);
      this.#choose();
    });
  }

  /** Notes where the row of a run stands, before that run takes the list's place. @param {string} key */
  leave(key) {
    const element = this.#drawn.get(key);
    this.#left = element && { key, top: element.getBoundingClientRect().top };
  }

  /** Goes to the row by which the reader left, or else to that of the run they come from. @param {string} from */
  returnFrom(from) {
    const { key, top } = this.#left ?? { key: from, top: innerHeight / 2 };
    this.#left = undefined;
    const place = this.#chosen.findIndex((row) => row.run.key === key);
    this.#limit = Math.max(this.#limit, Math.ceil((place + 1) / pageSize) * pageSize);
    this.#drawRows();
    const element = this.#drawn.get(key);
    scrollTo(0, element ? scrollY + element.getBoundingClientRect().top - top : 0);
    element?.querySelector("a")?.focus({ preventScroll: true });
  }

  #choose() {
    if (!this.#shown) return;
    const { rows } = this.#shown;
    const route = readRoute();
    if (this.#choice !== choiceInRoute()) this.#limit = pageSize;
    this.#choice = choiceInRoute();
    const { tests, complaints } = readFilter(route.q ?? "", this.#metaKeys);
    this.#chosen = select(rows, route, [...tests, this.#flow.show(this.#shown)]);
    this.#filters.show(rows, this.#metaKeys);
    refill(this.#complaints, complaints.join(" "), () => [complaints.join(" ")]);

    const flagged = this.#chosen.filter((row) => row.run.findings.length > 0).length;
    const part = this.#chosen.length < rows.length ? `${this.#chosen.length.toLocaleString("en")} of ` : "";
    const totals = `${part}${count(rows.length, "run")}, ${flagged.toLocaleString("en")} with findings`;
    const status = rows.length === 0 && boot.served ? "No run yet. One appears here as soon as it starts." : totals;
    refill(this.#status, status, () => [status]);
    this.#drawRows();
  }

  #drawRows() {
    const route = readRoute();
    const started = !!this.#shown?.rows.some((row) => row.run.started);
    const columns = { meta: route.column ?? this.#metaKeys[0], started };
    refill(this.#head, JSON.stringify([columns, route.sort]), () => headings(columns, () => this.#choose()));
    const rows = this.#chosen.slice(0, this.#limit);
    this.#drawn = new Map(
      rows.map((row) => [row.run.key, drawRow(this.#drawn.get(row.run.key) ?? h("tr"), row, columns)]),
    );
    arrange(this.#body, [...this.#drawn.values()]);
    this.#more.hidden = this.#chosen.length <= this.#limit;
  }
}

function choiceInRoute() {
  const { q, state, finding, edge, sort, column } = readRoute();
  return JSON.stringify([q, state, finding, edge, sort, column]);
}
