package replay

import (
	"encoding/json"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/states"
)

// Report is what the guards made of one run. As JSON it is a line of
// "agentfsm replay --json".
type Report struct {
	Source string `json:"source"`
	Index  int    `json:"index"`
	Format string `json:"format"`
	// State is where the recording stops, whatever the findings.
	State states.State `json:"state"`
	// Reason is why the run ended. Only a journal records that.
	Reason states.Reason `json:"reason,omitempty"`
	Steps  int           `json:"steps"`
	Calls  int           `json:"calls"`
	Tokens int           `json:"tokens,omitempty"` // 0 if none are recorded
	// Cost is 0 unless there are tokens, and the policy has prices for the model.
	Cost float64 `json:"cost,omitempty"`
	// These are what halting would have saved: all that follows a halt until the
	// user's next prompt, which lifts it. Tokens and cost need each reply's tokens.
	CallsAfterHalt  int     `json:"calls_after_halt,omitempty"`
	TokensAfterHalt int     `json:"tokens_after_halt,omitempty"`
	CostAfterHalt   float64 `json:"cost_after_halt,omitempty"`
	// Tools has, by each tool's name, its Calls, and how many are Errors or Unanswered.
	Tools map[string]finding.ToolUse `json:"tools"`
	// Findings are in the order of the run, and hold its first halt only.
	Findings []Finding                  `json:"findings"`
	Warnings []string                   `json:"warnings"`
	Meta     map[string]json.RawMessage `json:"meta"`
}

// Finding is a verdict that nudges, gives a notice, denies a call or halts, or
// any verdict of a rule or of a user's own guard.
type Finding struct {
	Guard  string        `json:"guard"`
	Rule   string        `json:"rule,omitempty"` // the name of the rule that spoke, if it has one
	Action guards.Action `json:"action"`
	Level  int           `json:"level,omitempty"` // how stern a notice is, from 1
	// Step and Call count from 1 in the run. Call and Tool are only set if the
	// verdict is about a call.
	Step  int    `json:"step"`
	Call  int    `json:"call,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Text is what the model was told, or would have been.
	Text string `json:"text,omitempty"`
	// Values are those that decided a rule's condition, each with the calls that it came from.
	Values *[]condition.Value `json:"values,omitempty"`
}
