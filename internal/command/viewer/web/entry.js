// One entry of a timeline: a prompt, or a step with its calls, results and verdicts.
import { count, h, isolated, refill, tag } from "./dom.js";
import { badge, titleOf } from "./findings.js";
import { folded } from "./fold.js";
import { link, toRun } from "./route.js";
import { isPaused, newsOf } from "./rows.js";
import { stateBadge } from "./states.js";

/** @param {Argument[]} args */
function argumentsView(args = []) {
  const pairs = args.flatMap(({ name, value }) => [
    h("dt", {}, name || "arguments"),
    h("dd", {}, folded(value || '""', "code", 3)),
  ]);
  return pairs.length > 0 && h("dl", {}, pairs);
}

/** A picture starts small, and a click shows it at its own size. @param {Attachment} attachment */
function attachmentView({ label, image }) {
  const picture = image && h("img", { src: image, alt: label });
  if (picture) picture.addEventListener("click", () => picture.classList.toggle("whole"));
  return h("figure", { class: "attachment" }, picture, h("figcaption", {}, isolated(label)));
}

/** @param {Verdict} v @param {boolean} shadow whether the model never saw the guards' texts */
function sentView(v, shadow) {
  if (!v.text || v.action === "ask") return false;
  const sent = shadow || v.ignored ? "The model would have been sent" : "The model was sent";
  const quote = h("blockquote", {}, folded(v.text, "prose", 12));
  // A phase's prompt is the same each time, and the reader wrote it.
  return v.phase ? h("details", {}, h("summary", {}, sent), quote) : [h("small", {}, sent), quote];
}

/** Shows a condition, and each value that decided it with links to the calls that it came from. @param {Verdict} v */
function conditionView({ when, values = [] }) {
  const pairs = values.flatMap(({ expr, value, calls = [] }) => [
    h("dt", {}, h("code", {}, isolated(expr))),
    h(
      "dd",
      {},
      h("code", {}, isolated(value)),
      calls.flatMap(({ step, index }, i) => [
        i === 0 ? " from " : ", ",
        link({ step: String(step), at: "" }, {}, `call ${step}.${index}`),
      ]),
    ),
  ]);
  return [
    when && h("div", { class: "condition code" }, h("b", {}, "when "), when),
    pairs.length > 0 && h("dl", { class: "values" }, pairs),
  ];
}

/** @param {Verdict} v @param {boolean} shadow */
function verdictView(v, shadow) {
  // A recording goes on past its first halt, where the guard only repeats itself.
  if (v.action === "halt" && v.ignored && !v.mark) {
    return h("p", { class: "muted", title: v.cause ?? "" }, `The ${v.guard} guard would halt here too.`);
  }
  return h(
    "div",
    { class: "verdict", "data-action": v.action, "data-edge": String(v.edge) },
    h(
      "p",
      {},
      badge(v.action, v.phase ? `${v.action === "ask" ? "asks to enter" : "enters"} the phase ${v.phase}` : titleOf(v)),
      isolated(v.cause),
      !!v.delay_ns && tag(`after ${v.delay_ns / 1e9} s`),
      v.ignored && !v.phase && tag("not obeyed: the recording goes on"),
    ),
    conditionView(v),
    v.args && [
      h("small", {}, v.ignored ? "The call would have run with" : "The call was run with"),
      argumentsView(v.args),
    ],
    sentView(v, shadow),
  );
}

/** Says why a call has no result. @param {Call} call @param {Verdict[]} verdicts @param {Context} context */
function absenceOf(call, verdicts, { row, last }) {
  const asked = !call.approved && verdicts.some((v) => v.action === "ask");
  if (last && asked && isPaused(row)) return "It waits for approval.";
  return last && (row.run.running || isPaused(row)) ? "No result yet." : "No result was recorded.";
}

/** Only this line is drawn again as a sub-agent goes on, so the rest keeps its selected text. @param {HTMLElement} line @param {Row} row */
function drawSubAgent(line, row) {
  const child = row.children.find(({ run }) => run.id === line.dataset.id);
  line.hidden = !child;
  if (!child) return;
  const { key, state, steps } = child.run;
  const news = newsOf(child);
  refill(line, JSON.stringify([key, state, steps, news?.text]), () => [
    link(toRun(key), { id: `enter-${key}` }, "Open the sub-agent's run"),
    stateBadge(state),
    h("small", {}, count(steps, "step")),
    news && [badge(news.action, news.text), isolated(news.cause)],
  ]);
}

/** @param {Call} call @param {Verdict[]} verdicts @param {Context} context */
function resultView(call, verdicts, context) {
  if (call.result === undefined) {
    const answered = verdicts.some((v) => !v.ignored && (v.action === "deny" || v.action === "supply"));
    return !answered && h("p", { class: "muted" }, absenceOf(call, verdicts, context));
  }
  const label = call.is_error ? "✕ error" : "result";
  const body = call.result
    ? folded(call.result, "code", call.same_result ? 0 : 3)
    : !call.attachments && h("i", { class: "muted" }, "empty");
  return h(
    "dl",
    { class: call.is_error ? "result failed" : "result" },
    h("dt", {}, label),
    h("dd", {}, body, call.attachments?.map(attachmentView)),
  );
}

/** @param {Call} call @param {Verdict[]} verdicts @param {Context} context */
function callView(call, verdicts, context) {
  return h(
    "div",
    { class: "call" },
    h(
      "p",
      {},
      h("code", {}, call.name || "(no name)"),
      call.sub_agent && h("span", { class: "change" }, "sub-agent"),
      call.streak > 1 && tag(`${call.streak} in a row`),
      !!call.same_as && tag(`same call ${call.same_result ? "and result " : ""}as step ${call.same_as}`),
      (call.approved || call.by) && tag(`${call.approved ? "approved" : "denied"}${call.by ? ` by ${call.by}` : ""}`),
    ),
    argumentsView(call.args),
    call.edited && [h("small", {}, "The approver changed its arguments to"), argumentsView(call.edited)],
    call.sub_agent && h("p", { class: "sub-agent", "data-id": call.sub_agent }),
    resultView(call, verdicts, context),
    verdicts.map((v) => verdictView(v, context.shadow)),
  );
}

/** @param {Entry} entry */
export function entryTitle(entry) {
  if (entry.kind === "prompt") return entry.text ? "User" : "Goes on with no new text";
  return entry.kind === "error" ? `Step ${entry.step}: the request failed` : `Step ${entry.step}`;
}

/** @param {Entry} entry @param {Element[]} links to its transitions @param {Context} context */
function entryParts(entry, links, context) {
  const { verdicts = [], calls = [], checks = [], remarks = [] } = entry;
  const about = (/** @type {number} */ index) => verdicts.filter((v) => (v.index ?? 0) === index);
  const empty = entry.kind === "reply" && !entry.text?.trim() && calls.length === 0;
  const ending = entry.reason !== "completed" && entry.reason;
  return [
    h(
      "div",
      { class: "top" },
      h("h3", {}, entryTitle(entry)),
      entry.phase && h("span", { class: "phase", title: "phase" }, isolated(entry.phase)),
      entry.stop && tag(entry.stop.replace("_", " ")),
      !!entry.tokens && h("small", {}, count(entry.tokens, "token")),
      h("span", { class: "edges" }, links),
    ),
    entry.text && folded(entry.text.trim(), "prose", 6),
    entry.attachments?.map(attachmentView),
    empty && h("p", { class: "muted" }, "The reply is empty."),
    calls.map((call, i) => callView(call, about(i + 1), context)),
    checks.map(({ name, passed, output = "" }) =>
      h(
        "div",
        { class: "call" },
        h("p", {}, h("code", {}, name), tag(passed ? "✓ check passed" : "✕ check failed")),
        folded(output, "code", 3),
      ),
    ),
    about(0).map((v) => verdictView(v, context.shadow)),
    entry.asides?.map(({ title, text, attachments }) =>
      h("div", { class: "aside" }, h("b", {}, title), folded(text, "prose", 6), attachments?.map(attachmentView)),
    ),
    remarks.map((remark) => h("p", { class: "muted" }, remark)),
    ending && h("p", { class: "stopped" }, badge("halt", `ERRS ${ending}`), isolated(entry.cause)),
  ];
}

/** @param {HTMLElement} element @param {Entry} entry @param {Context} context @param {() => Element[]} links */
export function drawEntry(element, entry, context, links) {
  const { row, shadow, last } = context;
  const standing = last && entry.calls?.some((call) => call.result === undefined) && [row.run.running, isPaused(row)];
  element.dataset.kind = entry.kind;
  refill(element, JSON.stringify([entry, shadow, standing || false]), () => entryParts(entry, links(), context));
  for (const line of element.querySelectorAll("p")) if (line.dataset.id) drawSubAgent(line, row);
  return element;
}
