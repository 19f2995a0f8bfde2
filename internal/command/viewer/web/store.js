// The one owner of the policy and of what is shown under it. The form and the views only read it.
import { faultsIn } from "./check.js";
import { amendRoute, readRoute } from "./route.js";
import { rowNamed, rowsOf } from "./rows.js";
import { overlay, parseSettings } from "./settings.js";
import { boot, loadUpdate, PolicyError } from "./source.js";

/** Milliseconds from a keystroke to its replay, and between two looks for what was written. */
const typingPause = 200;
const followingPause = 1000;

/** @type {Shown} */
const nothing = { policy: "", revision: 0, rows: [], setups: {}, diagram: "", problems: [], repairs: [] };

/** @param {Shown} shown @param {Question} question @param {Update} update @returns {Shown} */
function updated(shown, question, { revision, overview, timeline }) {
  const next = { ...shown, policy: question.policy, revision };
  if (overview) {
    const runs = new Map([...shown.rows.map((row) => row.run), ...overview.runs].map((run) => [run.key, run]));
    next.rows = rowsOf(overview.keys.flatMap((key) => runs.get(key) ?? []));
    next.setups = { ...shown.setups, ...overview.setups };
    next.diagram = overview.diagram;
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
  #refused = { policy: "", message: "" };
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
    return rowNamed(this.shown.rows, readRoute().run);
  }

  /** What the form shows: its changes, over the policy of the open run or else of the first. */
  get values() {
    const setup = this.shown.setups[(this.row ?? this.shown.rows[0])?.run.setup ?? ""];
    return overlay(setup?.policy ?? boot.set, this.changes);
  }

  /** @returns {Fault[]} */
  get faults() {
    if (!parseSettings(this.#wanted)) return [{ path: [], want: "settings" }];
    return faultsIn(this.changes, this.values);
  }

  /** The server's reason not to use the form's changes, or "". */
  get refusal() {
    return this.#refused.policy === this.#wanted ? this.#refused.message : "";
  }

  /** Whether the form's changes cannot be used, so that the page stays under the last that could. */
  get stuck() {
    return !!this.refusal || this.faults.length > 0;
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
    return boot.served && !this.stuck ? this.#wanted : this.shown.policy;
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
      if (error instanceof PolicyError && this.busy) this.#refused = { policy: question.policy, message };
      else this.trouble = message;
    }
    const row = this.row;
    const lacksRun = !this.trouble && row && row.run.key !== this.shown.opened?.key;
    if (boot.served) this.#syncAfter(lacksRun ? 0 : followingPause);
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
