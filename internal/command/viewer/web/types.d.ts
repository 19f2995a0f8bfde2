// What the Go side sends, and what the page keeps in its URL.

interface Boot {
  served: boolean;
  overview: Overview;
  problems?: string[];
  /** What --config and --set gave. */
  set: Settings;
  schemas: Record<string, Schema>;
}

interface Overview {
  runs: Summary[];
  setups: { policy: Settings; diagram: string }[];
  diagram: string;
  repairs?: string[];
}

interface Summary {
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
  warnings: string[];
  meta: Record<string, string>;
  setup: number;
}

interface Finding {
  guard: string;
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
  text?: string;
  stop?: string;
  tokens?: number;
  calls?: Call[];
  checks?: { name: string; passed: boolean; output: string }[];
  edges: Transition[];
  verdicts?: Verdict[];
  remarks?: string[];
  reason?: string;
  cause?: string;
}

interface Call {
  name: string;
  args?: { name: string; value: string }[];
  result?: string;
  is_error?: boolean;
  approved?: boolean;
  streak: number;
  same_as?: number;
  same_result?: boolean;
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
  text?: string;
  cause?: string;
  delay_ns?: number;
  ignored?: boolean;
  edge: number;
  finding?: number;
}

/** A transition's place in a run: it is the at-th of its step, from 0. */
interface Move {
  entry: Entry;
  transition: Transition;
  at: number;
  verdicts: Verdict[];
}

/** A run with its place in the input, and how a change of policy altered its findings. */
interface Row {
  id: number;
  run: Summary;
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
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  /** The values that its siblings must have for a key to apply. */
  condition?: Record<string, boolean>;
}

type RouteKey = "run" | "step" | "at" | "policy" | "q" | "state" | "finding" | "sort" | "column";

type Route = Partial<Record<RouteKey, string>>;
