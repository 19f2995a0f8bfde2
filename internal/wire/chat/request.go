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

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	return wire.Manners{Alternates: true, TextOnly: true, ValidID: validID}
}

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func validID(id string, q wire.Quirks) bool {
	return (len(id) <= 40 || !q.Has(wire.IDsUpTo40)) && (!q.Has(wire.IDsOfNine) || shortID.MatchString(id))
}

// Tools implements [wire.Codec].
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Tools(specs, `{"type":"function","function":{%s,"parameters":%s}}`)
}

// Messages returns a history's items after its system prompt.
func Messages(h *wire.History) []wire.JSON {
	if wire.Blank(h.System) {
		return h.Items()
	}
	return h.Items(wire.Format(`{"role":"system","content":%s}`, wire.Quote(h.System)))
}

// Request implements [wire.Codec].
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	limit, seed := "max_tokens", "seed"
	if s.Has(wire.MaxCompletionTokens) {
		limit = "max_completion_tokens"
	}
	if s.Has(wire.RandomSeed) {
		seed = "random_seed"
	}
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("messages", wire.ItemsHere)
	o.Set("tools", h.Tools)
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
	return wire.Body{Fields: o, Items: Messages(h)}
}
