package messages

import (
	"bytes"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	userMessage      = `{"role":"user","content":%s}`
	assistantMessage = `{"role":"assistant","content":%s}`
	source           = `"source":{"type":"base64","media_type":"%[1]s","data":"%[2]s"}}`
)

var userBlocks = wire.Blocks{Text: `{"type":"text","text":%s}`, Image: `{"type":"image",` + source, PDF: `{"type":"document","title":%[3]s,` + source}

// TextBlock returns a block of text.
func TextBlock(text string) wire.JSON { return wire.Format(userBlocks.Text, wire.Quote(text)) }

// UserItem implements [wire.Codec].
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	return wire.Format(userMessage, wire.Array(userBlocks.Of(text, attachments)...))
}

// Result implements [wire.Codec].
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	var b wire.Object
	b.Set("type", wire.Quote("tool_result"))
	b.Set("tool_use_id", wire.Quote(call.Call.ID))
	b.Set("toolset_name", wire.Optional(wire.Get(call.Raw, "toolset_name").Text()))
	text, attachments := r.Content(), r.Attachments()
	switch {
	case len(attachments) > 0:
		// The API takes only text in a result that is marked as an error.
		if r.IsError {
			text = "The call failed.\n" + text
		}
		b.Set("content", wire.Array(userBlocks.Of(text, attachments)...))
		return b.JSON()
	case !wire.Blank(text):
		b.Set("content", wire.Quote(text))
	case r.IsError:
		b.Set("content", wire.Quote(wire.NoText))
	}
	b.Set("is_error", wire.Optional(r.IsError))
	return b.JSON()
}

func isUsers(message wire.JSON) bool { return bytes.HasPrefix(message, []byte(`{"role":"user"`)) }

// join makes one message of neighbours that have one role.
func join(a, b wire.JSON) wire.JSON {
	if isUsers(a) != isUsers(b) {
		return nil
	}
	_, blocks, _ := bytes.Cut(b, []byte("["))
	return slices.Concat(bytes.TrimSuffix(a, []byte("]}")), []byte(","), blocks)
}

// Reply implements [wire.Codec].
func (Codec) Reply(h *wire.History, t wire.Turn) []wire.JSON {
	var blocks []wire.JSON
	for _, p := range t.Pieces {
		switch c := p.Call; {
		case p.IsCall:
			call := wire.Format(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, wire.Quote(c.ID), wire.Quote(c.Name), wire.JSON(c.Args))
			blocks = append(blocks, wire.Joined(call, p.Fields))
		case p.Span != nil && !p.Blank():
			blocks = append(blocks, wire.Joined(TextBlock(p.Text), p.Fields))
		case p.Opaque() && accepted(h, t, p.Fields):
			blocks = append(blocks, p.Fields)
		}
	}
	// A message cannot end in thinking, as a reply that was cut off does.
	for len(blocks) > 0 && IsThinking(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	if len(blocks) == 0 {
		return nil
	}
	return []wire.JSON{wire.Format(assistantMessage, wire.Array(blocks...))}
}

// accepted reports whether the server takes back a block that is neither text nor a call.
func accepted(h *wire.History, t wire.Turn, block wire.JSON) bool {
	switch kind := wire.TypeOf(block); {
	case IsThinking(block):
		unsigned := kind == "thinking" && wire.Get(block, "signature").Text() == ""
		return !t.Payload.Stale && (!unsigned || !h.Has(wire.SignedThinkingOnly))
	case strings.HasSuffix(kind, "_tool_use"):
		id := wire.Get(block, "id").Text()
		answers := func(m llm.Message) bool {
			m.Payload = h.Own(m.Payload)
			return slices.ContainsFunc(wire.LayoutOf(m).Pieces, func(p wire.Piece) bool { return wire.Get(p.Fields, "tool_use_id").Text() == id })
		}
		answered := answers(t.Message) || slices.ContainsFunc(t.Later, answers)
		// The server's own call can wait for its result only while its turn goes on.
		h.Provisional = h.Provisional || !answered
		h.Sent[id] = answered || len(t.Later) == 0 && (t.Paused || len(t.Calls) > 0)
		return h.Sent[id]
	case strings.HasSuffix(kind, "_tool_result"):
		return h.Sent[wire.Get(block, "tool_use_id").Text()]
	default:
		return kind != ""
	}
}

// IsThinking reports whether a block holds reasoning.
func IsThinking(block wire.JSON) bool {
	kind := wire.TypeOf(block)
	return kind == "thinking" || kind == "redacted_thinking"
}
