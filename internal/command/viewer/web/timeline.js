// Lays out a run's entries, with repeated calls in groups.
import { h } from "./dom.js";
import { entryView } from "./entry.js";
import { linkTo } from "./route.js";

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

/** @param {Entry[]} group */
function streakTitle(group) {
  const calls = group.flatMap((entry) => entry.calls ?? []);
  const longest = calls.reduce((a, b) => (b.streak > a.streak ? b : a));
  const steps = `steps ${group[0]?.step} to ${group.at(-1)?.step}`;
  return h("h2", {}, h("code", {}, longest.name), ` ${longest.streak} times in a row, ${steps}`);
}

/** @param {Timeline} timeline @param {Move[]} moves */
export function timelineView(timeline, moves) {
  const links = new Map(
    moves.map((move) => {
      const { edge, from, to } = move.transition;
      return [move, h("a", { href: linkTo(routeOf(move)), title: `${from} to ${to}`, tabindex: "-1" }, edge)];
    }),
  );
  const owned = Map.groupBy(links, ([move]) => move.entry);
  const views = new Map(
    timeline.entries.map((entry) => {
      const own = owned.get(entry)?.map(([, link]) => link) ?? [];
      return [entry, entryView(entry, own, !!timeline.shadow)];
    }),
  );
  const groups = streaks(timeline.entries).map((group) => {
    const members = group.map((entry) => views.get(entry));
    return group.length > 1 ? h("section", { class: "streak" }, streakTitle(group), members) : members[0];
  });
  return { element: h("div", { class: "timeline" }, groups), views, links };
}
