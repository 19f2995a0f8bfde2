// Package responses is the codec of OpenAI's Responses API. A part of a reply is an
// output item.
package responses

import (
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "responses" }

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	return wire.Manners{ValidID: func(id string, _ wire.Quirks) bool { return len(id) <= 64 }}
}

// Tools implements [wire.Codec]. If they were strict, the API would make every optional argument required.
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Tools(specs, `{"type":"function",%s,"parameters":%s,"strict":false}`)
}

// Request implements [wire.Codec].
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("instructions", wire.Optional(h.System))
	o.Set("input", wire.ItemsHere)
	o.Set("tools", h.Tools)
	// The history is ours, and every request carries all of it.
	o.Set("store", wire.JSON("false"))
	if !s.Has(wire.NoEncryptedReasoning) {
		o.Set("include", wire.JSON(`["reasoning.encrypted_content"]`))
	}
	o.Set("max_output_tokens", wire.Optional(s.MaxTokens))
	o.Set("temperature", wire.Optional(s.Temperature))
	if s.Effort != "" {
		o.Set("reasoning", wire.With(nil, "effort", wire.Quote(s.Effort)))
	}
	o.Set("tool_choice", wire.Optional(string(s.ToolChoice)))
	if s.Tool != "" {
		o.Set("tool_choice", wire.Format(`{"type":"function","name":%s}`, wire.Quote(s.Tool)))
	}
	o.Set("stream", wire.Optional(s.Stream))
	return wire.Body{Fields: o, Items: h.Items()}
}
