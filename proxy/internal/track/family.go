package track

import (
	"context"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	facts "github.com/agentfsm/agentfsm/internal/base/history"
)

// For the rules' conditions, a run and its sub-agents have one history. The top run's
// journal lists the sub-agents, and each member reads the others before a reply is judged.

// maxDepth bounds the runs above a sub-agent, since clients name them and could make a ring.
const maxDepth = 8

// relatives returns the other runs of the cursor's family, as they stand now.
func (c *Cursor) relatives(ctx context.Context) (family []*match, err error) {
	if c.state.Machine().History().IsIdle() {
		return nil, nil
	}
	top := c.state
	for len(family) < maxDepth && top.Parent != "" {
		above, err := c.tracker.load(ctx, top.Parent)
		if err != nil {
			return nil, err
		}
		if above == nil || above.state.Owner != c.state.Owner {
			break
		}
		family = append(family, above)
		top = above.state
	}
	if len(family) > 0 && !slices.Contains(top.subAgents, c.run.id) {
		err = c.tracker.tell(ctx, family[len(family)-1].run.id, subAgentNote, c.run.id)
	}
	for _, id := range top.subAgents {
		if err == nil && id != c.run.id && !slices.ContainsFunc(family, func(m *match) bool { return m.run.id == id }) {
			var m *match
			if m, err = c.tracker.load(ctx, id); m != nil {
				family = append(family, m)
			}
		}
	}
	return family, err
}

// progressOf returns a number that grows whenever a member of the family does anything.
func progressOf(family []*match) (count int) {
	for _, m := range family {
		count += m.state.lastEvent
	}
	return count
}

// tell adds a note to another run.
func (t *Tracker) tell(ctx context.Context, runID, key, text string) error {
	return t.amend(ctx, runID, func(c *Cursor) {
		c.record(fsm.Event{Kind: fsm.EventNote, Notes: map[string]string{key: text}})
	})
}

// amend has change make records for a run as it stands, and saves them.
func (t *Tracker) amend(ctx context.Context, runID string, change func(*Cursor)) error {
	for try := 1; ; try++ {
		m, err := t.load(ctx, runID)
		if m == nil {
			return err
		}
		c := &Cursor{tracker: t, run: m.run, saved: m.state}
		c.adopt(m.state)
		change(c)
		if err := c.save(ctx); !errors.Is(err, errMoved) || try == maxTries {
			return err
		}
	}
}

// recordReply records a reply after what the family has done. Their open calls are in doubt.
func (c *Cursor) recordReply(ev fsm.Event, family []*match) {
	var open []facts.Call
	for _, m := range family {
		if news := c.state.Machine().NewsFrom(m.state.Machine()); news != nil {
			c.record(fsm.Event{Kind: fsm.EventNote, Shared: news})
		}
		for _, call := range m.state.Cleared() {
			open = append(open, facts.Call{Tool: call.Name, Args: call.Args, Step: c.state.Machine().Totals().Steps + 1, InDoubt: true})
		}
	}
	if len(open) > 0 && len(ev.Reply.Calls) > 0 {
		ev.Shared = &facts.News{Open: open}
	}
	c.record(ev)
}

// passHaltOn tells the run above that a rule has halted this one, which then halts too.
func (c *Cursor) passHaltOn(ctx context.Context, records []fsm.Record) error {
	for _, rec := range records {
		for _, v := range rec.Verdicts {
			if v.Escalates && !v.Ignored && c.state.Parent != "" && !c.state.Guessed {
				return c.tracker.tell(ctx, c.state.Parent, haltNote, "a sub-agent was halted: "+rec.Cause)
			}
		}
	}
	return nil
}
