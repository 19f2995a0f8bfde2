// Where the reader is. The URL's fragment mirrors it, so that every view has a link, in a file too.
import { h } from "./dom.js";

/** @returns {Route} */
const routeInURL = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

let present = routeInURL();
let onMove = () => {};
/** @type {() => Place | undefined} */
let placeNow = () => undefined;
/** @type {Place | undefined} the one at which the reader left the present entry of the history */
let leftAt = history.state?.place;

/** Returns the place to come back to, once. */
export function takePlace() {
  const place = leftAt;
  leftAt = undefined;
  return place;
}

/** @returns {Readonly<Route>} */
export const readRoute = () => present;

/** An empty value removes its key. @param {Route} changes @returns {Route} */
const amended = (changes) => Object.fromEntries(Object.entries({ ...present, ...changes }).filter(([, v]) => v));

/** @param {Route} route */
const fragmentOf = (route) => `#${new URLSearchParams(route)}`;

/** @param {Route} changes @param {"pushState" | "replaceState"} how @param {Place} [place] */
function writeRoute(changes, how, place) {
  present = amended(changes);
  try {
    history[how]({ visited: true, place }, "", fragmentOf(present));
  } catch {
    // Browsers limit how often the URL may change, which a held arrow key exceeds.
  }
}

/** Changes the route without a new entry in the history, and tells nobody. @param {Route} changes */
export const amendRoute = (changes) => writeRoute(changes, "replaceState");

const notePlace = () => writeRoute({}, "replaceState", placeNow());

/** Goes somewhere. A move within a run adds nothing to the history, so one Back leaves it. @param {Route} changes */
export function navigate(changes) {
  if ("run" in changes) notePlace();
  leftAt = undefined;
  writeRoute(changes, "run" in changes ? "pushState" : "replaceState");
  onMove();
}

/** Calls back whenever the reader has gone somewhere. @param {() => void} moved @param {typeof placeNow} place */
export function watchRoute(moved, place) {
  onMove = moved;
  placeNow = place;
  addEventListener("beforeunload", notePlace);
  history.scrollRestoration = "manual";
  amendRoute({});
  addEventListener("popstate", (event) => {
    // Back and Forward change the place and keep the policy. A URL that is typed in brings its own.
    const kept = event.state?.visited ? { policy: present.policy ?? "" } : {};
    present = routeInURL();
    leftAt = event.state?.place;
    amendRoute(kept);
    moved();
  });
}

/** @param {string} name @returns {Route} */
export const toRun = (name) => ({ run: name, step: "", at: "" });

export const toList = toRun("");

/**
 * Makes a link that changes the route as it is when the link is used.
 * @param {Route} changes
 * @param {Record<string, string>} attributes
 * @param {import("./dom.js").Child[]} children
 */
export function link(changes, attributes, ...children) {
  const element = h("a", { ...attributes, href: fragmentOf(amended(changes)) }, children);
  // The address itself is for opening a new tab, or for copying.
  for (const type of ["pointerdown", "focus"]) {
    element.addEventListener(type, () => element.setAttribute("href", fragmentOf(amended(changes))));
  }
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(changes);
  });
  return element;
}
