package guards

import "github.com/agentfsm/agentfsm/internal/base/text"

// approval holds calls to the tools that need it. It is asked last, so that
// nobody is troubled with a call that would not run anyway.
type approval struct{ rules rules }

func (approval) Name() string { return "approval" }

func (g approval) OnCall(_ *View, c *Call) Verdict {
	if !c.Approval || g.rules.waives(c) {
		return Verdict{}
	}
	return Verdict{Action: Ask, Cause: text.Name(c.Name) + " needs approval"}
}
