package track

import (
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	facts "github.com/agentfsm/agentfsm/internal/base/history"
)

// For the rules' conditions, a run and its sub-agents have one history. Each member reads
// the others before a reply is judged. A sub-agent then adds a [claim] to the top run's journal
// before it writes to its own. That fails if the top run has been written to since it was read,
// so no two members pass a cap together, whichever proxies serve them.

// claim makes a sub-agent known to its family, and tells of the calls that it is about to release.
type claim struct {
	Run string `json:"run"`
	// The calls are in doubt until the run's own journal has reached this step.
	Step  int          `json:"step,omitempty"`
	Calls []facts.Call `json:"calls,omitempty"`
}

// withClaim returns the claims with one in the place of its run's last. Two requests of a
// run can make one each, and until either is written nobody knows which of them holds.
func withClaim(claims []claim, c claim) []claim {
	i := slices.IndexFunc(claims, func(old claim) bool { return old.Run == c.Run })
	if i < 0 {
		return append(slices.Clip(claims), c)
	}
	if claims[i].Step >= c.Step {
		c = claim{c.Run, claims[i].Step, slices.Concat(claims[i].Calls, c.Calls)}
	}
	return slices.Replace(slices.Clone(claims), i, i+1, c)
}

// maxDepth bounds the runs above a sub-agent, since clients name them and could make a ring.
const maxDepth = 8

// above returns the ids of the runs above the cursor's, and the top one, which may be nil.
func (c *Cursor) above() (ids []string, top *match) {
	for m := c.load(c.state.Parent); m != nil && m.state.Owner == c.state.Owner && len(ids) < maxDepth; m = c.load(m.state.Parent) {
		ids = append(ids, m.run.id)
		top = m
	}
	return ids, top
}

// hear records what the family has done, and returns its calls that are in doubt. top is the
// run at its head as it was read, or nil if that is the cursor's own.
func (c *Cursor) hear() (open []facts.Call, top *match) {
	ids, top := c.above()
	own := c.state.Machine()
	if own.History().IsIdle() {
		return nil, top
	}
	members := c.state.claims
	if top != nil {
		members = top.state.claims
	}
	for _, id := range ids {
		members = withClaim(members, claim{Run: id})
	}
	for _, member := range members {
		if member.Run == c.run.id {
			continue
		}
		m := c.loadKeeping(member.Run, own.History().Needs())
		if m == nil || m.state.steps() < member.Step {
			open = append(open, member.Calls...)
		}
		if m == nil {
			continue
		}
		if news := own.NewsFrom(m.state.Machine()); news != nil {
			c.record(fsm.Event{Kind: fsm.EventNote, Shared: news})
		}
		open = append(open, m.state.openCalls()...)
	}
	for i := range open {
		open[i].Step = own.Totals().Steps + 1
	}
	return open, top
}

// loadKeeping is [Cursor.load] for a run whose history has to keep what some conditions ask
// about. One that has had no request since those were added goes through its records again.
func (c *Cursor) loadKeeping(id string, needs facts.Needs) *match {
	if m := c.load(id); m == nil || m.state.Machine().History().Keeps(needs) {
		return m
	}
	c.amend(id, func(other *Cursor) {
		config := *other.state.config
		config.Policy = c.tracker.Base.Policy
		other.record(fsm.Event{Kind: fsm.EventConfigure, Config: &config, Shared: &facts.News{Needs: needs}})
	})
	return c.load(id)
}

// withoutHearsay takes out of records what was heard of the family, which may be too little
// for a new condition. It is heard anew before the next reply.
func withoutHearsay(records []fsm.Record) []fsm.Record {
	for i, rec := range records {
		if rec.Shared != nil && rec.Shared.Calls == nil {
			records[i].Shared = nil
		}
	}
	return records
}

// openCalls returns the calls that the client is running, or will run once they are approved.
func (s *state) openCalls() (open []facts.Call) {
	calls := s.Cleared()
	if waiting := s.Waiting(); len(waiting) > 0 && waiting[0].Index > 0 {
		calls = slices.DeleteFunc(slices.Clone(s.Calls()), func(call follow.Call) bool { return call.Withheld })
	}
	for _, call := range calls {
		open = append(open, facts.Call{Tool: call.Name, Args: call.Args, InDoubt: true})
	}
	return open
}

// claim makes the claim for the reply that has been judged, if it needs one. It reports
// whether it could not because the top run has moved on.
func (c *Cursor) claim(top *match) (moved bool) {
	own := claim{Run: c.run.id, Step: c.state.steps()}
	if !c.state.Machine().History().IsIdle() {
		own.Calls = c.state.openCalls()
	}
	if top == nil || own.Calls == nil && slices.ContainsFunc(top.state.claims, func(old claim) bool { return old.Run == own.Run }) {
		return false
	}
	return c.amendAt(top, func(top *Cursor) { top.note(claimNote, encode(own)) })
}

// passHaltOn tells the run above if a rule has just halted this one, so that it halts too.
func (c *Cursor) passHaltOn() {
	for _, rec := range c.pending {
		for _, v := range rec.Verdicts {
			if v.Escalates && !v.Ignored && !c.state.Guessed {
				c.amend(c.state.Parent, func(parent *Cursor) { parent.note(haltNote, "a sub-agent was halted: "+rec.Cause) })
				return
			}
		}
	}
}
