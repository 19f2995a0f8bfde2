package fsm

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/registry"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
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

// compact stubs what a verdict names of the steps before its Keep. The attachments of the
// latest prompt and of the messages that steer it stay, as they are part of the task. Like
// markStale it works on copies, because a model may have kept an earlier request.
func (c *Conversation) compact(v guards.Verdict) {
	c.markStale()
	for i := 0; i < len(c.messages) && c.steps[i] < v.Keep; i++ {
		msg := &c.messages[i]
		if i < c.task {
			msg.Text = withStubs(msg.Text, msg.Attachments)
			msg.Attachments = nil
		}
		msg.Results = slices.Clone(msg.Results)
		for j := range msg.Results {
			stubResult(&msg.Results[j])
		}
		if v.Shorten == builtin.ByArguments {
			for j, call := range msg.Calls {
				msg.Calls[j].Args = stubbedArgs(call.Args)
			}
		}
	}
}

func stubResult(r *llm.Result) {
	if len(r.Text) > longResult {
		r.Text = fmt.Sprintf("[This result of %d characters was removed to free context.]", utf8.RuneCountInString(r.Text))
	}
	r.Text = withStubs(r.Text, r.Attachments())
	r.Attached = nil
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
