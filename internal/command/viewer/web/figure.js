// Shows a diagram that the Go side drew, and lights up its parts.
import { h } from "./dom.js";

/** @param {string} svg */
export function figure(svg) {
  return h("figure", {}, new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
}

/** @param {Element} within @param {string} className @param {Transition[]} transitions */
export function markEdges(within, className, transitions) {
  const marked = new Set(transitions.map((t) => `${t.edge} ${t.from}`));
  for (const edge of within.querySelectorAll("[data-edge]")) {
    edge.classList.toggle(className, marked.has(`${edge.getAttribute("data-edge")} ${edge.getAttribute("data-from")}`));
  }
}

/** @param {Element} within @param {Transition} transition */
export function lightUp(within, transition) {
  markEdges(within, "current", [transition]);
  for (const state of within.querySelectorAll(".state")) {
    state.classList.toggle("current", state.getAttribute("data-state") === transition.to);
  }
}
