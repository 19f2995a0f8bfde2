package track

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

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

// ErrNotTheirs is the error for a request that holds the ids of a run with another owner.
var ErrNotTheirs = errors.New("it holds the ids of a run that has another credential or end user, or whose proxy had another key")

// ErrUnseen is the error for a request that goes on from turns which only the server holds.
var ErrUnseen = errors.New("it goes on from a stored response that is of no run with this credential and end user; send the history itself")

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

// find returns nil if h has no proof for any run.
func (t *Tracker) find(ctx context.Context, h *history) (*match, error) {
	var named *match
	if h.caller.Name != "" {
		id, err := t.runNamed(ctx, h, h.caller.Name)
		if err == nil {
			named, err = t.load(ctx, id)
		}
		// Coding agents give their side conversations the name of the main one.
		if err != nil || named != nil && !h.caller.ByClient {
			return named, err
		}
	}
	m, err := t.findByID(ctx, h)
	if named != nil && (m == nil || m.state.Name != named.state.Name) {
		return named, nil
	}
	if m == nil && err == nil {
		m, err = t.findByHistory(ctx, h)
	}
	if m == nil && err == nil {
		m, err = t.findUnowned(ctx, h)
	}
	// A new run would lack the stored turns, and so shed what a rule has counted in them.
	if m == nil && err == nil && t.Strict && h.Previous != "" {
		return nil, ErrUnseen
	}
	return m, err
}

// runNamed returns the id of the caller's run with a name. That is the name's key, so that
// two first requests begin one run, unless an older run has been given the name.
func (t *Tracker) runNamed(ctx context.Context, h *history, name string) (string, error) {
	id, err := t.linked(ctx, h.nameKey(name))
	return cmp.Or(id, h.nameKey(name)), err
}

// idKey returns the key for an id. One that cannot recur is the same for every owner, so
// that a stranger who holds it is found out.
func (t *Tracker) idKey(h *history, id string) string {
	if dialect.Unique(id) {
		return hash("id", strconv.FormatBool(t.Host.Watch), id)
	}
	return hash("id", h.owner, id)
}

// findByID goes by the latest id that leads to a run.
func (t *Tracker) findByID(ctx context.Context, h *history) (*match, error) {
	for i := len(h.turns) - 1; i >= -1; i-- {
		ids := []string{h.Previous}
		if i >= 0 {
			ids = lastingIDs(h.turns[i])
		}
		for _, id := range ids {
			if id == "" {
				continue
			}
			m, err := t.follow(ctx, t.idKey(h, id))
			switch {
			case err != nil:
				return nil, err
			case m == nil || !m.alone:
			case m.state.Owner == h.owner:
				return m, nil
			case t.Strict:
				return nil, ErrNotTheirs
			}
		}
	}
	return nil, nil
}

// findByHistory goes by the whole request, which a retry repeats, and then by its replies.
func (t *Tracker) findByHistory(ctx context.Context, h *history) (*match, error) {
	if h.caller.Name != "" {
		return nil, nil // a run with this name would have been found, and any other is not meant
	}
	m, err := t.follow(ctx, h.requestKey())
	if err != nil {
		return nil, err
	}
	// Many conversations begin with the same request, so that only joins one that waits.
	if m != nil && (h.lastReply >= 0 || m.state.holds(h)) {
		m.alone = false
		m.exact = true
		m.share(h, len(h.turns)-1, func(p *place) bool { return p.Mark == h.end() })
		if m.isClean() || m.state.holds(h) {
			return m, nil
		}
	}
	for i, turn := range slices.Backward(h.turns) {
		if turn.Kind != dialect.Reply {
			continue
		}
		key := h.wholeKey(i)
		m, err := t.follow(ctx, key)
		if err != nil {
			return nil, err
		}
		if m == nil {
			continue
		}
		m.share(h, i, func(p *place) bool { return p.Whole == key })
		if m.alone, err = t.hasOwnWords(ctx, m); err != nil || m.isClean() {
			return m, err
		}
	}
	return nil, nil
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
func (t *Tracker) hasOwnWords(ctx context.Context, m *match) (bool, error) {
	replies := slices.DeleteFunc(slices.Clone(m.state.places[:m.at.place+1]), func(p *place) bool { return !p.delivered() })
	if len(replies) < ownReplies {
		return false, nil
	}
	for _, p := range replies[len(replies)-ownReplies:] {
		if said, err := t.follow(ctx, wordsKey(m.state.Owner, p.Anchor)); err != nil || said != nil && said.alone {
			return err == nil, err
		}
	}
	return false, nil
}

// wordsKey stands for a reply with that anchor, wherever it was said to an owner.
func wordsKey(owner, anchor string) string { return hash(owner, "words", anchor) }
