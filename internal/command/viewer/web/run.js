// One run: the diagram beside its timeline, and the keys that step through both.
import { button, foldsIn, h, inView, keepingPlace, refill, unfold } from "./dom.js";
import { entryTitle } from "./entry.js";
import { figure, lightUp, markEdges } from "./figure.js";
import { drawFacts, drawPhases, drawWhy, FindingsView } from "./outline.js";
import { amendRoute } from "./route.js";
import { isLive } from "./rows.js";
import { boot } from "./source.js";
import { legend, meaningOf } from "./states.js";
import { movesOf, routeOf, TimelineView } from "./timeline.js";

/** @param {Move} move */
const isMarked = (move) => move.verdicts.some((v) => v.mark);

/** Tells the style sheet how much of the window the controls cover, which their text decides. */
const coverWatcher = new ResizeObserver(([controls]) => noteCover(controls?.target));

/** @param {Element | undefined} controls */
function noteCover(controls) {
  if (controls?.isConnected) document.documentElement.style.setProperty("--controls", `${controls.clientHeight}px`);
}

export class RunView {
  /** @type {Row | undefined} */
  #row;
  /** @type {Timeline | undefined} */
  #shown;
  /** @type {Move[]} */
  #moves = [];
  #current = -1;
  /** Whether the current move is to be the latest, as the run grows. */
  #following = false;

  #timeline = new TimelineView();
  #findings = new FindingsView();
  #facts = h("div", { class: "facts" });
  #picture = h("div", { class: "path" });
  #phases = h("p", { class: "phases" });
  #position = h("output");
  #absent = h("p", { class: "problem", role: "alert", hidden: "" });
  #why = h("div", { class: "why" });
  #next = this.#control("Next finding", "n", "Next finding");
  #follow = this.#control("Follow", "f", "Follow the run as it is written");
  #controls = h(
    "div",
    { class: "controls" },
    this.#control("←", "ArrowLeft", "Previous transition"),
    this.#control("→", "ArrowRight", "Next transition"),
    this.#position,
    h("small", { class: "keys" }, "← → transition · ↑ ↓ step · n p finding"),
    [this.#next, this.#follow, this.#absent, this.#why],
  );
  #end = h("div", { class: "end-of-run" });
  element = h(
    "div",
    { class: "run" },
    this.#facts,
    h("div", { class: "side" }, this.#picture, legend(), this.#phases, this.#findings.element),
    h("div", {}, this.#controls, this.#timeline.element, this.#end),
  );

  /** @param {string} key the run's */
  constructor(key) {
    this.key = key;
    coverWatcher.disconnect();
    coverWatcher.observe(this.#controls);
    this.#timeline.element.addEventListener("click", ({ target }) => {
      const clicked = target instanceof Element && !target.closest("a") && target.closest(".entry");
      const [entry] = [...this.#timeline.views].find(([, view]) => view === clicked) ?? [];
      if (entry && this.#moves[this.#current]?.entry !== entry) this.#choose(this.#startOf(entry));
    });
  }

  /** @param {string} label @param {string} key @param {string} name */
  #control(label, key, name) {
    return button(label, () => this.press(key), { "aria-label": name, title: name, "aria-keyshortcuts": key });
  }

  /** Shows the run as it is now, and keeps the reader's place in it. @param {Row} row @param {Timeline} timeline @param {string} diagram */
  show(row, timeline, diagram) {
    if (row === this.#row && timeline === this.#shown) return;
    const was = this.#moves[this.#current];
    // Someone who has scrolled away is reading, and is not pulled back.
    const atEnd = this.#following && inView(this.#end);
    this.#row = row;
    this.#shown = timeline;
    this.#moves = movesOf(timeline);
    keepingPlace(this.#timeline.views.values(), () => {
      drawFacts(this.#facts, row, timeline);
      drawWhy(this.#why, row);
      drawPhases(this.#phases, timeline);
      this.#timeline.show(row, timeline, this.#moves);
      this.#findings.show(row, this.#moves);
      refill(this.#picture, diagram, () => [figure(diagram)]);
      const taken = this.#moves.map((move) => move.transition);
      markEdges(this.#picture, "taken", taken);
      this.#next.hidden = !this.#moves.some(isMarked);
      this.#follow.hidden = !boot.served || !isLive(row);
      this.#mark(this.#following ? this.#moves.length - 1 : Math.max(was ? this.#indexOf(routeOf(was)) : 0, 0));
    });
    if (atEnd) this.#end.scrollIntoView({ block: "nearest" });
    // Once there is no more to follow, the link must name the end.
    if (this.#following && this.#follow.hidden) this.#choose(this.#current);
  }

  /** Returns what the reader sees, unless that is the growing end. @returns {Place | undefined} */
  place() {
    const views = [...this.#timeline.views.values()];
    const entry = views.findIndex(inView);
    const top = views[entry]?.getBoundingClientRect().top;
    const focus = document.activeElement?.id ?? "";
    if (top === undefined || (this.#following && inView(this.#end) && !focus)) return undefined;
    return { entry, top, folds: foldsIn(this.element), focus };
  }

  /** Goes where a route says, and then to the place at which the reader left it. @param {Route} route @param {Place} [place] */
  goTo(route, place) {
    const { step } = route;
    this.#open(route);
    if (step && this.#indexOf({ step }) < 0) {
      this.#absent.textContent = `This run has no step ${step}. It has ${this.#row?.run.steps}.`;
      this.#absent.hidden = false;
    }
    if (!place) return;
    unfold(this.element, place.folds);
    const view = [...this.#timeline.views.values()][place.entry];
    if (view) scrollBy(0, view.getBoundingClientRect().top - place.top);
    document.getElementById(place.focus)?.focus({ preventScroll: true });
  }

  /** Without a step, it follows a live run, and goes to where another's trouble starts. @param {Route} route */
  #open(route) {
    this.#absent.hidden = true;
    const named = this.#indexOf(route);
    if (named < 0 && !this.#follow.hidden) {
      this.#startFollowing();
      return;
    }
    const last = this.#row?.run.state === "ERRS" ? this.#moves.length - 1 : 0;
    const index = [named, this.#moves.findIndex(isMarked), last].find((i) => i >= 0) ?? 0;
    this.#choose(index);
    const view = this.#viewOf(index);
    if (index > 0) this.#reveal(view && inView(view) ? "nearest" : "center");
  }

  /** Acts on a key, and reports whether it is one of ours. @param {string} key */
  press(key) {
    if (key === "f" && !this.#follow.hidden) {
      if (this.#following && inView(this.#end)) this.#choose(this.#current);
      else this.#startFollowing();
      return true;
    }
    const next = this.#target(key);
    if (next !== undefined && this.#moves[next]) {
      this.#absent.hidden = true;
      this.#choose(next);
      this.#reveal("nearest");
    }
    return next !== undefined;
  }

  /** @param {string} key */
  #target(key) {
    const now = this.#current;
    const entry = this.#moves[now]?.entry;
    const found = this.#moves.flatMap((move, i) => (isMarked(move) ? [i] : []));
    switch (key) {
      case "ArrowRight":
        return now + 1;
      case "ArrowLeft":
        return now - 1;
      case "ArrowDown":
        return this.#moves.findIndex((move, i) => i > now && move.entry !== entry);
      case "ArrowUp":
        return this.#startOf(this.#moves[this.#startOf(entry) - 1]?.entry);
      case "n":
        return found.find((i) => i > now) ?? found[0];
      case "p":
        return found.findLast((i) => i < now) ?? found.at(-1);
      default:
        return undefined;
    }
  }

  /** @param {Entry | undefined} entry */
  #startOf(entry) {
    return this.#moves.findIndex((move) => move.entry === entry);
  }

  /** @param {Route} route */
  #indexOf({ step, at }) {
    return this.#moves.findLastIndex((move) => String(move.entry.step) === step && move.at <= Number(at || 0));
  }

  /** @param {number} index */
  #viewOf(index) {
    const move = this.#moves[index];
    return move && this.#timeline.views.get(move.entry);
  }

  #startFollowing() {
    this.#following = true;
    amendRoute({ step: "", at: "" });
    this.#mark(this.#moves.length - 1);
    this.#end.scrollIntoView({ block: "nearest" });
  }

  /** Makes a move the reader's own place. @param {number} index */
  #choose(index) {
    const move = this.#moves[index];
    if (!move) return;
    this.#following = false;
    amendRoute(routeOf(move));
    this.#mark(index);
    this.#findings.reveal(move);
  }

  /** Makes a move the current one, and scrolls nothing. @param {number} index */
  #mark(index) {
    this.#current = index;
    this.#follow.ariaPressed = String(this.#following);
    const move = this.#moves[index];
    if (!move) return;
    lightUp(this.#picture, move.transition);
    const { edge, from, to } = move.transition;
    const title = entryTitle(move.entry);
    const { phase, checks } = move.entry;
    const checked = to === "DONE" && checks?.every((check) => check.passed);
    refill(this.#position, JSON.stringify([title, phase, checked, move.transition]), () => [
      h("b", {}, title),
      phase && h("span", { class: "phase", title: "phase" }, phase),
      h("code", {}, `${edge}: ${from} → ${to}`),
      h("small", {}, meaningOf(to), checked && ", and every check passed"),
    ]);
    for (const old of this.element.querySelectorAll("[aria-current]")) old.removeAttribute("aria-current");
    const view = this.#viewOf(index);
    const parts = [view, view?.querySelector(`[data-at="${move.at}"]`), this.#findings.linkOf(move)];
    for (const part of parts) part?.setAttribute("aria-current", "step");
  }

  /** @param {ScrollLogicalPosition} block */
  #reveal(block) {
    noteCover(this.#controls);
    const view = this.#viewOf(this.#current);
    view?.scrollIntoView({ block });
    // Browsers differ on where an entry goes that does not fit. Its start must show.
    const covered = this.#controls.getBoundingClientRect().bottom;
    if (view && view.getBoundingClientRect().top < covered) view.scrollIntoView({ block: "start" });
    // In an entry that is taller than the window, the verdict matters most.
    const verdict = this.#moves[this.#current]?.verdicts[0];
    if (verdict) view?.querySelector(`[data-edge="${verdict.edge}"]`)?.scrollIntoView({ block: "nearest" });
  }
}
