package track

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// A request is served by a run only if it has the same owner, and one of three proofs:
//
//  1. It names the run.
//  2. It holds an id that the proxy delivered in that run, and that cannot recur.
//  3. It has the same whole history, system prompt included.
//
// The store links a key for each proof to the run. Strangers can have the same history,
// so the third proof is good only for the records up to the end of what they share.

const refused = "a request is refused, since the policy has a safety rule and "

var (
	errNotTheirs = dialect.Refuse(http.StatusForbidden, refused+"it holds the ids of a run that has another credential or end user, or whose proxy had another key")
	errUnseen    = dialect.Refuse(http.StatusForbidden, refused+"it goes on from a stored response that is of no run with this credential and end user; send the history itself")
)

// ownReplies is how many replies it takes for a history to count as an id, if one of them
// was said in no other run. Fewer could be a greeting that an application has cached.
const ownReplies = 3

// match is a run that a request has proof for.
type match struct {
	run   *run
	state *state
	// sure is set if the proof is a name or an id. Otherwise, at is where the shared
	// history ends, and alone says whether only this run's client can have it.
	// exact is set if the run has had this very request.
	sure, alone, exact bool
	at                 position
}

// mayBeAnothers reports whether the run has gone on from the shared history, as it would
// have if a stranger had that history too.
func (m *match) mayBeAnothers() bool {
	s := m.state
	return !m.sure && !m.alone && (m.at.place < len(s.places)-1 || !m.exact && s.latest().count < s.lastEvent)
}

// endsInPlainAnswer reports whether the run ends with one reply to this very request, in
// which no guard had a hand.
func (m *match) endsInPlainAnswer() bool {
	s := m.state
	last := s.latest()
	return m.exact && m.at.place == len(s.places)-2 && last.delivered() && last.count == s.count && last.Patch.IsZero() && !s.asked && s.Halt() == nil
}

// find returns nil if the request has no proof for any run.
func (c *Cursor) find() *match {
	h := c.history
	var named *match
	if h.caller.Name != "" {
		named = c.load(c.runNamed(h.caller.Name))
	}
	// Coding agents give their side conversations the name of the main one.
	if named != nil && !h.caller.ByClient {
		return named
	}
	m, isAnothers := c.findByID()
	switch {
	case named != nil && (m == nil || m.state.Name != named.state.Name):
		return named
	case isAnothers:
		c.fail(errNotTheirs)
	case m == nil && h.caller.Name == "": // A run with its name would have been found, and any other is not meant.
		m = c.findByHistory()
	}
	if m == nil {
		m = c.findUnowned()
	}
	// A new run would lack the stored turns, and so shed what a rule has counted in them.
	if m == nil && c.tracker.Strict && h.Previous != "" {
		c.fail(errUnseen)
	}
	return m
}

// runNamed returns the id of the caller's run with a name. That is the name's key, so that
// two first requests begin one run, unless an older run has been given the name.
func (c *Cursor) runNamed(name string) string {
	key := c.history.nameKey(name)
	return cmp.Or(c.linked(key), key)
}

// findByID goes by the latest id that leads to a run. Under a safety rule it stops at one
// that is another owner's.
func (c *Cursor) findByID() (m *match, isAnothers bool) {
	h := c.history
	for i := len(h.turns) - 1; i >= 0 || i == -1 && h.Previous != ""; i-- {
		ids := []string{h.Previous}
		if i >= 0 {
			ids = lastingIDs(h.turns[i])
		}
		for _, id := range ids {
			switch m := c.follow(h.idKey(id)); {
			case m == nil || !m.alone:
			case m.state.Owner == h.owner:
				return m, false
			case c.tracker.Strict:
				return nil, true
			}
		}
	}
	return nil, false
}

// findByHistory goes by the whole request, which a retry repeats, and then by its replies.
func (c *Cursor) findByHistory() *match {
	h := c.history
	// Many conversations begin with the same request, so that only joins one that waits.
	if m := c.follow(h.requestKey()); m != nil && (h.lastReply >= 0 || m.state.holds(h)) {
		m.alone = false
		m.exact = true
		m.share(h, len(h.turns)-1, func(p *place) bool { return p.Mark == h.end() })
		if m.isClean() || m.state.holds(h) {
			return m
		}
	}
	for i, turn := range slices.Backward(h.turns) {
		if turn.Kind != dialect.Reply {
			continue
		}
		key := h.wholeKey(i)
		if m := c.follow(key); m != nil {
			m.share(h, i, func(p *place) bool { return p.Whole == key })
			if m.alone = c.hasOwnWords(m); m.isClean() {
				return m
			}
		}
	}
	return nil
}

// share sets the position of a match by history, from a turn and the test for its place.
func (m *match) share(h *history, turn int, isPlace func(*place) bool) {
	m.sure = false
	m.at = m.state.advance(h, position{turn, m.state.lastPlace(isPlace)}, func(p *place, turn int) bool { return p.Mark == h.marks[turn] })
}

// isClean reports whether the records up to the match's position hold nothing but what
// its request has sent, now or before.
func (m *match) isClean() bool { return m.at.place >= 0 && (m.alone || !m.state.strayed) }

// hasOwnWords reports whether the shared history counts as an id: see [ownReplies].
func (c *Cursor) hasOwnWords(m *match) bool {
	replies := slices.DeleteFunc(slices.Clone(m.state.places[:m.at.place+1]), func(p *place) bool { return !p.delivered() })
	return len(replies) >= ownReplies && slices.ContainsFunc(replies[len(replies)-ownReplies:], func(p *place) bool {
		said := c.follow(wordsKey(m.state.Owner, p.Anchor))
		return said != nil && said.alone
	})
}

// wordsKey stands for a reply with that anchor, wherever it was said to an owner.
func wordsKey(owner, anchor string) string { return hash(owner, "words", anchor) }
