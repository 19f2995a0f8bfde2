// The flow of tools, in which a click on an edge narrows the list to its runs.
import { fill, h, isolated, refill } from "./dom.js";
import { figure } from "./figure.js";
import { link, navigate, readRoute } from "./route.js";

export class FlowView {
  #picture = h("div");
  element = h(
    "details",
    { class: "flow", ...(readRoute().edge ? { open: "" } : {}) },
    h("summary", {}, "The flow of tools"),
    h("small", {}, "Click an edge to list its runs. A wide flow scrolls sideways."),
    this.#picture,
  );
  /** Says which edge is chosen. */
  choice = h("p");

  /** Draws the flow, and returns the test for a run on the route's edge. @param {Shown} shown @returns {(row: Row) => boolean} */
  show({ flow, edges }) {
    const { edge: name } = readRoute();
    refill(this.#picture, flow, () => [this.#clickable(figure(flow), edges)]);
    for (const arrow of this.#picture.querySelectorAll("[data-edge]")) {
      arrow.classList.toggle("current", arrow.ariaLabel === name);
    }
    const edge = edges.find((each) => each.name === name);
    const words = edge ? "The runs on the edge " : "The flow has no edge ";
    fill(this.choice, !!name && [words, h("b", {}, isolated(name)), ". ", link({ edge: "" }, {}, "Show all")]);
    const runs = new Set(edge?.runs);
    return ({ place }) => !name || runs.has(place);
  }

  /** @param {HTMLElement} picture @param {FlowEdge[]} edges */
  #clickable(picture, edges) {
    const svg = picture.querySelector("svg");
    // A wide flow scrolls, so that its text stays legible.
    svg?.style.setProperty("min-width", `${0.75 * Number(svg.getAttribute("width"))}px`);
    svg?.setAttribute("role", "group");
    for (const arrow of picture.querySelectorAll("g")) {
      const name = edges[Number(arrow.dataset.edge)]?.name;
      const reach = arrow.querySelector("path")?.cloneNode();
      if (!name || !(reach instanceof Element)) continue;
      reach.classList.add("reach"); // A thin line is hard to hit.
      arrow.prepend(reach);
      Object.assign(arrow, { role: "link", ariaLabel: name, tabIndex: 0 });
      const choose = () => {
        navigate({ edge: name });
        this.choice.scrollIntoView({ block: "center" });
      };
      arrow.addEventListener("click", choose);
      arrow.addEventListener("keydown", (event) => event.key === "Enter" && choose());
    }
    return picture;
  }
}
