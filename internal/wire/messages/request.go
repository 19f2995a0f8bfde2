// Package messages is the codec of Anthropic's Messages API. A part of a reply is a
// content block.
package messages

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// DefaultMaxTokens is sent because the API requires a limit. It leaves room for thinking.
const DefaultMaxTokens = 16384

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "anthropic" }

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	validID := func(id string, _ wire.Quirks) bool { return wire.IsName(id) }
	return wire.Manners{Pauses: true, ValidID: validID, ResultsIn: userMessage, Join: join}
}

// Tools implements [wire.Codec].
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Tools(specs, `{%s,"input_schema":%s}`)
}

// marked sets a cache mark on the last block or tool in compact JSON, which has this ending.
// A request has three of the four marks allowed: after the tools and system
// prompt, which runs share; at the end, for the next request; and where the last
// request ended, since the server looks back only 20 blocks from a mark.
func marked(value wire.JSON, ending string) wire.JSON {
	return slices.Concat(value[:len(value)-len(ending)], wire.JSON(`,"cache_control":{"type":"ephemeral"}`+ending))
}

// finished returns a history's messages with the user's last two marked.
func finished(messages []wire.JSON) []wire.JSON {
	// A paused reply can be the last message, which must not end in white space.
	if last := &messages[len(messages)-1]; !isUsers(*last) {
		blocks := wire.Elements(wire.Get(*last, "content"))
		if end := &blocks[len(blocks)-1]; wire.TypeOf(*end) == "text" {
			*end = wire.With(*end, "text", wire.Quote(strings.TrimRightFunc(wire.Get(*end, "text").Text(), wire.IsSpace)))
			*last = wire.Format(assistantMessage, wire.Array(blocks...))
		}
	}
	// The roles take turns, so the user has two of these.
	for i := max(len(messages)-wire.KeptApart, 0); i < len(messages); i++ {
		if isUsers(messages[i]) {
			messages[i] = marked(messages[i], "}]}")
		}
	}
	return messages
}

// Request implements [wire.Codec].
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("max_tokens", wire.Number(cmp.Or(s.MaxTokens, DefaultMaxTokens)))
	tools := h.Tools
	if !wire.Blank(h.System) {
		o.Set("system", marked(wire.Array(TextBlock(h.System)), "}]"))
	} else if tools != nil {
		tools = marked(tools, "}]")
	}
	o.Set("tools", tools)
	o.Set("messages", wire.ItemsHere)
	o.Set("temperature", wire.Optional(s.Temperature))
	switch {
	case s.Effort == "":
	case s.Effort != "none":
		o.Set("thinking", typed("adaptive"))
		o.Set("output_config", wire.With(nil, "effort", wire.Quote(s.Effort)))
	case s.Has(wire.AlwaysThinks):
		o.Set("output_config", wire.With(nil, "effort", wire.Quote("low")))
	case s.Has(wire.ThinksBetweenTools):
		o.Set("thinking", typed("between_tools"))
	default:
		o.Set("thinking", typed("disabled"))
	}
	o.Set("tool_choice", toolChoice(s.Settings))
	o.Set("stream", wire.Optional(s.Stream))
	return wire.Body{Fields: o, Items: finished(h.Items())}
}

func toolChoice(s llm.Settings) wire.JSON {
	switch {
	case s.Tool != "":
		return wire.With(typed("tool"), "name", wire.Quote(s.Tool))
	case s.ToolChoice == llm.CallRequired:
		return typed("any")
	case s.ToolChoice != "":
		return typed(string(s.ToolChoice))
	}
	return nil
}

func typed(kind string) wire.JSON { return wire.Format(`{"type":%s}`, wire.Quote(kind)) }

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
