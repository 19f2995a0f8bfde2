package hook

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// answer is what a hook wants of its client. The zero answer changes nothing. No
// answer grants a permission: the client's own rules still hold for a call that we
// do not deny.
type answer struct {
	deny    string   // why the call must not run, for the model
	ask     string   // why the call needs approval, for the user
	context []string // notices, for the model
	nudge   string   // why the model must not stop, for the model
	halt    string   // why the turn ends, for the user
	notes   []string // for the user
}

// Output is an answer as a client reads it. Codex drops an answer that has a key
// which it does not expect, so every key is left out unless it is needed.
type Output struct {
	Continue      *bool    `json:"continue,omitempty"`
	StopReason    string   `json:"stopReason,omitempty"`
	SystemMessage string   `json:"systemMessage,omitempty"`
	Decision      string   `json:"decision,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	Specific      specific `json:"hookSpecificOutput,omitzero"`
	// Copilot CLI, which loads Claude Code's settings, reads these at the top.
	directions
}

type specific struct {
	Event string `json:"hookEventName"`
	directions
}

type directions struct {
	Permission string `json:"permissionDecision,omitempty"`
	Why        string `json:"permissionDecisionReason,omitempty"`
	Context    string `json:"additionalContext,omitempty"`
}

// spell returns the answer to an event in the client's own words.
func (c *Client) spell(ev *event, a answer) Output {
	var out Output
	denial := strings.Join(append([]string{a.deny}, a.context...), "\n\n")
	// Claude Code runs the call unless it is denied as well.
	switch {
	case a.deny != "" && c.plainDeny:
		out.Decision = "deny"
		out.Reason = denial
	case a.deny != "":
		out.Specific = specific{"PreToolUse", directions{Permission: "deny", Why: denial}}
	case a.ask != "":
		out.Specific = specific{"PreToolUse", directions{Permission: "ask", Why: a.ask}}
	case a.nudge != "":
		out.Decision = "block"
		out.Reason = a.nudge
	case len(a.context) > 0:
		out.Specific = specific{ev.Name, directions{Context: strings.Join(a.context, "\n\n")}}
	}
	if c.shared && present(scan.Of(ev.Timestamp)) {
		out.directions = out.Specific.directions
	}
	if a.halt != "" && c.halts {
		out.Continue = new(false)
		out.StopReason = a.halt
	} else if a.halt != "" {
		a.notes = append(a.notes, a.halt)
	}
	out.SystemMessage = strings.Join(a.notes, "\n")
	return out
}
