package track

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Some clients append status lines to each request in the user's name, and leave them
// out of the next. Until one has been dropped, nothing tells it from a prompt. From then
// on, a last prompt that begins in the same way is taken for another. Once the client has
// dropped lines that begin in different ways, any last prompt is. One that the client
// keeps after all reaches the run with the next request.

// dropStatusLines takes status lines out of the turns, since they are no prompts.
func (c *Cursor) dropStatusLines() {
	h, known := c.history, c.state.statusLines
	if shapes := strings.Join(c.state.droppedShapes(h), " "); shapes != "" && !slices.Contains(known, shapes) {
		c.notes[statusNote] = shapes
		known = append(known, shapes)
	}
	ofAnyShape := 0
	if len(known) > 1 {
		ofAnyShape = len(strings.Fields(known[len(known)-1]))
	}
	for dropped := 0; c.at.turn < len(h.turns)-1; dropped++ {
		shape := h.shapeOf(len(h.turns) - 1)
		if shape == "" || dropped >= ofAnyShape && !strings.Contains(strings.Join(known, " "), shape) {
			return
		}
		h.dropLast()
	}
}

// shapeOf returns a hash of the first word of a turn that could be a status line, or "".
// That is a prompt which answers no reply, and after which there are only prompts.
func (h *history) shapeOf(i int) string {
	isOther := func(turn dialect.Turn) bool { return turn.Kind != dialect.Prompt }
	if i < 1 || h.turns[i-1].Kind == dialect.Reply || slices.ContainsFunc(h.turns[i:], isOther) {
		return ""
	}
	isNoLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	word := strings.TrimLeftFunc(h.turns[i].Text, isNoLetter)
	if end := strings.IndexFunc(word, isNoLetter); end >= 0 {
		word = word[:end]
	}
	return hash(word)
}

// droppedShapes returns the shapes of the prompts that ended the run's last request, and
// that h has left out.
func (s *state) droppedShapes(h *history) (shapes []string) {
	follows := func(place, turn int) bool {
		return place > 0 && turn > 0 && s.places[place-1].Anchor == h.anchor(turn-1)
	}
	// A request that got no reply is sent again, with a newer line.
	lastTurn, lastPlace, tip := len(h.turns)-1, len(s.places)-1, s.latest()
	if tip.Shape != "" && tip.Shape == h.shapeOf(lastTurn) && tip.Anchor != h.anchor(lastTurn) && follows(lastPlace, lastTurn) {
		return []string{tip.Shape}
	}
	for p := lastPlace - 1; p > 0 && s.places[p].Shape != ""; p-- {
		shapes = append(shapes, s.places[p].Shape)
		if follows(p, h.lastReply) && s.placeOf(h, h.lastReply) == lastPlace {
			return shapes
		}
	}
	return nil
}
