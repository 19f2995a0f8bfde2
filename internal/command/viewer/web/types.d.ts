// What the Go side sends, and what the page keeps in its URL.

interface Boot {
  served: boolean;
  /** Whether it follows a folder, in which more runs may appear. */
  growing: boolean;
  first: Update;
  /** What --config and --set gave. */
  set: Settings;
  schemas: Record<string, Schema>;
}

/** What the page shows, and the revisions of its list and its open run, or 0. */
interface Question {
  policy: string;
  run: string;
  listed: number;
  opened: number;
}

/** Each part is left out if the page has it already. */
interface Update {
  revision: number;
  overview?: Overview;
  timeline?: Timeline;
}

interface Overview {
  keys: string[];
  /** Those that have changed. */
  runs: Summary[];
  setups: Record<string, Setup>;
  diagram: string;
  flow: string;
  /** Those of the flow. Their runs are given by their places among the keys. */
  edges: FlowEdge[];
  problems?: string[];
  repairs?: string[];
}

interface FlowEdge {
  name: string;
  runs: number[];
}

interface Setup {
  policy: Settings;
  diagram: string;
}

/** All that the page shows, under one policy. */
interface Shown {
  /** The form's changes, as JSON, or "". */
  policy: string;
  revision: number;
  rows: Row[];
  setups: Record<string, Setup>;
  diagram: string;
  flow: string;
  edges: FlowEdge[];
  problems: string[];
  repairs: string[];
  opened?: { key: string; timeline: Timeline };
}

interface Summary {
  key: string;
  /** A journal's run id, and that of the run which handed work to it. */
  id?: string;
  parent?: string;
  started?: string;
  running?: boolean;
  /** Whether it waits for approval itself, of a call or of a phase. */
  waits?: boolean;
  phase?: string;
  /** Each on one line. */
  prompts?: string[];
  source: string;
  index: number;
  format: string;
  state: string;
  reason?: string;
  /** Why the run ended in ERRS. */
  cause?: string;
  steps: number;
  calls: number;
  tokens?: number;
  calls_after_halt?: number;
  findings: Finding[];
  /** Denied calls that are no findings. */
  denials?: Finding[];
  /** The findings without the form's changes, if there are any. */
  before?: Finding[];
  severity: [number, number, number];
  /** The keys of the limits that cannot act on it. */
  idle?: string[];
  warnings: string[];
  meta: Record<string, string>;
  setup: string;
}

interface Finding {
  guard: string;
  rule?: string;
  action: string;
  level?: number;
  step: number;
  call?: number;
  cause?: string;
}

interface Timeline {
  shadow?: boolean;
  system?: string;
  entries: Entry[];
}

interface Entry {
  kind: "prompt" | "reply" | "error";
  step: number;
  /** In which it began. */
  phase?: string;
  text?: string;
  attachments?: Attachment[];
  stop?: string;
  tokens?: number;
  calls?: Call[];
  checks?: { name: string; passed: boolean; output?: string }[];
  edges: Transition[];
  verdicts?: Verdict[];
  /** Texts that came after its own: a user's message, a summary, or a reply that broke off. */
  asides?: { title: string; text: string; attachments?: Attachment[] }[];
  remarks?: string[];
  reason?: string;
  cause?: string;
}

interface Call {
  name: string;
  args?: Argument[];
  result?: string;
  attachments?: Attachment[];
  is_error?: boolean;
  approved?: boolean;
  /** Who approved or denied it, and the arguments that they gave it. */
  by?: string;
  edited?: Argument[];
  sub_agent?: string;
  streak: number;
  same_as?: number;
  same_result?: boolean;
}

interface Attachment {
  label: string;
  /** A data URL. */
  image?: string;
}

interface Argument {
  name: string;
  value: string;
}

interface Transition {
  edge: string;
  from: string;
  to: string;
}

interface Verdict {
  guard: string;
  action: string;
  index?: number;
  level?: number;
  phase?: string;
  text?: string;
  cause?: string;
  /** A rule's condition, and the values that decided it or a branch's. */
  when?: string;
  values?: { expr: string; value: string; calls?: { step: number; index: number }[] }[];
  /** Those that a rewrite gives the call. */
  args?: Argument[];
  delay_ns?: number;
  ignored?: boolean;
  edge: number;
  /** Its place, from 1, among the run's findings and then its denials. */
  mark?: number;
}

/** A transition's place in a run: it is the at-th of its step, from 0. */
interface Move {
  entry: Entry;
  transition: Transition;
  at: number;
  verdicts: Verdict[];
}

/** A run among the others, and how a change of policy altered its findings. */
interface Row {
  /** Its place in the input. */
  place: number;
  run: Summary;
  /** What people call it. */
  title: string;
  parent?: Row;
  children: Row[];
  added: Finding[];
  gone: Finding[];
}

type Setting = string | number | boolean | string[] | Settings;

interface Settings {
  [key: string]: Setting | undefined;
}

interface Schema {
  type?: string;
  title?: string;
  description?: string;
  enum?: string[];
  minimum?: number;
  /** Only a duration has this. */
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  /** The values that its siblings must have for a key to apply. */
  condition?: Record<string, boolean>;
}

/** A value of the form that cannot be used. */
interface Fault {
  path: string[];
  want: "integer" | "number" | "duration" | "pattern" | "choice" | "above" | "settings";
  least?: number;
}

/** What an entry needs to know of its run. */
interface Context {
  shadow: boolean;
  row: Row;
  /** Whether the entry is the run's last so far. */
  last: boolean;
}

/** What the reader sees of a run, beyond its route. */
interface Place {
  /** The first entry in view, and how far below the window's top it stands. */
  entry: number;
  top: number;
  /** The toggles of the texts that are unfolded, and the element with the focus. */
  folds: string[];
  focus: string;
}

type RouteKey = "run" | "step" | "at" | "policy" | "q" | "state" | "finding" | "edge" | "sort" | "column";

type Route = Partial<Record<RouteKey, string>>;
