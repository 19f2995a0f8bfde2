// Shows what the store holds at the place that the route names, and passes keys on.
import { byId, fill, h, keepingPlace, refill } from "./dom.js";
import { ListView } from "./list.js";
import { PolicyPanel } from "./policy.js";
import { amendRoute, link, navigate, readRoute, takePlace, toList, toRun, watchRoute } from "./route.js";
import { callOf, rowsNamed } from "./rows.js";
import { RunView } from "./run.js";
import { boot } from "./source.js";
import { Store } from "./store.js";

const store = new Store(render);
const panel = new PolicyPanel(byId("policy"), store);
const listView = new ListView();
/** @type {RunView | undefined} */
let runView;

/** Links a run to those above it, each at the call that leads down. @param {Row} row @returns {Element[]} */
function ancestors({ run, parent }) {
  if (!parent) return [];
  return [...ancestors(parent), link({ ...toRun(parent.run.key), step: callOf(run).step }, {}, parent.title)];
}

/** @param {Row | undefined} row */
function showTrail(row) {
  document.title = `${row?.title ?? "Runs"} · agentfsm`;
  refill(byId("trail"), JSON.stringify([row?.title, row?.run.key, row?.parent?.run.key]), () => [
    row && [link(toList, {}, "All runs"), ...ancestors(row), h("span", {}, row.title)],
  ]);
}

/** @param {Row} row @param {Timeline} timeline */
function showRun(row, timeline) {
  const diagram = store.shown.setups[row.run.setup]?.diagram ?? "";
  if (runView?.key === row.run.key) {
    runView.show(row, timeline, diagram);
    return;
  }
  if (listView.element.isConnected) listView.leave(row.run.key);
  runView = new RunView(row.run.key);
  fill(byId("view"), runView.element);
  scrollTo(0, 0);
  runView.show(row, timeline, diagram);
  runView.goTo(readRoute(), takePlace());
}

function showList() {
  const from = runView?.key;
  runView = undefined;
  if (!listView.element.isConnected) fill(byId("view"), listView.element);
  listView.show(store.shown);
  if (from) listView.returnFrom(from);
}

/** @param {string} name */
function whyNoRun(name) {
  const files = rowsNamed(store.shown.rows, name).map(({ run }) => run.source);
  return files.length > 0 ? `Several files have the id ${name}: ${files.join(", ")}.` : `There is no run ${name}.`;
}

function render() {
  const { row, shown } = store;
  const { run } = readRoute();
  const trouble = store.trouble || (run && !row && whyNoRun(run)) || "";
  refill(byId("trouble"), trouble, () => [trouble]).hidden = !trouble;
  byId("view").ariaBusy = String(store.busy);
  panel.show();
  if (!row) showList();
  else if (shown.opened?.key === row.run.key) showRun(row, shown.opened.timeline);
  else return; // what is in view stays until the run has come
  showTrail(row);
}

/** Returns the open run's view, unless the reader has just left it for another. */
const currentRun = () => (runView?.key === store.row?.run.key ? runView : undefined);

/** @param {boolean} open */
function openPanel(open) {
  // The panel takes room from the page, whose text then wraps anew.
  keepingPlace(document.querySelectorAll(".entry, tbody tr"), () => {
    byId("policy").hidden = !open;
  });
  byId("policy-toggle").ariaExpanded = String(open);
}

byId("policy-toggle").addEventListener("click", () => {
  openPanel(byId("policy-toggle").ariaExpanded !== "true");
  byId("policy").querySelector("select")?.focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (target instanceof Element && target.closest("#policy")) {
    if (key !== "Escape") return;
    openPanel(false);
    byId("policy-toggle").focus({ preventScroll: true });
  } else if (key === "Escape" && runView) {
    navigate(toList);
  } else if (currentRun()?.press(key)) {
    event.preventDefault();
  }
});
document.addEventListener("visibilitychange", () => document.hidden || store.sync());

const [only, ...others] = store.shown.rows.filter((row) => !row.parent);
const alone = !boot.growing && others.length + store.shown.problems.length === 0;
if (!location.hash && only && alone) amendRoute(toRun(only.run.key));
function moved() {
  currentRun()?.goTo(readRoute());
  render();
  store.sync();
}
watchRoute(moved, () => currentRun()?.place());
openPanel(!!readRoute().policy);
render();
store.sync();
