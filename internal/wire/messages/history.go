package messages

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// A block is one block of a message of some role.
type block struct {
	role   llm.Role
	fields wire.Object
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
		if last := &blocks[n-1].fields; last.Text("type") == "text" {
			last.Set("text", wire.Quote(strings.TrimRightFunc(last.Text("text"), wire.IsSpace)))
			extensible = false
		}
	}
	for _, b := range blocks {
		if err := e.messages.add(b.role, b.fields); err != nil {
			return false, err
		}
	}
	return extensible, nil
}

func (e *encoder) blocks(t wire.Turn, layout wire.Layout) (blocks []block) {
	add := func(role llm.Role, more ...wire.Object) {
		for _, fields := range more {
			blocks = append(blocks, block{role, fields})
		}
	}
	if t.Role == llm.User {
		add(llm.User, userBlocks(t.Text, t.Attachments)...)
		e.usersTurn = false
		return blocks
	}
	said := assistantBlocks(t, layout)
	if len(said) == 0 {
		return nil
	}
	if e.usersTurn {
		add(llm.User, textBlock(wire.GoOn))
	}
	add(llm.Assistant, said...)
	for _, c := range t.Calls {
		add(llm.User, resultBlock(c))
	}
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
			e.answered[p.Fields.Text("tool_use_id")] = true
		}
	}
	settled = true
	for i, t := range turns {
		// The server's own call can wait for its result only while its turn goes on.
		open := i == len(turns)-1 && (out[i].Paused || len(t.Calls) > 0)
		pieces := slices.DeleteFunc(out[i].Pieces, func(p wire.Piece) bool {
			switch kind := p.Fields.Text("type"); {
			case p.Text != nil:
				return wire.Blank(p.Span(t.Text))
			case p.Call:
				return false
			case isThinking(p):
				return t.Payload.Stale || e.signedOnly && kind == "thinking" && p.Fields.Text("signature") == ""
			case strings.HasSuffix(kind, "_tool_use"):
				id := p.Fields.Text("id")
				settled = settled && e.answered[id]
				e.used[id] = open || e.answered[id]
				return !e.used[id]
			case strings.HasSuffix(kind, "_tool_result"):
				return !e.used[p.Fields.Text("tool_use_id")]
			default:
				return kind == ""
			}
		})
		// A message cannot end in thinking, as a reply that was cut off does.
		for len(pieces) > 0 && isThinking(pieces[len(pieces)-1]) {
			pieces = pieces[:len(pieces)-1]
		}
		out[i].Pieces = pieces
	}
	return out, settled
}

func isThinking(p wire.Piece) bool {
	kind := p.Fields.Text("type")
	return p.Opaque() && (kind == "thinking" || kind == "redacted_thinking")
}

func assistantBlocks(t wire.Turn, l wire.Layout) []wire.Object {
	var blocks []wire.Object
	calls := t.Calls
	for _, p := range l.Pieces {
		var fields wire.Object
		if p.Text != nil {
			fields = textBlock(p.Span(t.Text))
		} else if p.Call {
			fields = callBlock(calls[0])
			calls = calls[1:]
		}
		blocks = append(blocks, append(fields, p.Fields...))
	}
	return blocks
}
