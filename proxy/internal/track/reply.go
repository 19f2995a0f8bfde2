package track

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Outcome is what the guards made of a reply.
type Outcome struct {
	// Waits is set if a call or a phase needs approval. Nothing else is set then.
	Waits bool
	// Run says of each call whether the client is to run it.
	Run []bool
	// Args holds the arguments that guards have rewritten, by the call's index from 0.
	Args map[int]string
	// Results answers the calls if none is to run, and Automatic holds the user
	// turns that follow. With either, the model has to be asked again.
	Results   []llm.Result
	Automatic []string
	// RequireCall is set if the next reply should be made to hold a call.
	RequireCall bool
}

// judgement is a reply whose records are pending.
type judgement struct {
	reply   llm.Reply
	checks  []guards.Check
	outcome Outcome
	// repeated is set if a retry has got the calls that the run has open already.
	repeated bool
	// family is the [progressOf] the run's relatives, by which the reply was judged.
	family int
	// before and pending are the cursor's, without the reply.
	before  *state
	pending int
}

// Checks returns the commands that a final reply has to pass.
func (c *Cursor) Checks() []string {
	run := c.state.Clone()
	run.Prompt("") // it closes the calls that a retry has left open
	return run.Machine().Pending()[0].Checks
}

// Reply has the guards judge a reply of the upstream, after all that the run has
// recorded by now. If only the store fails, the outcome can be used.
func (c *Cursor) Reply(ctx context.Context, reply llm.Reply, checks []guards.Check) (Outcome, error) {
	count := c.saved.count
	moved, err := c.keepUp(ctx)
	if c.twin {
		if !moved && c.saysAgain(reply) && !slices.ContainsFunc(checks, func(check guards.Check) bool { return !check.Passed }) {
			return Outcome{Run: slices.Repeat([]bool{true}, len(reply.Calls))}, err
		}
		count = c.state.places[c.at.place].count
	}
	if c.twin || moved && !c.sure {
		c.twin = false
		err = c.fork(ctx, runid.New(), count) // the other request may be a stranger's
	}
	// Requests that overlap can each run their calls, so under a safety rule each counts.
	j := &judgement{reply: reply, checks: checks, repeated: (!moved || !c.tracker.Strict) && c.repeats(reply)}
	j.before = c.state.clone()
	j.pending = len(c.pending)
	if !j.repeated {
		c.goOn()
		if c.Halt() != nil || c.Waits() {
			c.dismiss("another request of the run came between.")
			c.goOn()
		}
		c.owed() // that is about a reply which the client never got
		family, unread := c.relatives(ctx)
		err = errors.Join(err, unread)
		j.family = progressOf(family)
		c.recordReply(fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks}, family)
	}
	j.outcome = c.outcome(reply.Calls)
	c.judged = j
	return j.outcome, cmp.Or(c.state.Fault(), err)
}

// repeats reports whether the run's last reply answered the same request with the same
// calls, and released them all without asking anyone.
func (c *Cursor) repeats(reply llm.Reply) bool {
	s := c.state
	if !s.awaitsResults(s.latest()) || s.asked || len(s.Calls()) != len(reply.Calls) || len(s.Cleared()) != len(reply.Calls) {
		return false
	}
	return c.saysAgain(reply)
}

func (c *Cursor) saysAgain(reply llm.Reply) bool {
	return c.state.latest().Whole == c.history.with(dialect.Turn{Kind: dialect.Reply, Text: reply.Text, Calls: reply.Calls}).wholeKey(0)
}

func (c *Cursor) outcome(calls []llm.Call) Outcome {
	if c.Waits() {
		return Outcome{Waits: true}
	}
	o := Outcome{Run: make([]bool, len(calls)), Args: map[int]string{}}
	for _, call := range c.state.Cleared() {
		o.Run[call.Index-1] = true
		if call.Args != calls[call.Index-1].Args {
			o.Args[call.Index-1] = call.Args
		}
	}
	o.Results, o.Automatic = c.owed()
	if c.Halt() != nil && len(o.Results) != len(calls) {
		o.Results = slices.Repeat([]llm.Result{{Text: "This call was not run: the run was halted.", IsError: true}}, len(calls))
	}
	for _, rec := range c.pending {
		for _, v := range rec.Verdicts {
			o.RequireCall = o.RequireCall || v.RequireCall && !v.Ignored
		}
	}
	return o
}
