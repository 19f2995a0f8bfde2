package track

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// findUnowned looks among the journals that were written before runs had owners. Such a
// journal is named after one of its marks, or linked to its session or its last stored
// response. The first request that has its whole history gives it an owner.
func (c *Cursor) findUnowned() *match {
	h := c.history
	if h.caller.ByClient {
		h = c.tracker.newHistory(h.Request, h.caller, h.caller.Name)
	}
	for _, key := range []string{hash(h.scope, "session"), h.seed} {
		if m := c.follow("link-" + key); m != nil && m.claimable(h) {
			return m
		}
	}
	first := slices.IndexFunc(h.turns, func(turn dialect.Turn) bool { return turn.Kind == dialect.Reply })
	for i := len(h.marks) - 1; i >= first && first >= 0; i-- {
		for m, n := c.load(h.marks[i]), 2; m != nil; m, n = c.load(h.marks[i]+"-"+strconv.Itoa(n)), n+1 {
			if m.claimable(h) {
				return m
			}
		}
	}
	return nil
}

// claimable reports whether h holds all of the run's turns, and notes where they end.
func (m *match) claimable(h *history) bool {
	s := m.state
	if s.Owner != "" {
		return false
	}
	m.sure = false
	m.alone = true
	m.at = position{slices.Index(h.marks, s.latest().Mark), len(s.places) - 1}
	if h.Previous != "" && s.latest().Alias == h.seed {
		return true
	}
	if h.caller.ByClient {
		// The marks hold the session, and Claude Code changes a reply's arguments.
		m.at.turn = max(m.at.turn, slices.IndexFunc(h.turns, s.hasOpen))
		return m.at.turn >= 0 || s.awaitsSummary()
	}
	// The marks leave the system prompt out.
	hasID := slices.ContainsFunc(h.turns[:m.at.turn+1], func(turn dialect.Turn) bool { return len(lastingIDs(turn)) > 0 })
	return m.at.turn >= 0 && (hasID || s.config.System == cmp.Or(h.System...))
}

// hasOpen reports whether a turn is the reply whose calls are open.
func (s *state) hasOpen(turn dialect.Turn) bool {
	calls := s.Cleared()
	return len(calls) > 0 && len(turn.Calls) > 0 && calls[0].ID == turn.Calls[0].ID
}
