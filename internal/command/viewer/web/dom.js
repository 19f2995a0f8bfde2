// Builds elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} name
 * @param {Record<string, string>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(name, attributes = {}, ...children) {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Makes these the children of an element. Those that it has already are not moved
 * without need, so they keep their focus and their selected text.
 * @template {Element} E
 * @param {E} element
 * @param {Element[]} children
 */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const old of [...element.children]) if (!wanted.has(old)) old.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else element.insertBefore(child, next);
  }
  return element;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element anew, but only if what it is drawn from has changed.
 * @template {Element} E
 * @param {E} element
 * @param {string} facts
 * @param {() => (Child | Child[])[]} draw
 */
export function refill(element, facts, draw) {
  if (drawnFrom.get(element) === facts) return element;
  drawnFrom.set(element, facts);
  const folds = foldsIn(element);
  const opened = new Set([...element.querySelectorAll("details[open]")].map((details) => details.className));
  const focus = controlsIn(element).findIndex((control) => control.matches(":focus"));
  fill(element, ...draw());
  for (const details of element.querySelectorAll("details")) details.open = opened.has(details.className);
  unfold(element, folds);
  controlsIn(element)[focus]?.focus({ preventScroll: true });
  return element;
}

/** @param {Element} element @returns {HTMLElement[]} */
const controlsIn = (element) =>
  [...element.querySelectorAll("a, button, summary")].filter((each) => each instanceof HTMLElement);

/** Names the texts that are unfolded. @param {Element} element */
export const foldsIn = (element) =>
  [...element.querySelectorAll('[data-fold][aria-expanded="true"]')].flatMap(
    (toggle) => toggle.getAttribute("data-fold") ?? [],
  );

/** @param {Element} element @param {string[]} folds */
export function unfold(element, folds) {
  for (const toggle of element.querySelectorAll("[data-fold]")) {
    if (folds.includes(toggle.getAttribute("data-fold") ?? "")) toggle.dispatchEvent(new Event("unfold"));
  }
}

/** @param {Element} element */
export function inView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/**
 * Makes a change, and scrolls so that the reader still sees what they saw. Of the
 * landmarks in view, the one that moved least tells how far the rest of the page did.
 * @param {Iterable<Element>} landmarks
 * @param {() => void} change
 */
export function keepingPlace(landmarks, change) {
  const focused = document.activeElement;
  const seen = scrollY > 0 ? [...landmarks].filter(inView) : [];
  const tops = new Map(seen.map((element) => [element, element.getBoundingClientRect().top]));
  change();
  const shifts = [...tops]
    .filter(([element]) => element.isConnected)
    .map(([element, top]) => element.getBoundingClientRect().top - top);
  const [least] = shifts.sort((a, b) => Math.abs(a) - Math.abs(b));
  if (least) scrollBy(0, least);
  if (focused && focused !== document.activeElement) {
    const again = focused.isConnected ? focused : document.getElementById(focused.id);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
}

/** Keeps a text that may run from right to left apart from the words around it. @param {string | undefined} text */
export const isolated = (text) => !!text && h("bdi", {}, text);

/** @param {string} label */
export const tag = (label) => h("span", { class: "tag" }, label);

/** @param {string} label @param {() => void} action @param {Record<string, string>} attributes */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page lacks its part "${id}". Was the file cut short?`);
  return element;
}

/** Returns "1 step" or "2 steps". @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}
