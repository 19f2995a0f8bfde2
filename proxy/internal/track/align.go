package track

import (
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// This file says which turns of a history are which places of its run.

// position is the last turn of a history that a run knows, and its place in the run.
// Each is -1 if there is none.
type position struct{ turn, place int }

var nowhere = position{-1, -1}

// lastPlace returns the index of the latest place that fits, or -1.
func (s *state) lastPlace(fits func(*place) bool) int {
	i := len(s.places) - 1
	for i >= 0 && !fits(s.places[i]) {
		i--
	}
	return i
}

// placeBefore returns the place of the stored response that h goes on from, or -1.
func (s *state) placeBefore(h *history) int {
	return s.lastPlace(func(p *place) bool { return h.Previous != "" && p.Alias == h.seed })
}

// align finds the position of a history that is known to be of this run.
func (s *state) align(h *history) position {
	if i := slices.Index(h.marks, s.latest().Mark); i >= 0 {
		return position{i, len(s.places) - 1}
	}
	at := position{-1, s.placeBefore(h)}
	for i := len(h.turns) - 1; i >= 0; i-- {
		if p := s.placeOf(h, i); p >= 0 {
			at = position{i, p}
			break
		}
	}
	return s.advance(h, at, func(p *place, turn int) bool { return p.Anchor == h.anchor(turn) })
}

// advance moves a position on over the turns that are the same in the history and the run.
func (s *state) advance(h *history, at position, same func(p *place, turn int) bool) position {
	for at.place >= 0 && at.turn+1 < len(h.turns) && at.place+1 < len(s.places) {
		if h.turns[at.turn+1].Kind == dialect.Reply || !same(s.places[at.place+1], at.turn+1) {
			break
		}
		at = position{at.turn + 1, at.place + 1}
	}
	return at
}

// placeOf returns the place of a turn, or -1. What follows a reply is found from that reply.
func (s *state) placeOf(h *history, i int) int {
	byMark := func(p *place) bool { return p.Mark == h.marks[i] }
	if h.turns[i].Kind == dialect.Prompt && (h.lastReply < 0 || i < h.lastReply) {
		return s.lastPlace(byMark)
	}
	if h.turns[i].Kind == dialect.Prompt || h.turns[i].Kind == dialect.Results && i > 0 {
		return -1
	}
	ids := lastingIDs(h.turns[i])
	if p := s.lastPlace(func(p *place) bool { return p.hasAny(ids) }); p >= 0 || h.turns[i].Kind == dialect.Results {
		return p
	}
	// Without ids, a window on a loop looks like an earlier history. So the latest reply goes first.
	anchor := h.anchor(i)
	byAnchor := func(p *place) bool { return p.Anchor == anchor }
	if p := s.lastPlace((*place).delivered); p >= 0 && byAnchor(s.places[p]) {
		return p
	}
	if p := s.lastPlace(byMark); p >= 0 {
		return p
	}
	return s.lastPlace(byAnchor)
}

func (p *place) hasAny(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(p.IDs, id) })
}

// Patched returns the request's body with all that the proxy has added to its history, and
// the stored response that it goes on from. The cursor then lets go of the request.
func (c *Cursor) Patched(body []byte) (patched []byte, previous string) {
	h := c.history
	c.history = h.tail()
	if changed := h.Patched(c.state.patches(h)); changed != nil {
		body = changed
	}
	if i := c.state.placeBefore(h); i >= 0 && c.state.places[i].LastResponse != "" {
		p := c.state.places[i]
		return dialect.WithPrevious(h.API.Extended(body, p.Unsent, nil), p.LastResponse), p.LastResponse
	}
	return body, h.Previous
}

// patches returns the patch for each turn of h.
func (s *state) patches(h *history) []dialect.Patch {
	patches := make([]dialect.Patch, len(h.turns))
	anchors := sync.OnceValue(func() []string { return h.each(h.anchor) })
	// A client that drops the ids of calls, or makes its own, changes the mark of their reply.
	wholes := sync.OnceValue(func() []string { return h.each(h.wholeKey) })
	for _, p := range s.places {
		if p.Patch.IsZero() || p.API != "" && p.API != h.API.Name() {
			continue
		}
		i := slices.Index(h.marks, p.Mark)
		if i < 0 && len(p.IDs) > 0 {
			i = slices.IndexFunc(h.turns, func(turn dialect.Turn) bool {
				return turn.Kind == dialect.Reply && p.hasAny(turn.IDs) && p.hasAny(lastingIDs(turn))
			})
		}
		if i < 0 && p.Whole != "" {
			i = slices.Index(wholes(), p.Whole)
		}
		if i < 0 {
			i = s.onlyTurnWith(p.Anchor, anchors())
		}
		if i >= 0 {
			patches[i] = p.Patch
		}
	}
	return patches
}

func (h *history) each(keyOf func(turn int) string) (keys []string) {
	for i := range h.turns {
		keys = append(keys, keyOf(i))
	}
	return keys
}

// onlyTurnWith returns the turn with an anchor that is in the history once, and in the run
// once. Otherwise it returns -1.
func (s *state) onlyTurnWith(anchor string, anchors []string) int {
	i := slices.Index(anchors, anchor)
	has := func(p *place) bool { return p.Anchor == anchor }
	if i < 0 || slices.Contains(anchors[i+1:], anchor) || slices.IndexFunc(s.places, has) != s.lastPlace(has) {
		return -1
	}
	return i
}
