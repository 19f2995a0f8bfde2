package messages

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Add implements [wire.Encoder].
func (e *encoder) Add(turns []wire.Turn) (bool, error) {
	layouts, extensible := e.layouts(turns)
	for i, t := range turns {
		if t.Role == llm.User {
			e.messages.add(llm.User, userBlocks.Of(t.Text, t.Attachments)...)
			e.usersTurn = false
			continue
		}
		said, results := assistantBlocks(t, layouts[i])
		if len(said) == 0 {
			continue
		}
		if e.usersTurn {
			e.messages.add(llm.User, TextBlock(wire.GoOn))
		}
		e.usersTurn = len(t.Calls) == 0 && !layouts[i].Paused
		// The API rejects a last assistant message that ends in white space, and a paused reply can be the last.
		if last := &said[len(said)-1]; !e.usersTurn && wire.TypeOf(*last) == "text" && results == nil && !slices.ContainsFunc(turns[i+1:], speaks) {
			*last = wire.With(*last, "text", wire.Quote(strings.TrimRightFunc(wire.Get(*last, "text").Text(), wire.IsSpace)))
			extensible = false
		}
		e.messages.add(llm.Assistant, said...)
		e.messages.add(llm.User, results...)
	}
	return extensible, e.messages.err
}

func speaks(t wire.Turn) bool { return t.Role == llm.User || len(t.Calls) > 0 || !wire.Blank(t.Text) }

// layouts returns each turn's layout, less the pieces that would be rejected. It
// reports whether each of the server's own calls has its result. Whether one that
// has none is sent depends on the turns after it.
func (e *encoder) layouts(turns []wire.Turn) (out []wire.Layout, settled bool) {
	out = make([]wire.Layout, len(turns))
	for i, t := range turns {
		out[i] = t.Layout()
		for _, p := range out[i].Pieces {
			e.answered[wire.Get(p.Fields, "tool_use_id").Text()] = true
		}
	}
	settled = true
	for i, t := range turns {
		// The server's own call can wait for its result only while its turn goes on.
		open := i == len(turns)-1 && (out[i].Paused || len(t.Calls) > 0)
		pieces := slices.DeleteFunc(out[i].Pieces, func(p wire.Piece) bool {
			switch kind := wire.Get(p.Fields, "type").Text(); {
			case p.Text != nil:
				return wire.Blank(p.Span(t.Text))
			case p.Call:
				return false
			case IsThinking(p.Fields):
				return t.Payload.Stale || e.signedOnly && kind == "thinking" && wire.Get(p.Fields, "signature").Text() == ""
			case strings.HasSuffix(kind, "_tool_use"):
				id := wire.Get(p.Fields, "id").Text()
				settled = settled && e.answered[id]
				e.used[id] = open || e.answered[id]
				return !e.used[id]
			case strings.HasSuffix(kind, "_tool_result"):
				return !e.used[wire.Get(p.Fields, "tool_use_id").Text()]
			default:
				return kind == ""
			}
		})
		// A message cannot end in thinking, as a reply that was cut off does.
		for len(pieces) > 0 && IsThinking(pieces[len(pieces)-1].Fields) {
			pieces = pieces[:len(pieces)-1]
		}
		out[i].Pieces = pieces
	}
	return out, settled
}

// IsThinking reports whether a block holds reasoning.
func IsThinking(block wire.JSON) bool {
	kind := wire.TypeOf(block)
	return kind == "thinking" || kind == "redacted_thinking"
}

func assistantBlocks(t wire.Turn, l wire.Layout) (said, results []wire.JSON) {
	for _, p := range l.Pieces {
		var block wire.JSON
		if p.Text != nil {
			block = TextBlock(p.Span(t.Text))
		} else if p.Call {
			c := t.Calls[len(results)]
			block = wire.Format(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, wire.Quote(c.ID), wire.Quote(c.Name), wire.JSON(c.Args))
			results = append(results, Codec{}.Result(wire.Part{Raw: p.Fields, Call: &c.Call}, c.Result))
		}
		said = append(said, wire.Joined(block, p.Fields))
	}
	return said, results
}
