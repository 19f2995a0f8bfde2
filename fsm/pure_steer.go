package fsm

import (
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// A message that steers a run is recorded when it comes, which may be in the middle
// of a request or a call. So its own record changes nothing that is pending. The
// message stays unread until an edge leaves no call open, and joins the history there.

// onSteer counts a message as part of the task. Unlike a prompt it resets no count.
func (mv *move) onSteer(ev *Event) {
	mv.Unread = true
	mv.PromptBulk += attachmentBulk(ev.Attachments)
	mv.View.Prompt = text.Clip(mv.View.Prompt+"\n\n"+ev.Text, text.MaxResult)
	mv.fold(moment.Moment{Kind: moment.Steer, Text: ev.Text})
	if mv.State == states.Done {
		// The message has crossed the answer on its way here.
		mv.take(transitions.Prompt)
	}
}

// finish ends the run on its answer, unless the model has yet to read a message.
func (mv *move) finish() {
	if mv.Unread {
		mv.take(transitions.Prompt)
		return
	}
	mv.end(states.Completed, "")
	mv.take(transitions.Finish)
}

// markRead goes with the edge at which the conversation takes in the unread messages.
func (mv *move) markRead() {
	if mv.Unread {
		mv.Unread = false
		mv.fold(moment.Moment{Kind: moment.Steer})
	}
}

// addUnread adds the unread messages to the history, unless a call is open.
func (c *Conversation) addUnread(step int) {
	if c.results != nil || len(c.unread) == 0 {
		return
	}
	if c.messages[len(c.messages)-1].Role == llm.Assistant {
		c.answer.hold() // What the model has just said is not undone by the next call.
	}
	for _, msg := range c.unread {
		c.add(msg, step)
	}
	c.unread = nil
}

// breakOff keeps the text that had streamed when a request was cancelled. The user
// has read it, and their next prompt may well be about it.
func (c *Conversation) breakOff(ev *Event) {
	if ev.Text != "" && c.results == nil {
		c.add(llm.Message{Role: llm.Assistant, Text: ev.Text}, ev.Step)
		c.answer.replies = append(c.answer.replies, ev.Text)
		c.answer.brokenOff = true
	}
}
