package track

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/runid"
)

// locate puts the cursor at the place that a request goes on from. If the store cannot be
// read, that is the start of a new run.
func (c *Cursor) locate(h *history) {
	c.history = h
	m := c.find()
	own, id := identity{Owner: h.owner}, runid.New()
	if h.caller.Name != "" {
		own.Name = h.nameKey(h.caller.Name)
	}
	if h.caller.Parent != "" {
		own.Parent = c.runNamed(h.caller.Parent)
	}
	switch {
	case c.trouble != nil:
	case m != nil && m.isBusyWithAnother(h):
		own.Parent = m.run.id
	case m != nil:
		c.join(m, own)
		return
	case own.Name != "":
		id = own.Name
		c.sure = true
	}
	if own.Parent == "" && !h.caller.ByClient {
		// A new run is taken for a sub-agent if another has a call open. One with another owner,
		// or a name of its own, may well be a second user's, so it joins no family.
		guess := c.tracker.Parent()
		own.Guessed = guess != ""
		if above := c.load(guess); above != nil && above.state.Owner == own.Owner && own.Name == "" {
			own.Parent = guess
		}
	}
	c.enter(c.tracker.newRun(id), c.tracker.empty)
	c.identify(own)
}

// isBusyWithAnother reports whether h is a conversation that a coding agent has begun in
// order to carry out a call of this run, such as a search, under the run's own name.
func (m *match) isBusyWithAnother(h *history) bool {
	return h.caller.ByClient && h.lastReply < 0 && h.Previous == "" && len(m.state.Cleared()) > 0 && len(h.toolNames()) != len(m.state.config.Tools)
}

// join puts the cursor on the run of a match, or on a copy if that run is not all its own.
func (c *Cursor) join(m *match, own identity) {
	s, h := m.state, c.history
	c.match = *m
	c.enter(m.run, s)
	own.Session = s.Session
	if s.Owner == "" && h.caller.ByClient {
		own.Session = h.caller.Name
	}
	if own.Session != "" {
		h = c.tracker.newHistory(h.Request, h.caller, own.Session)
		c.history = h
	}
	switch {
	case s.Owner == "":
		c.giveOwner(own)
	case m.sure && own.Name != "" && own.Name != s.Name:
		// The client has forked its session, or started a sub-agent with all its history.
		c.fork(own.Name, s.count)
		c.identify(own)
	case m.endsInPlainAnswer() && !h.Stored:
		c.twin = true
	case m.mayBeAnothers() && m.at.place >= 0:
		c.fork(runid.New(), s.places[m.at.place].count)
	}
	c.dropStatusLines()
	if m.sure {
		c.at = c.state.align(h)
	}
}

// giveOwner also makes the run known by the ids and the name of the request.
func (c *Cursor) giveOwner(own identity) {
	c.identify(own)
	h := c.history
	c.links = append(c.links, h.requestKey())
	if own.Name != "" {
		c.links = append(c.links, own.Name)
	}
	for _, turn := range slices.Backward(h.turns) {
		if ids := lastingIDs(turn); len(ids) > 0 {
			c.links = append(c.links, h.idKey(ids[0]))
			break
		}
	}
}
