// One entry of a timeline: a prompt, or a step with its calls, results and verdicts.
import { count, h } from "./dom.js";
import { badge, titleOf } from "./findings.js";
import { folded } from "./fold.js";

/** @param {string} label */
const tag = (label) => h("span", { class: "tag" }, label);

/** @param {Verdict} v @param {boolean} shadow whether the model never saw the guards' texts */
function verdictView(v, shadow) {
  const sent = shadow || v.ignored ? "The model would have been sent" : "The model was sent";
  // A recording goes on past its first halt, where the guard only repeats itself.
  if (v.action === "halt" && v.ignored && !v.finding) {
    return h("p", { class: "muted", title: v.cause ?? "" }, `The ${v.guard} guard would halt here too.`);
  }
  return h(
    "div",
    { class: "verdict", "data-action": v.action, "data-edge": String(v.edge) },
    h(
      "p",
      {},
      badge(v.action, titleOf(v)),
      v.cause,
      !!v.delay_ns && tag(`after ${v.delay_ns / 1e9} s`),
      v.ignored && tag("not obeyed: the recording goes on"),
    ),
    v.text && [h("small", {}, sent), h("blockquote", {}, folded(v.text, "prose", 12))],
  );
}

/** @param {Call} call @param {Verdict[]} verdicts */
function resultView(call, verdicts) {
  if (call.result === undefined) {
    const answered = verdicts.some((v) => !v.ignored && (v.action === "deny" || v.action === "supply"));
    return !answered && h("p", { class: "muted" }, "No result was recorded.");
  }
  const label = call.is_error ? "✕ error" : "result";
  const body = call.result
    ? folded(call.result, "code", call.same_result ? 0 : 3)
    : h("i", { class: "muted" }, "empty");
  return h("dl", { class: call.is_error ? "result failed" : "result" }, h("dt", {}, label), h("dd", {}, body));
}

/** @param {Call} call @param {Verdict[]} verdicts @param {boolean} shadow */
function callView(call, verdicts, shadow) {
  const args = (call.args ?? []).flatMap(({ name, value }) => [
    h("dt", {}, name || "arguments"),
    h("dd", {}, folded(value || '""', "code", 3)),
  ]);
  return h(
    "div",
    { class: "call" },
    h(
      "p",
      {},
      h("code", {}, call.name || "(no name)"),
      call.streak > 1 && tag(`${call.streak} in a row`),
      !!call.same_as && tag(`same call ${call.same_result ? "and result " : ""}as step ${call.same_as}`),
      call.approved && tag("approved"),
    ),
    args.length > 0 && h("dl", {}, args),
    resultView(call, verdicts),
    verdicts.map((v) => verdictView(v, shadow)),
  );
}

/** @param {Entry} entry */
export function entryTitle(entry) {
  if (entry.kind === "prompt") return entry.text ? "User" : "Goes on with no new text";
  return entry.kind === "error" ? `Step ${entry.step}: the request failed` : `Step ${entry.step}`;
}

/** @param {Entry} entry @param {Element[]} links to its transitions @param {boolean} shadow */
export function entryView(entry, links, shadow) {
  const { verdicts = [], calls = [], checks = [], remarks = [] } = entry;
  const about = (/** @type {number} */ index) => verdicts.filter((v) => (v.index ?? 0) === index);
  const empty = entry.kind === "reply" && !entry.text?.trim() && calls.length === 0;
  const ending = entry.reason !== "completed" && entry.reason;
  return h(
    "article",
    { class: "entry", "data-kind": entry.kind },
    h(
      "div",
      { class: "top" },
      h("h3", {}, entryTitle(entry)),
      entry.stop && tag(entry.stop.replace("_", " ")),
      !!entry.tokens && h("small", {}, count(entry.tokens, "token")),
      h("span", { class: "edges" }, links),
    ),
    entry.text && folded(entry.text.trim(), "prose", 6),
    empty && h("p", { class: "muted" }, "The reply is empty."),
    calls.map((call, i) => callView(call, about(i + 1), shadow)),
    checks.map(({ name, passed, output }) =>
      h(
        "div",
        { class: "call" },
        h("p", {}, h("code", {}, name), tag(passed ? "✓ check passed" : "✕ check failed")),
        folded(output, "code", 3),
      ),
    ),
    about(0).map((v) => verdictView(v, shadow)),
    remarks.map((remark) => h("p", { class: "muted" }, remark)),
    ending && h("p", { class: "stopped" }, badge("halt", `ERRS ${ending}`), entry.cause),
  );
}
