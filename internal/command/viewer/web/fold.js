// Shows text of any length: the start at once, and the rest on request.
import { button, count, fill, h } from "./dom.js";

/** Indents a JSON object or array, and respells nothing: parsing would round large numbers. @param {string} text */
function indented(text) {
  if (!/^[[{][^\n]*$/.test(text)) return text;
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\]|\{\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") {
      depth--;
      return newLine() + token;
    }
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}

/** Cuts a long text into blocks, at the ends of lines if it can. A browser lays out only those in view. @param {string} text */
function inBlocks(text) {
  const size = 20_000;
  if (text.length <= size) return [text];
  const blocks = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const most = text.slice(start, start + size).replace(/[\ud800-\udbff]$/, "");
    end = start + (most.lastIndexOf("\n") + 1 || most.length || 1);
    blocks.push(h("div", { class: "block" }, text.slice(start, end)));
  }
  return blocks;
}

/**
 * @param {string} text
 * @param {"prose" | "code"} kind
 * @param {number} lines about how many to show while it is folded; 0 for a text that was seen before
 */
export function folded(text, kind, lines) {
  const body = h("div", { class: kind, dir: kind === "prose" ? "auto" : "ltr" }, text);
  const start = text
    .slice(0, lines * 80)
    .split("\n", lines)
    .join("\n");
  if (text.length - start.length < (lines ? 40 : 60)) return body;

  /** @param {boolean} open */
  function set(open) {
    const whole = () => (kind === "code" ? indented(text) : text);
    fill(body, open ? inBlocks(whole()) : `${start.toWellFormed().trimEnd()} …`);
    body.hidden = !open && !lines;
    toggle.textContent = open ? "Fold" : `Show ${lines ? "all" : "the same"} ${count(text.length, "character")}`;
    toggle.ariaExpanded = String(open);
  }

  /** A text unfolds downwards. Folding holds the button where it is, since all above it may go. */
  function flip() {
    const open = toggle.ariaExpanded !== "true";
    const top = toggle.getBoundingClientRect().top;
    const bodyTop = body.getBoundingClientRect().top;
    set(open);
    const covered = Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    if (!open && bodyTop < covered) scrollBy(0, toggle.getBoundingClientRect().top - top);
  }
  const toggle = button("", flip, { class: "link", "data-fold": `${text.length} ${text.slice(0, 20)}` });
  toggle.addEventListener("unfold", () => set(true));
  set(false);
  return h("div", { class: "fold" }, body, toggle);
}
