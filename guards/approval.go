package guards

import (
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// approval holds calls to the tools that need it. It is asked last, so that
// nobody is troubled with a call that would not run anyway.
type approval struct{ rules rules }

func (approval) Name() string { return "approval" }

// Needs has the machine show this guard the history, as it does the rules.
func (g approval) Needs() history.Needs { return g.rules.Needs() }

func (g approval) OnCall(v *View, c *Call) Verdict {
	if !c.Approval || g.rules.onCall(v, c).is(RuleAllow) {
		return Verdict{}
	}
	return Verdict{Action: Ask, Cause: text.Name(c.Name) + " needs approval"}
}
