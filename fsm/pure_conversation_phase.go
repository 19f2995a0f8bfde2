package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// setWorkflow forgets the phases that a new workflow does not have, as the machine does.
func (c *Conversation) setWorkflow(w guards.Workflow) {
	c.workflow = w
	if _, known := w.Phases[c.phase]; !known {
		c.phase = ""
	}
	if _, known := w.Phases[c.entering]; !known {
		c.entering = ""
	}
}

// changePhase adds the turn with which a phase begins, unless that must wait.
func (c *Conversation) changePhase(v guards.Verdict, step int) {
	if v.Action == guards.Ask {
		c.entering = v.Phase
		return
	}
	c.entering = ""
	shown := c.shownTools()
	c.phase = v.Phase
	if !sameJSON(shown, c.shownTools()) {
		c.markStale()
	}
	c.phaseTurn = llm.Message{Role: llm.User, Text: v.Text, Automatic: true}
	c.add(c.phaseTurn, step)
}

// shownTools returns the tools that the phase does not hide.
func (c *Conversation) shownTools() []llm.ToolSpec {
	if c.phase == "" {
		return c.tools
	}
	return slices.DeleteFunc(slices.Clone(c.tools), func(t llm.ToolSpec) bool { return c.workflow.Hides(c.phase, t.Name) })
}

// phaseStart returns the place of the turn with which the present phase began, or -1.
func (c *Conversation) phaseStart() int {
	if c.phase == "" {
		return -1
	}
	i := len(c.messages) - 1
	for i >= 0 && (!c.messages[i].Automatic || c.messages[i].Text != c.phaseTurn.Text) {
		i--
	}
	return i
}
