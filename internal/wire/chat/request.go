// Package chat is the codec of OpenAI's Chat Completions API, and of the servers that
// imitate it. A part of a reply is an element of tool_calls, or else the message's
// other members.
package chat

import (
	"regexp"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "openai" }

type encoder struct {
	wire.Dialogue
	quirks wire.Quirks
	tools  wire.JSON
	// DeepSeek wants reasoning_content on each assistant message once it reasons,
	// also on those that it did not write.
	reasons bool
}

// Encoder implements [wire.Codec].
func (c Codec) Encoder(s wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	tools, err := Tools(specs)
	e := &encoder{quirks: s.Quirks, tools: tools, reasons: s.Has(wire.ReasoningOnEveryReply)}
	e.Dialogue = wire.Dialogue{Codec: c, Reply: e.reply, Alternates: true, TextOnly: true}
	if !wire.Blank(system) {
		e.Append(wire.Format(`{"role":"system","content":%s}`, wire.Quote(system)))
	}
	return e, err
}

// Tools encodes a list of tools.
func Tools(specs []llm.ToolSpec) (wire.JSON, error) {
	return wire.Tools(specs, "parameters", func(tool wire.Object) wire.JSON {
		return wire.Format(`{"type":"function","function":%s}`, tool.JSON())
	})
}

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func (e *encoder) ValidID(id string) bool {
	return (len(id) <= 40 || !e.quirks.Has(wire.IDsUpTo40)) && (!e.quirks.Has(wire.IDsOfNine) || shortID.MatchString(id))
}

func (e *encoder) Body(s wire.Settings) wire.Body {
	limit, seed := "max_tokens", "seed"
	if s.Has(wire.MaxCompletionTokens) {
		limit = "max_completion_tokens"
	}
	if s.Has(wire.RandomSeed) {
		seed = "random_seed"
	}
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("messages", wire.HistoryHere)
	o.Set("tools", e.tools)
	o.Set(limit, wire.Optional(s.MaxTokens))
	o.Set("temperature", wire.Optional(s.Temperature))
	o.Set(seed, wire.Optional(s.Seed))
	o.Set("tool_choice", wire.Optional(string(s.ToolChoice)))
	if s.Tool != "" {
		o.Set("tool_choice", wire.Format(`{"type":"function","function":{"name":%s}}`, wire.Quote(s.Tool)))
	}
	o.Set("reasoning_effort", wire.Optional(s.Effort))
	o.Set("stream", wire.Optional(s.Stream))
	if s.Stream && !s.Has(wire.NoStreamOptions) {
		o.Set("stream_options", wire.JSON(`{"include_usage":true}`))
	}
	return e.Dialogue.Body(o)
}
