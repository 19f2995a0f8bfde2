// Shows what the URL names, and passes keys on.
import { byId, fill, h } from "./dom.js";
import { compare } from "./findings.js";
import { listView, placeOf } from "./list.js";
import { PolicyPanel } from "./policy.js";
import { amendRoute, listLink, readRoute } from "./route.js";
import { RunView } from "./run.js";
import { boot, loadOverview, loadTimeline, PolicyError } from "./source.js";

const panel = new PolicyPanel(byId("policy"), render);
let replayed = { policy: "", overview: boot.overview, rows: compare(boot.overview, boot.overview) };
/** @type {{key: string, view: RunView} | undefined} */
let opened;
/** Counts renderings, so that a slow answer never replaces a later one. */
let latest = 0;

/** Replays under the URL's policy. If that is refused, the last good one stays, and the reason is returned. */
async function replay(/** @type {number} */ ticket) {
  const policy = (boot.served && readRoute().policy) || "";
  if (policy === replayed.policy) return "";
  try {
    const overview = await loadOverview(policy);
    if (ticket === latest) replayed = { policy, overview, rows: compare(boot.overview, overview) };
    return "";
  } catch (error) {
    if (error instanceof PolicyError) return error.message;
    throw error;
  }
}

/** @param {Row} row @param {number} ticket */
async function showRun(row, ticket) {
  const { policy, overview } = replayed;
  const key = `${row.id} ${readRoute().policy}`;
  if (opened?.key !== key) {
    const timeline = await loadTimeline(row.id, policy);
    if (ticket !== latest) return;
    const setup = overview.setups[row.run.setup];
    opened = { key, view: new RunView(row, timeline, setup?.diagram ?? "") };
    fill(byId("view"), opened.view.element);
    if (!readRoute().step) scrollTo(0, 0);
  }
  opened.view.follow(readRoute());
}

function showList() {
  const from = opened;
  opened = undefined;
  fill(byId("view"), listView(replayed.rows, replayed.overview.diagram));
  if (!from) return;
  scrollTo(0, 0);
  document.getElementById(`open-${Number.parseInt(from.key, 10)}`)?.focus();
}

async function render() {
  const ticket = ++latest;
  const trouble = byId("trouble");
  try {
    const refusal = await replay(ticket);
    if (ticket !== latest) return;
    const { rows, overview } = replayed;
    const { run } = readRoute();
    const row = rows[Number(run)];
    const name = row && placeOf(row.run).name;
    document.title = `${name ?? "Runs"} · agentfsm`;
    fill(byId("trail"), name && [h("a", { href: listLink() }, "All runs"), h("span", {}, name)]);
    panel.show(overview.setups[row?.run.setup ?? 0]?.policy ?? {}, rows, overview.repairs ?? []);
    if (refusal) panel.refuse(refusal);
    fill(trouble, run && !row && `There is no run ${run}.`).hidden = !run || !!row;
    await (row ? showRun(row, ticket) : showList());
  } catch (error) {
    if (ticket === latest) fill(trouble, error instanceof Error ? error.message : String(error)).hidden = false;
  }
}

/** @param {boolean} open */
function openPanel(open) {
  byId("policy").hidden = !open;
  byId("policy-toggle").ariaExpanded = String(open);
}

byId("policy-toggle").addEventListener("click", () => {
  openPanel(byId("policy-toggle").ariaExpanded !== "true");
  byId("policy").querySelector("select")?.focus({ preventScroll: true });
});
addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (target instanceof Element && target.closest("#policy")) {
    if (key !== "Escape") return;
    openPanel(false);
    byId("policy-toggle").focus();
  } else if (key === "Escape" && opened) {
    location.hash = listLink();
  } else if (opened?.view.press(key)) {
    event.preventDefault();
  }
});

if (!location.hash && replayed.rows.length === 1 && !boot.problems) amendRoute({ run: "0" });
openPanel(!!readRoute().policy);
render();
