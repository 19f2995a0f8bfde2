package guards

import (
	"time"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// Action is what a guard wants done. The zero value allows.
type Action string

// The actions. Each hook's interface says which it takes.
const (
	Allow   Action = ""
	Nudge   Action = "nudge"   // send Text as a user turn, and go on
	Retry   Action = "retry"   // ask the model again after Delay
	Notice  Action = "notice"  // add Text after the call's result
	Rewrite Action = "rewrite" // run the call with Args in place of its own
	Ask     Action = "ask"     // hold the call until someone approves it
	Deny    Action = "deny"    // do not run the call; Text is its error result
	Supply  Action = "supply"  // do not run the call; Text is its result
	Replace Action = "replace" // show the model Text in place of the result's
	Compact Action = "compact" // stub the long results of the steps before Keep
	Adjust  Action = "adjust"  // make the next request with Settings
	Enter   Action = "enter"   // enter Phase, and send Text as a user turn; for the workflow alone
	Halt    Action = "halt"    // end the run in ERRS
	// Remember is how the machine records a verdict that only sets State.
	Remember Action = "remember"

	// Only built-in guards can ask for these.
	Restart Action = "restart" // set the prompt's turns aside, send Text, and go on
	Finish  Action = "finish"  // end the run in DONE, on the answer that it already has
	Recheck Action = "recheck" // run the call only if its tool finds the change missing
)

// Verdict is a guard's answer. The zero value allows, and is not recorded.
type Verdict struct {
	Action Action `json:"action"`
	Text   string `json:"text,omitempty"`  // what the model is told
	Cause  string `json:"cause,omitempty"` // why, for people
	Level  int    `json:"level,omitempty"` // how stern a notice is, from 1

	// Rule and When are the name and the condition of the rule that matched. Values are those that
	// decided that condition, or a branch's. They are a pointer so that verdicts can be compared with ==.
	Rule   string             `json:"rule,omitempty"`
	When   string             `json:"when,omitempty"`
	Values *[]condition.Value `json:"values,omitempty"`

	// For Nudge and Halt: why a stop guard objects. It is always "rejected" for a user's guard.
	Grounds builtin.Grounds `json:"grounds,omitempty"`
	// For Nudge and Restart: the next reply must make a call, where the API allows it.
	RequireCall bool `json:"require_call,omitempty"`
	// For Restart: the least temperature at which the model is asked until the next prompt.
	Temperature float64 `json:"temperature,omitempty"`
	// For Rewrite: the new arguments, a JSON object. They are validated again, and
	// are what later guards, the approver and the tool see.
	Args string `json:"args,omitempty"`
	// State, unless it is empty, becomes the guard's [View.State] for the rest of the
	// run, across prompts and resumes. It goes with any action, and has at most 4 kB.
	State string `json:"state,omitempty"`
	// For Enter, and for an Ask that waits to enter: the phase.
	Phase string `json:"phase,omitempty"`
	// For Retry: how long to wait, and whether to move on to the next model.
	Delay    time.Duration `json:"delay_ns,omitempty"`
	Fallback bool          `json:"fallback,omitempty"`
	// For Compact and Retry: the first step whose results stay whole.
	Keep    int                `json:"keep,omitempty"`
	Shorten builtin.Shortening `json:"shorten,omitempty"`
	// For Adjust: what is laid over the run's settings. Of two guards, the later wins.
	Settings *llm.Settings `json:"settings,omitempty"`
	// For Halt. It is always [states.Guard] for a user's guard.
	Reason states.Reason `json:"reason,omitempty"`
	// For Halt: a sub-agent's halt ends the runs above it too.
	Escalates bool `json:"escalates,omitempty"`
}

// Ruling is a verdict as a record holds it, with who gave it and where.
type Ruling struct {
	Guard string           `json:"guard"`
	Hook  transitions.Hook `json:"hook"`
	Index int              `json:"index,omitempty"` // the call's place in its reply, from 1
	Verdict
	// Ignored marks a verdict that the run reports but cannot obey.
	Ignored bool `json:"ignored,omitempty"`
}
