// Package messages is the codec of Anthropic's Messages API. A part of a reply is a
// content block.
package messages

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// DefaultMaxTokens is sent because the API requires a limit. It leaves room for thinking.
const DefaultMaxTokens = 16384

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "anthropic" }

// A request has three of the four cache marks allowed: after the tools and system
// prompt, which runs share; at the end, for the next request; and where the last
// request ended, since the server looks back only 20 blocks from a mark.
const cacheMark = `{"type":"ephemeral"}`

type encoder struct {
	system, tools wire.JSON
	// signedOnly is for Anthropic's own server, which rejects the unsigned thinking
	// that its imitators send and want back.
	signedOnly bool
	messages   messageList

	usersTurn bool
	// These hold the ids of the server's own calls: those that have a result, and
	// those that were sent.
	answered, used map[string]bool
}

// Encoder implements [wire.Codec].
func (Codec) Encoder(s wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	e := &encoder{signedOnly: s.Has(wire.SignedThinkingOnly), usersTurn: true, answered: map[string]bool{}, used: map[string]bool{}}
	if !wire.Blank(system) {
		e.system = wire.Array(wire.With(TextBlock(system), "cache_control", wire.JSON(cacheMark)))
	}
	left := len(specs)
	var err error
	e.tools, err = wire.Tools(specs, "input_schema", func(tool wire.Object) wire.JSON {
		left--
		if left == 0 && e.system == nil {
			tool.Set("cache_control", wire.JSON(cacheMark))
		}
		return tool.JSON()
	})
	return e, err
}

func (e *encoder) ValidID(id string) bool { return wire.IsName(id) }

// Body ends with an assistant's message only after a pause: anything else would be
// a prefill, which newer models reject.
func (e *encoder) Body(s wire.Settings) wire.Body {
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("max_tokens", wire.Number(cmp.Or(s.MaxTokens, DefaultMaxTokens)))
	o.Set("system", e.system)
	o.Set("tools", e.tools)
	o.Set("messages", wire.HistoryHere)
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
	return wire.Body{Fields: o, History: e.messages.array(e.usersTurn)}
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
