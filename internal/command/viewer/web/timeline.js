// Lays out a run's entries, with repeated calls in groups.
import { arrange, h, refill } from "./dom.js";
import { drawEntry } from "./entry.js";
import { link } from "./route.js";

/** Lists a run's transitions in order. @param {Timeline} timeline @returns {Move[]} */
export function movesOf(timeline) {
  /** @type {Map<number, number>} */
  const taken = new Map();
  return timeline.entries.flatMap((entry) =>
    entry.edges.map((transition, i) => {
      const at = taken.get(entry.step) ?? 0;
      taken.set(entry.step, at + 1);
      return { entry, transition, at, verdicts: entry.verdicts?.filter((v) => v.edge === i) ?? [] };
    }),
  );
}

/** @param {Move} move @returns {Route} */
export const routeOf = (move) => ({ step: String(move.entry.step), at: move.at ? String(move.at) : "" });

/** Joins the entries of a streak, with any prose between them. @param {Entry[]} entries */
function streaks(entries) {
  /** @type {Entry[][]} */
  const groups = [];
  for (const entry of entries) {
    const goesOn = (entry.calls?.[0]?.streak ?? 0) > 1;
    const from = goesOn ? groups.findLastIndex((group) => group.some((e) => e.calls)) : groups.length;
    groups.push([...groups.splice(from).flat(), entry]);
  }
  return groups;
}

/** Lists a group's streaks. With parallel calls, one can end and the next begin in the same step. @param {Entry[]} group */
function streaksIn(group) {
  /** @type {{name: string, n: number, from: number, to: number}[]} */
  const found = [];
  for (const { step, calls = [] } of group) {
    for (const { name, streak } of calls) {
      const open = streak > 1 ? found.pop() : undefined;
      found.push({ name, n: streak, from: open?.from ?? step, to: step });
    }
  }
  return found.filter(({ from, to }) => to > from);
}

/** @param {ReturnType<typeof streaksIn>} found */
function streakTitle(found) {
  return found.flatMap(({ name, n, from, to }, i) => [
    i > 0 && "; ",
    h("code", {}, name),
    ` ${n} times in a row, steps ${from} to ${to}`,
  ]);
}

/** @param {Move} move */
function edgeLink(move) {
  const { edge, from, to } = move.transition;
  return link(routeOf(move), { title: `${from} to ${to}`, tabindex: "-1", "data-at": String(move.at) }, edge);
}

/** As a run grows, only the entries that have changed are drawn again. */
export class TimelineView {
  element = h("div", { class: "timeline" });
  /** @type {Map<Entry, HTMLElement>} */
  views = new Map();
  /** @type {WeakMap<Element, {section: HTMLElement, title: HTMLElement}>} by their first entries */
  #brackets = new WeakMap();

  /** @param {Row} row @param {Timeline} timeline @param {Move[]} moves */
  show(row, { entries, shadow = false }, moves) {
    const old = [...this.views.values()];
    const owned = Map.groupBy(moves, (move) => move.entry);
    this.views = new Map(
      entries.map((entry, i) => {
        const context = { row, shadow, last: i === entries.length - 1 };
        const links = () => owned.get(entry)?.map(edgeLink) ?? [];
        return [entry, drawEntry(old[i] ?? h("article", { class: "entry" }), entry, context, links)];
      }),
    );
    arrange(
      this.element,
      streaks(entries).flatMap((group) => this.#groupView(group)),
    );
  }

  /** @param {Entry[]} group */
  #groupView(group) {
    const members = group.flatMap((entry) => this.views.get(entry) ?? []);
    const [first] = members;
    if (!first || members.length === 1) return members;
    const bracket = this.#brackets.get(first) ?? { section: h("section", { class: "streak" }), title: h("h2") };
    this.#brackets.set(first, bracket);
    const found = streaksIn(group);
    refill(bracket.title, JSON.stringify(found), () => streakTitle(found)).title = bracket.title.textContent;
    return [arrange(bracket.section, [bracket.title, ...members])];
  }
}
