package messages

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A block is one block of a message of some role.
type block struct {
	role llm.Role
	raw  wire.JSON
}

// Add implements [wire.Encoder].
func (e *encoder) Add(turns []wire.Turn) (bool, error) {
	layouts, extensible := e.layouts(turns)
	var blocks []block
	for i, t := range turns {
		blocks = append(blocks, e.blocks(t, layouts[i])...)
	}
	if n := len(blocks); n > 0 && blocks[n-1].role == llm.Assistant && !e.usersTurn {
		// The API rejects a last assistant message that ends in white space.
		if last := &blocks[n-1].raw; wire.TypeOf(*last) == "text" {
			*last = wire.With(*last, "text", wire.Quote(strings.TrimRightFunc(wire.Get(*last, "text").Text(), wire.IsSpace)))
			extensible = false
		}
	}
	for _, b := range blocks {
		if err := e.messages.add(b.role, b.raw); err != nil {
			return false, err
		}
	}
	return extensible, nil
}

func (e *encoder) blocks(t wire.Turn, layout wire.Layout) (blocks []block) {
	add := func(role llm.Role, more ...wire.JSON) {
		for _, raw := range more {
			blocks = append(blocks, block{role, raw})
		}
	}
	if t.Role == llm.User {
		add(llm.User, userBlocks(t.Text, t.Attachments)...)
		e.usersTurn = false
		return blocks
	}
	said, results := assistantBlocks(t, layout)
	if len(said) == 0 {
		return nil
	}
	if e.usersTurn {
		add(llm.User, TextBlock(wire.GoOn))
	}
	add(llm.Assistant, said...)
	add(llm.User, results...)
	e.usersTurn = len(t.Calls) == 0 && !layout.Paused
	return blocks
}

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
