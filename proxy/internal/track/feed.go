package track

import (
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	facts "github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// catchUp feeds the run the turns that are new to it.
func (c *Cursor) catchUp() {
	h := c.history
	if c.state.held != nil {
		c.dismiss("the client went on without waiting for approval.")
	}
	next, answered := c.firstNewTurn()
	for i := next; i < len(h.turns); i++ {
		turn := h.turns[i]
		if c.Halt() != nil && turn.Kind != dialect.Prompt {
			// Until a prompt follows, every request brings this turn again.
			if slices.ContainsFunc(h.turns[i:], func(t dialect.Turn) bool { return t.Kind == dialect.Prompt }) {
				c.noteUncleared(h.turns[i:])
			}
			continue // such as the halt's own message
		}
		n := note{Mark: h.marks[i], Anchor: h.anchor(i)}
		switch turn.Kind {
		case dialect.Prompt:
			n.Patch = c.takePrompt(turn)
			n.Shape = h.shapeOf(i)
		case dialect.Results:
			n.Patch = c.takeResults(turn.Results, answered)
		case dialect.Reply:
			c.takeUnseenReply(turn)
			c.noteUncleared(h.turns[i:])
			n.IDs = turn.IDs
		}
		c.endTurn(n)
		answered = &place{}
	}
}

// firstNewTurn returns the turn from which the run has to be fed, and the place before it.
func (c *Cursor) firstNewTurn() (next int, before *place) {
	h, s, at := c.history, c.state, c.at
	if s.awaitsSummary() && !h.goesOnFrom(s) {
		return c.goOnFromSummary(), &place{}
	}
	if at.place < 0 {
		return 0, &place{}
	}
	next, before = at.turn+1, s.places[at.place]
	if at.turn >= 0 && h.turns[at.turn].Kind == dialect.Results && s.awaitsResults(before) {
		return at.turn, before // the client has cut the reply itself off
	}
	later := s.places[at.place+1:]
	isRetry := next == len(h.turns) && !slices.ContainsFunc(later, func(p *place) bool { return !p.delivered() })
	if len(later) == 0 || isRetry || s.awaitsResults(before) {
		return next, before
	}
	// The client has taken turns back. What it now sends as its last prompt, or as a reply
	// with new results, happens a second time.
	c.record(fsm.Event{Kind: fsm.EventForget})
	if at.turn >= 0 && (len(h.turns[at.turn].Calls) > 0 || next == len(h.turns) && h.turns[at.turn].Kind == dialect.Prompt) {
		next--
	}
	return next, &place{}
}

func (s *state) awaitsSummary() bool {
	return s.latest().Compaction == askedAtWork || s.latest().Compaction == askedAtRest
}

// goesOnFrom reports whether h still holds all that the run's client wanted summarised.
func (h *history) goesOnFrom(s *state) bool { return slices.Contains(h.marks, s.latest().Mark) }

// goOnFromSummary ties the run to the history that a client has made of a summary,
// and returns the first of its turns that is new. A summary is no prompt: it lifts
// no halt and renews no budget.
func (c *Cursor) goOnFromSummary() (next int) {
	h := c.history
	next = len(h.turns)
	if c.state.latest().Compaction == askedAtRest && next > 1 && h.turns[next-1].Kind == dialect.Prompt {
		next--
	}
	c.record(fsm.Event{Kind: fsm.EventForget})
	c.endTurn(note{Mark: h.markBefore(next), Compaction: wentOnAfresh})
	return next
}

// getReady makes the run wait for a reply, as the client does. A retry leaves the calls of
// the reply that it has lost open, since it may well get the same again. Before a summary
// the run forgets what that replaces.
func (c *Cursor) getReady(purpose Purpose) {
	atRest := c.history.lastReply == len(c.history.turns)-1
	if purpose == Compaction {
		n := note{Mark: c.history.end(), Compaction: askedAtWork}
		if atRest {
			n.Compaction = askedAtRest
		}
		c.record(fsm.Event{Kind: fsm.EventForget})
		c.endTurn(n)
	} else if atRest || !c.state.awaitsResults(c.state.latest()) {
		c.goOn()
	}
}

func (c *Cursor) goOn() {
	if c.Halt() == nil {
		c.configure(false)
		c.record(fsm.Event{Kind: fsm.EventPrompt})
	}
}

func (c *Cursor) takePrompt(turn dialect.Turn) dialect.Patch {
	c.configure(false)
	c.record(fsm.Event{Kind: fsm.EventPrompt, Text: turn.Text})
	_, automatic := c.owed()
	return dialect.Patch{After: automatic}
}

const tooLate = "it was made before anyone could be asked."

// takeUnseenReply takes a reply that did not come through the proxy. It is too late to act on it.
func (c *Cursor) takeUnseenReply(turn dialect.Turn) {
	if len(turn.Calls) == 0 && (turn.Referred || c.tracker.Base.Policy.Workflow.Start != "") {
		return // An answer that was never checked must not end a phase.
	}
	c.configure(len(turn.Calls) == 0)
	c.record(fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Text: turn.Text, Calls: turn.Calls}})
	if len(turn.Calls) > 0 {
		c.deny(tooLate)
	}
}

// noteUncleared tells conditions of the calls in the first of some turns that the guards
// have not cleared. The client has made them all the same.
func (c *Cursor) noteUncleared(turns []dialect.Turn) {
	var sent []dialect.Result
	if len(turns) > 1 {
		sent = turns[1].Results
	}
	pairs := dialect.Pair(turns[0].Calls, sent, func(int) bool { return false })
	var made []facts.Call
	for i, call := range turns[0].Calls {
		var result llm.Result
		p, answered := pairs[i]
		if answered {
			result = sent[p].Unwrapped()
		}
		cleared := slices.ContainsFunc(c.state.Cleared(), func(other follow.Call) bool { return other.Index == i+1 })
		if !cleared && !result.IsError {
			made = append(made, facts.Call{Tool: call.Name, Args: call.Args, Result: result.Text, Step: c.state.steps(), Index: i + 1, InDoubt: !answered})
		}
	}
	if len(made) > 0 {
		c.record(fsm.Event{Kind: fsm.EventNote, Shared: &facts.News{Calls: made}})
	}
}

// owed returns what the model has yet to be shown: the results, once they are all in,
// and any automatic user turns.
func (c *Cursor) owed() (results []llm.Result, automatic []string) {
	for _, message := range c.state.Owed() {
		if message.Role == llm.Tool {
			results = message.Results
		} else {
			automatic = append(automatic, message.Text)
		}
	}
	return results, automatic
}

// takeResults closes the open calls of the reply at a place, if there are any. It
// returns what the guards made of the results.
func (c *Cursor) takeResults(sent []dialect.Result, reply *place) (patch dialect.Patch) {
	if len(c.state.Cleared()) == 0 {
		return patch
	}
	c.configure(false)
	c.deny(tooLate)
	var calls []llm.Call
	for i, call := range c.state.Calls() {
		if i < len(reply.Calls) {
			call.ID = reply.Calls[i]
		}
		calls = append(calls, call.Call)
	}
	pairs := dialect.Pair(calls, sent, func(i int) bool { return reply.Withheld[i] != "" })
	taken := make([]*llm.Result, len(calls))
	for _, call := range c.state.Cleared() {
		result := llm.Result{}
		p, found := pairs[call.Index-1]
		if found {
			result = sent[p].Unwrapped()
			taken[call.Index-1] = &result
		}
		c.record(fsm.Event{Kind: fsm.EventResult, Index: call.Index, Result: &result, Missing: !found, Halt: c.state.haltBelow})
	}
	var results []llm.Result
	results, patch.After = c.owed()
	for i, result := range results {
		if raw, ok := reply.Withheld[i]; ok {
			before := i - len(patch.Insertions)
			patch.Insertions = append(patch.Insertions, dialect.Insertion{Before: before, Result: c.history.API.Reworded(raw, result.Content())})
		} else if taken[i] != nil && *taken[i] != result {
			amendment := dialect.Amendment{ID: sent[pairs[i]].ID, Nth: sent[pairs[i]].Nth, Notice: result.Notice}
			if result.Text != taken[i].Text {
				amendment.Text = &result.Text
			}
			patch.Amendments = append(patch.Amendments, amendment)
		}
	}
	return patch
}
