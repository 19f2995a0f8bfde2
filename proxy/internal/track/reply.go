package track

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	facts "github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Outcome is what the guards made of a reply. It is empty while something waits for approval.
type Outcome struct {
	// Cleared holds the arguments of each call that the client is to run, by its index from 0.
	// Changed is set if a call is missing there, or has been rewritten.
	Cleared map[int]string
	Changed bool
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
	// top is the run at the head of the family, as it was when the reply was judged.
	top *match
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

// AnyFailed reports whether one of the checks has not passed.
func AnyFailed(checks []guards.Check) bool {
	return slices.ContainsFunc(checks, func(check guards.Check) bool { return !check.Passed })
}

// Reply has the guards judge a reply of the upstream, after all that the run has recorded by now.
func (c *Cursor) Reply(reply llm.Reply, checks []guards.Check) (Outcome, error) {
	return c.judge(reply, checks), c.report()
}

func (c *Cursor) judge(reply llm.Reply, checks []guards.Check) Outcome {
	count := c.saved.count
	moved := c.keepUp()
	if c.twin {
		if !moved && c.saysAgain(reply) && !AnyFailed(checks) {
			return asItIs(reply.Calls)
		}
		count = c.state.places[c.at.place].count
	}
	if c.twin || moved && !c.sure {
		c.twin = false
		c.fork(runid.New(), count) // The other request may be a stranger's.
	}
	// Requests that overlap can each run their calls, so under a safety rule each counts.
	j := &judgement{reply: reply, checks: checks, repeated: (!moved || !c.tracker.Strict) && c.repeats(reply)}
	j.before = c.state.clone()
	j.pending = len(c.pending)
	c.judged = j
	if j.repeated {
		j.outcome = asItIs(reply.Calls)
		return j.outcome
	}
	c.goOn()
	if c.Halt() != nil || c.Waits() {
		c.dismiss("another request of the run came between.")
		c.goOn()
	}
	c.owed() // That is about a reply which the client never got.
	ev := fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks}
	var open []facts.Call
	if open, j.top = c.hear(); len(open) > 0 && len(reply.Calls) > 0 {
		ev.Shared = &facts.News{Open: open}
	}
	c.record(ev)
	j.outcome = c.outcome(reply.Calls)
	return j.outcome
}

// asItIs is the outcome of a reply that the run has let pass before. Its arguments must not come
// from the journal, where secrets are masked.
func asItIs(calls []llm.Call) Outcome {
	o := Outcome{Cleared: map[int]string{}}
	for i, call := range calls {
		o.Cleared[i] = call.Args
	}
	return o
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
		return Outcome{}
	}
	o := Outcome{Cleared: map[int]string{}, Changed: len(c.state.Cleared()) != len(calls)}
	for _, call := range c.state.Cleared() {
		o.Cleared[call.Index-1] = call.Args
		o.Changed = o.Changed || call.Args != calls[call.Index-1].Args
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
