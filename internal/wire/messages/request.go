// Package messages is the codec of Anthropic's Messages API. A part of a reply is a
// content block.
package messages

import (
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
