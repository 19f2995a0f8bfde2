package guards

import (
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// View is all that a guard knows of a run. Its size is bounded, however long the
// run. A guard gets a copy, so whatever it assigns to it has no effect.
type View struct {
	Prompt string            `json:"prompt,omitempty"` // the latest user turn
	Meta   map[string]string `json:"meta,omitempty"`
	// State is what the guard that is being asked has last put in [Verdict.State].
	State string `json:"-"`
	// Phase is the run's phase of its [Workflow], if it has one. Entering is the phase
	// that waits for approval.
	Phase    string `json:"phase,omitempty"`
	Entering string `json:"entering,omitempty"`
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
	// Recent holds the last 32 calls before this step, oldest first. A prompt clears it,
	// and compaction drops what it stubs.
	Recent []Summary `json:"recent,omitempty"`
	// Bulk says where the long results are that compaction has yet to stub,
	// oldest first.
	Bulk []Bulk `json:"bulk,omitempty"`
	// ArgBulk says the same of long arguments.
	ArgBulk []Bulk `json:"arg_bulk,omitempty"`
	// CanSummarise says that the host can have the oldest turns summarised now, and
	// Summarising that the next request is for a summary, or that the failed one was.
	CanSummarise bool `json:"can_summarise,omitempty"`
	Summarising  bool `json:"summarising,omitempty"`

	// History and Folder are for rules and branches, and are empty for a user's guard. They
	// are what came before the call in question, and where its paths lead.
	History history.History `json:"history,omitzero"`
	Folder  argument.Folder `json:"-"`
}

func (v *View) hasSucceeded(c *Call) bool {
	return slices.ContainsFunc(v.Recent, func(s Summary) bool { return s.Digest == c.Digest && !s.IsError })
}

// Step is the current request's outcome: a reply with its calls, or an error.
// Request guards see the step that has just ended, which is empty after a prompt.
type Step struct {
	Text     string     `json:"text,omitempty"`
	Stop     llm.Stop   `json:"stop,omitempty"`
	Err      *llm.Error `json:"error,omitempty"`
	Calls    []Call     `json:"calls,omitempty"`
	Checks   []Check    `json:"checks,omitempty"`
	Verdicts []Ruling   `json:"verdicts,omitempty"` // those given in this step so far
	// Reasoning is what the provider gave beside a reply that has no calls.
	Reasoning string `json:"reasoning,omitempty"`
}

// haltedByGuard reports whether a rule or a user's guard has halted the run in this step.
func (s *Step) haltedByGuard() bool {
	return slices.ContainsFunc(s.Verdicts, func(r Ruling) bool { return r.Reason == states.Guard && !r.Ignored })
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
	// Given is what the model or the approver gave, if a guard has rewritten the arguments.
	Given string `json:"given,omitempty"`
	// Digest is equal for calls of one tool whose arguments are equal as JSON
	// values, the tool's ignored arguments aside.
	Digest uint64 `json:"digest"`
	// SameCall and SameTool count the calls in a row, this one included, that
	// have its digest and its name. Both are 0 for a polling tool.
	SameCall int `json:"same_call,omitempty"`
	SameTool int `json:"same_tool,omitempty"`
	// What the tool's spec and the policy say of it. A sub-agent is not idempotent.
	ReadOnly   bool `json:"read_only,omitempty"`
	Idempotent bool `json:"idempotent,omitempty"`
	Polling    bool `json:"polling,omitempty"`
	Approval   bool `json:"approval,omitempty"`
	Rechecks   bool `json:"rechecks,omitempty"`

	// Check marks no call of the model's, but the output of the failed check Name.
	Check bool `json:"check,omitempty"`

	Result llm.Result `json:"result,omitzero"`
	// Started says that the tool may have run, and Ran that it gave the result. With the
	// first alone, the outcome is unknown.
	Started bool `json:"started,omitempty"`
	Ran     bool `json:"ran,omitempty"`
	// Unsure says that the result does not show whether the call had its effect.
	Unsure bool `json:"unsure,omitempty"`
	// Elapsed is the time from the event before the result to the result.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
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
	PromptPhases int `json:"prompt_phases,omitempty"` // phases entered
	PhaseSteps   int `json:"phase_steps,omitempty"`   // replies since the latest of them
}

// Streaks counts what has happened in a row. A prompt clears them all.
type Streaks struct {
	Nudges   int `json:"nudges,omitempty"`   // nudges since a call succeeded that was no repeat
	Failures int `json:"failures,omitempty"` // requests that got no reply
	Retries  int `json:"retries,omitempty"`  // of those, the ones retried after a delay on this model
	Pauses   int `json:"pauses,omitempty"`   // paused replies
}

// Summary is what is remembered of a finished call.
type Summary struct {
	Step    int    `json:"step"`
	Name    string `json:"name"`
	Digest  uint64 `json:"digest"` // as in [Call]
	Result  uint64 `json:"result"` // a digest of its text
	IsError bool   `json:"is_error,omitempty"`
}

// Bulk is the size of the long results of the steps up to Step and after the
// entry before. Results that came with a run's starting history are step 0's.
type Bulk struct {
	Step  int `json:"step"`
	Bytes int `json:"bytes"`
}
