package guards

import (
	"time"

	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/llm"
)

// View is all that a guard knows of a run. Its size is bounded, however long the
// run. A guard gets a copy, so whatever it assigns to it has no effect.
type View struct {
	Prompt string            `json:"prompt,omitempty"` // the latest user turn
	Meta   map[string]string `json:"meta,omitempty"`
	// State is what the guard that is being asked has last put in [Verdict.State].
	State string `json:"-"`
	// Phase is the run's phase of its [Workflow], if it has one.
	Phase string `json:"phase,omitempty"`
	// HasTools is false for an agent that can only talk.
	HasTools bool `json:"has_tools,omitempty"`
	// Tools names them. It is empty also where a recording does not say what they were.
	Tools []string `json:"tools,omitempty"`
	// Model is the model in use, from 0, of Models: the first, then its fallbacks.
	Model  int `json:"model,omitempty"`
	Models int `json:"models,omitempty"`

	Step    Step    `json:"step,omitzero"`
	Totals  Totals  `json:"totals"`
	Streaks Streaks `json:"streaks"`
	// Recent holds the last 32 calls before this step, oldest first, or those of
	// the last 16 replies (up to 1,024) if they are more. A prompt clears it, and
	// compaction drops what it stubs.
	Recent []Summary `json:"recent,omitempty"`
	// Bulk says where the long results are that compaction has yet to stub,
	// oldest first.
	Bulk []Bulk `json:"bulk,omitempty"`
	// ArgBulk says the same of long arguments.
	ArgBulk []Bulk `json:"arg_bulk,omitempty"`

	// Ledger is for the built-in guards alone, and may change with any release. In the
	// view of any other guard it is empty.
	Ledger ledger.Ledger `json:"ledger,omitzero"`
}

// Step is the current request's outcome: a reply with its calls, or an error.
// Request guards see the step that has just ended, which is empty after a prompt.
type Step struct {
	Text     string     `json:"text,omitempty"`
	Stop     llm.Stop   `json:"stop,omitempty"`
	Err      *llm.Error `json:"error,omitempty"`
	Calls    []Call     `json:"calls,omitempty"`
	Checks   []Check    `json:"checks,omitempty"`
	Verdicts []Verdict  `json:"verdicts,omitempty"` // those given in this step so far
}

// Finishing reports whether a stop guard is being asked about the finish edge,
// and not about fail.
func (s *Step) Finishing() bool {
	return s.Err == nil && len(s.Calls) == 0 && llm.Reply{Text: s.Text, Stop: s.Stop}.Final()
}

// Check is the outcome of one check on a reply.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Output string `json:"output,omitempty"`
	// Outage says that the check could not judge, for the cause in Output.
	Outage bool `json:"outage,omitempty"`
	// Edited is set by the machine once a guard has replaced the output, or it was cut.
	Edited bool `json:"edited,omitempty"`
}

// Call is one call of the current step.
type Call struct {
	Index int    `json:"index"` // from 1
	Name  string `json:"name"`
	Args  string `json:"args"`
	// Digest is equal for calls of one tool whose arguments are equal as JSON
	// values, the tool's ignored arguments aside.
	Digest uint64 `json:"digest"`
	// SameCall and SameTool count the calls in a row, this one included, that
	// have its digest and its name. Both are 0 for a polling tool.
	SameCall int `json:"same_call,omitempty"`
	SameTool int `json:"same_tool,omitempty"`
	// What the tool's spec and the policy say of it.
	ReadOnly bool `json:"read_only,omitempty"`
	Polling  bool `json:"polling,omitempty"`
	Approval bool `json:"approval,omitempty"`
	Rechecks bool `json:"rechecks,omitempty"`

	// Check marks no call of the model's, but the output of the failed check Name.
	Check bool `json:"check,omitempty"`

	Result llm.Result `json:"result,omitzero"`
	// Missing marks a result that only stands in for one that never came. Result
	// guards are not asked about it.
	Missing bool `json:"missing,omitempty"`
}

// Totals counts over the whole run, the current step included.
type Totals struct {
	Steps   int       `json:"steps"` // replies, and so the current step's number
	Calls   int       `json:"calls"`
	Nudges  int       `json:"nudges"`
	Notices int       `json:"notices"`
	Usage   llm.Usage `json:"usage"` // sub-agents included
	// Elapsed leaves out waits for people, and time when no process had the run.
	Elapsed time.Duration `json:"elapsed_ns"`
	// Context is the size in tokens of the latest request and its reply, or 0
	// if the history has been compacted since.
	Context int `json:"context,omitempty"`

	// These start again at each prompt.
	PromptSteps  int `json:"prompt_steps"`
	PromptNudges int `json:"prompt_nudges"`
}

// Streaks counts what has happened in a row. A prompt clears them all.
type Streaks struct {
	Nudges   int `json:"nudges,omitempty"`   // nudges since a call succeeded that was no repeat
	Failures int `json:"failures,omitempty"` // requests that got no reply
	Retries  int `json:"retries,omitempty"`  // of those, the ones retried after a delay on this model
	Pauses   int `json:"pauses,omitempty"`   // paused replies
	// Progress includes the current step once its results are in.
	Progress Progress `json:"progress,omitzero"`
}

// Progress counts replies in a row that taught the model nothing. Replies
// without calls are skipped, and a call to a polling tool clears it.
type Progress struct {
	// Stale replies only repeat recent calls and get the same results.
	Stale int `json:"stale,omitempty"`
	// Before is the stale streak that came before this one, if a single fresh
	// reply is all that parts them.
	Before int `json:"before,omitempty"`
	// Alike replies repeat recent calls, or nearly, and get nothing new. Calls that
	// fail in between neither count nor end the streak.
	Alike int `json:"alike,omitempty"`
	// Failing replies get the same error from one tool, whatever the arguments.
	Failing int `json:"failing,omitempty"`
	// Solo replies hold nothing but one and the same call.
	Solo int `json:"solo,omitempty"`
}

// Summary is what is remembered of a finished call.
type Summary struct {
	Step   int    `json:"step"`
	Name   string `json:"name"`
	Digest uint64 `json:"digest"` // as in [Call]
	// Result is a digest of the result as the tool gave it, and Shape of the
	// same without the words that hold a digit: counts, times and ids.
	Result  uint64 `json:"result"`
	Shape   uint64 `json:"shape"`
	IsError bool   `json:"is_error,omitempty"`
	// Traces are for the loop guard alone, like [View.Ledger].
	Traces ledger.Traces `json:"traces,omitzero"`
	// Verdicts are those given on the call, without their Text and Cause.
	Verdicts []Verdict `json:"verdicts,omitempty"`
}

// Bulk is the size of the long results of the steps up to Step and after the
// entry before. Results that came with a run's starting history are step 0's.
type Bulk struct {
	Step  int `json:"step"`
	Bytes int `json:"bytes"`
}
