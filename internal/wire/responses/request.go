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

type encoder struct {
	wire.Dialogue
	instructions, tools wire.JSON
	itemIDs             map[string]bool
}

// Encoder implements [wire.Codec].
func (c Codec) Encoder(_ wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	tools, err := wire.Tools(specs, "parameters", func(tool wire.Object) wire.JSON {
		// Without this, the API would make every optional argument required.
		tool.Set("strict", wire.JSON("false"))
		return wire.Joined(wire.JSON(`{"type":"function"}`), tool.JSON())
	})
	e := &encoder{instructions: wire.Optional(system), tools: tools, itemIDs: map[string]bool{}}
	e.Dialogue = wire.Dialogue{Codec: c, Reply: e.reply}
	return e, err
}

func (e *encoder) ValidID(id string) bool { return len(id) <= 64 }

func (e *encoder) Body(s wire.Settings) wire.Body {
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("instructions", e.instructions)
	o.Set("input", wire.HistoryHere)
	o.Set("tools", e.tools)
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
	return e.Dialogue.Body(o)
}
