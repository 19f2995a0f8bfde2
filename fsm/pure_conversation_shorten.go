package fsm

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/llm"
)

// restart sets aside the failed attempt. That is all that came after the user's latest
// turn, the latest summary or the start of the phase, whichever was last.
func (c *Conversation) restart(v guards.Verdict, step int) {
	phaseStart := c.phaseStart()
	kept := len(c.messages)
	for kept > phaseStart+1 && !isUsers(&c.messages[kept-1]) && !isSummary(&c.messages[kept-1]) {
		kept--
	}
	c.truncate(kept)
	c.answer = answer{}
	// The step is another for each restart, and the same when the run is resumed.
	c.settings.own = llm.Settings{MinTemperature: v.Temperature, Seed: new(int64(step))}
	registry.ForgetContents(c.notes)
	c.nudge(v, step)
}

func isUsers(msg *llm.Message) bool { return msg.Role == llm.User && !msg.Automatic }

// compact stubs what a verdict names of the steps before its Keep. Like markStale it
// works on copies, because a model may have kept an earlier request.
func (c *Conversation) compact(v guards.Verdict) {
	keep := v.Keep
	c.markStale()
	for i := range c.messages {
		msg := &c.messages[i]
		if c.steps[i] >= keep {
			break
		}
		msg.Results = slices.Clone(msg.Results)
		for j, r := range msg.Results {
			if len(r.Text) > longResult {
				msg.Results[j].Text = fmt.Sprintf("[This result of %d characters was removed to free context.]", utf8.RuneCountInString(r.Text))
			}
		}
	}
	c.stubAttachments(keep)
	if v.Shorten == guards.ByArguments {
		c.stubArguments(keep)
	}
}

// markStale tells the adapters that the history which the payloads were made for has changed.
func (c *Conversation) markStale() {
	c.messages = slices.Clone(c.messages)
	for i := range c.messages {
		markStale(&c.messages[i])
	}
	markStale(&c.open)
}

func markStale(msg *llm.Message) {
	stale := func(p *llm.Payload) *llm.Payload {
		if p == nil {
			return nil
		}
		marked := *p
		marked.Stale = true
		return &marked
	}
	msg.Payload = stale(msg.Payload)
	msg.Calls = slices.Clone(msg.Calls)
	for i := range msg.Calls {
		msg.Calls[i].Payload = stale(msg.Calls[i].Payload)
	}
}
