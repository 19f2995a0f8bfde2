package track

import (
	"context"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// cursor returns a cursor at the place that a request goes on from. If the store cannot be
// read, that is the start of a new run.
func (t *Tracker) cursor(ctx context.Context, req *dialect.Request, caller Caller) (*Cursor, error) {
	h := t.newHistory(req, caller, "")
	m, err := t.find(ctx, h)
	if errors.Is(err, ErrNotTheirs) || errors.Is(err, ErrUnseen) {
		return nil, err
	}
	c := &Cursor{tracker: t, history: h, at: position{-1, -1}, notes: map[string]string{}}
	own := identity{Owner: h.owner}
	id := runid.New()
	if caller.Name != "" {
		own.Name = h.nameKey(caller.Name)
	}
	if caller.Parent != "" && err == nil {
		own.Parent, err = t.runNamed(ctx, h, caller.Parent)
	}
	switch {
	case m != nil && m.isBusyWithAnother(h):
		own.Parent = m.run.id
	case m != nil && err == nil:
		return c, c.join(ctx, m, own)
	case err == nil && caller.Name != "":
		id = own.Name
		c.sure = true
	}
	if own.Parent == "" && !caller.ByClient {
		t.guessParent(ctx, &own)
	}
	c.begin(id, t.empty)
	c.identify(own)
	return c, err
}

// guessParent takes a new run for a sub-agent if another has a call open. One with another
// owner, or a name of its own, may well be a second user's, so it joins no family.
func (t *Tracker) guessParent(ctx context.Context, own *identity) {
	id := t.Parent()
	own.Guessed = id != ""
	if !own.Guessed || own.Name != "" {
		return
	}
	if m, _ := t.load(ctx, id); m != nil && m.state.Owner == own.Owner { // The next write reports a fault of the store.
		own.Parent = id
	}
}

// isBusyWithAnother reports whether h is a conversation that a coding agent has begun in
// order to carry out a call of this run, such as a search, under the run's own name.
func (m *match) isBusyWithAnother(h *history) bool {
	return h.caller.ByClient && h.lastReply < 0 && h.Previous == "" && len(m.state.Cleared()) > 0 && len(toolsOf(h.Options)) != m.state.tools
}

// join puts the cursor on the run of a match, or on a copy if that run is not all its own.
func (c *Cursor) join(ctx context.Context, m *match, own identity) (err error) {
	t, s := c.tracker, m.state
	c.run = m.run
	c.saved = s
	c.sure = m.sure
	c.adopt(s)
	own.Session = s.Session
	if s.Owner == "" && c.history.caller.ByClient {
		own.Session = c.history.caller.Name
	}
	if own.Session != "" {
		c.history = t.newHistory(c.history.Request, c.history.caller, own.Session)
	}
	h := c.history
	c.at = m.at
	switch {
	case s.Owner == "":
		c.claim(own)
	case m.sure && own.Name != "" && own.Name != s.Name:
		// The client has forked its session, or started a sub-agent with all its history.
		err = c.fork(ctx, own.Name, s.count)
		c.identify(own)
	case m.endsInPlainAnswer() && !h.Stored:
		c.twin = true
	case m.mayBeAnothers() && m.at.place >= 0:
		err = c.fork(ctx, runid.New(), s.places[m.at.place].count)
	}
	c.dropStatusLines()
	if m.sure {
		c.at = c.state.align(h)
	}
	return err
}

// claim gives a run its owner, and makes it known by the ids and the name of the request.
func (c *Cursor) claim(own identity) {
	c.identify(own)
	h := c.history
	c.links = append(c.links, h.requestKey())
	if own.Name != "" {
		c.links = append(c.links, own.Name)
	}
	for _, turn := range slices.Backward(h.turns) {
		if ids := lastingIDs(turn); len(ids) > 0 {
			c.links = append(c.links, c.tracker.idKey(h, ids[0]))
			break
		}
	}
}
