// The one owner of the policy and of what is shown under it. The form and the views only read it.
import { faultsIn, isHidden } from "./check.js";
import { amendRoute, readRoute } from "./route.js";
import { rowsNamed, rowsOf } from "./rows.js";
import { isBlock, overlay, parseSettings, settingAt, withSetting } from "./settings.js";
import { boot, loadUpdate, PolicyError } from "./source.js";

/** Milliseconds from a keystroke to its replay, and between two looks for what was written. */
const typingPause = 200;
const followingPause = 1000;

/** @type {Shown} */
const nothing = {
  policy: "",
  revision: 0,
  rows: [],
  setups: {},
  diagram: "",
  flow: "",
  edges: [],
  problems: [],
  repairs: [],
};

/** @param {Shown} shown @param {Question} question @param {Update} update @returns {Shown} */
function updated(shown, question, { revision, overview, timeline }) {
  const next = { ...shown, policy: question.policy, revision };
  if (overview) {
    const runs = new Map([...shown.rows.map((row) => row.run), ...overview.runs].map((run) => [run.key, run]));
    next.rows = rowsOf(overview.keys.flatMap((key) => runs.get(key) ?? []));
    next.setups = { ...shown.setups, ...overview.setups };
    next.diagram = overview.diagram;
    next.flow = overview.flow;
    next.edges = overview.edges;
    next.problems = overview.problems ?? [];
    next.repairs = overview.repairs ?? [];
  }
  if (timeline) next.opened = { key: question.run, timeline };
  else if (!question.opened) next.opened = undefined;
  return next;
}

export class Store {
  /** It is only ever replaced whole, so no two parts of the page can be under different policies. */
  shown = updated(nothing, { policy: "", run: "", listed: 0, opened: 0 }, boot.first);
  /** Why the page cannot be brought up to date. */
  trouble = "";
  /** @type {{wanted: string, usable: string}[]} the form's changes as they have been, and without their bad values */
  #versions = [];
  /** @type {Map<string, string>} the server's reasons not to use some of those */
  #refused = new Map();
  #asking = new AbortController();
  #timer = 0;
  #changed;

  /** @param {() => void} changed is called whenever anything here may have */
  constructor(changed) {
    this.#changed = changed;
  }

  /** The form's changes, usable or not. */
  get changes() {
    return parseSettings(this.#wanted) ?? {};
  }

  /** The run that the route names. */
  get row() {
    const [row, copy] = rowsNamed(this.shown.rows, readRoute().run);
    return copy ? undefined : row;
  }

  /** What the form shows. */
  get values() {
    return this.#valuesUnder(this.changes);
  }

  /** Lays changes over the policy of the open run, or else of the first. @param {Settings} changes */
  #valuesUnder(changes) {
    const setup = this.shown.setups[(this.row ?? this.shown.rows[0])?.run.setup ?? ""];
    const own = setup?.policy ?? boot.set;
    // If the halt is left alone, it moves along with the notice.
    const notice = settingAt(changes, ["loop", "notice_after"]);
    const moved = Number(notice) >= Number(settingAt(own, ["loop", "halt_after"]));
    return overlay(overlay(own, moved ? { loop: { halt_after: Number(notice) + 1 } } : {}), changes);
  }

  /** The bad values that the reader can see. @returns {Fault[]} */
  get faults() {
    if (!parseSettings(this.#wanted)) return [{ path: [], want: "settings" }];
    const { changes, values } = this;
    return faultsIn(changes, values).filter(({ path }) => !isHidden(path, values));
  }

  /** The server's reason not to use the form's changes, or "". */
  get refusal() {
    return this.#refused.get(this.#latest().usable) ?? "";
  }

  /** Whether some of the form's changes cannot be used. */
  get stuck() {
    return !!this.refusal || this.faults.length > 0;
  }

  /** The changes that are in force, or about to be, as JSON. */
  get usable() {
    this.#latest();
    return this.#versions.findLast(({ usable }) => !this.#refused.has(usable))?.usable ?? "";
  }

  /** A bad value gives way to the last good one of its key or, if that no longer fits, to none. */
  #latest() {
    const last = this.#versions.at(-1);
    if (last?.wanted === this.#wanted) return last;
    let changes = this.changes;
    for (const before of [parseSettings(last?.usable ?? ""), undefined]) {
      for (const { path } of faultsIn(changes, this.#valuesUnder(changes))) {
        const mended = withSetting(changes, path, settingAt(before, path));
        changes = isBlock(mended) ? mended : {};
      }
    }
    const version = { wanted: this.#wanted, usable: Object.keys(changes).length > 0 ? JSON.stringify(changes) : "" };
    this.#versions.push(version);
    return version;
  }

  /** Whether the page has yet to catch up with the form. */
  get busy() {
    return this.#due !== this.shown.policy;
  }

  get #wanted() {
    return readRoute().policy ?? "";
  }

  /** The policy that the page is to show. */
  get #due() {
    return boot.served ? this.usable : "";
  }

  /** @param {Setting | undefined} changes */
  change(changes) {
    amendRoute({ policy: changes ? JSON.stringify(changes) : "" });
    this.#syncAfter(typingPause);
    this.#changed();
  }

  /** Asks for all that the page lacks. One question is open at a time, so no late answer is ever shown. */
  async sync() {
    const { signal } = this.#forgetQuestion();
    const question = this.#question();
    try {
      const update = await loadUpdate(question, signal);
      if (signal.aborted) return;
      this.shown = updated(this.shown, question, update);
      this.trouble = "";
    } catch (error) {
      if (signal.aborted) return;
      const message = error instanceof Error ? error.message : String(error);
      if (error instanceof PolicyError && this.busy) this.#refused.set(question.policy, message);
      else this.trouble = message;
    }
    const row = this.row;
    const behind = !this.trouble && (this.busy || (row && row.run.key !== this.shown.opened?.key));
    if (boot.served) this.#syncAfter(behind ? 0 : followingPause);
    this.#changed();
  }

  /** @returns {Question} */
  #question() {
    const run = this.row?.run.key ?? "";
    const listed = this.busy ? 0 : this.shown.revision;
    return { policy: this.#due, run, listed, opened: this.shown.opened?.key === run ? listed : 0 };
  }

  #forgetQuestion() {
    clearTimeout(this.#timer);
    this.#asking.abort();
    this.#asking = new AbortController();
    return this.#asking;
  }

  /** A hidden page asks nothing until it is seen again. @param {number} delay */
  #syncAfter(delay) {
    this.#forgetQuestion();
    this.#timer = window.setTimeout(() => document.hidden || this.sync(), delay);
  }
}
