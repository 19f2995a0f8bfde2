package messages

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API tags this codec's payloads.
const API = "anthropic"

// DefaultMaxTokens is sent because the API requires a limit. It leaves room for thinking.
const DefaultMaxTokens = 16384

// Codec implements [wire.Codec].
type Codec struct{}

// options are the fields of a request that follow its messages.
type options struct {
	Temperature  *float64    `json:"temperature,omitzero"`
	Thinking     wire.Object `json:"thinking,omitempty"`
	OutputConfig wire.Object `json:"output_config,omitempty"`
	ToolChoice   wire.Object `json:"tool_choice,omitempty"`
	Stream       bool        `json:"stream,omitzero"`
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Schema      wire.Object    `json:"input_schema"`
	Cache       jsontext.Value `json:"cache_control,omitzero"`
}

// A request has three of the four cache marks allowed: after the tools and system
// prompt, which runs share; at the end, for the next request; and where the last
// request ended, since the server looks back only 20 blocks from a mark.
const cacheMark = `{"type":"ephemeral"}`

type encoder struct {
	system, tools jsontext.Value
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
		block := textBlock(system)
		block.Set("cache_control", jsontext.Value(cacheMark))
		e.system = wire.Array([]wire.Object{block})
	}
	left := len(specs)
	var err error
	e.tools, err = wire.Tools(specs, func(spec llm.ToolSpec, schema wire.Object) tool {
		t := tool{Name: spec.Name, Description: spec.Description, Schema: schema}
		left--
		if left == 0 && e.system == nil {
			t.Cache = jsontext.Value(cacheMark)
		}
		return t
	})
	return e, err
}

func (e *encoder) ValidID(id string) bool { return wire.IsName(id) }

// Body ends with an assistant's message only after a pause: anything else would be
// a prefill, which newer models reject.
func (e *encoder) Body(s wire.Settings) (wire.Body, error) {
	fields := wire.Strings("model", s.Model)
	fields.Set("max_tokens", jsontext.Value(strconv.Itoa(cmp.Or(s.MaxTokens, DefaultMaxTokens))))
	if e.system != nil {
		fields.Set("system", e.system)
	}
	if e.tools != nil {
		fields.Set("tools", e.tools)
	}
	fields.Set("messages", nil)
	o := options{Temperature: s.Temperature, ToolChoice: toolChoice(s.Settings), Stream: s.Stream}
	o.setEffort(s)
	rest, err := wire.ObjectOf(o)
	return wire.Body{Fields: append(fields, rest...), History: e.messages.array(e.usersTurn)}, err
}

func (o *options) setEffort(s wire.Settings) {
	switch {
	case s.Effort == "":
	case s.Effort != "none":
		o.Thinking = typed("adaptive")
		o.OutputConfig.Set("effort", wire.Quote(s.Effort))
	case s.Has(wire.AlwaysThinks):
		o.OutputConfig.Set("effort", wire.Quote("low"))
	case s.Has(wire.ThinksBetweenTools):
		o.Thinking = typed("between_tools")
	default:
		o.Thinking = typed("disabled")
	}
}

func toolChoice(s llm.Settings) wire.Object {
	switch {
	case s.Tool != "":
		return append(typed("tool"), wire.Member{Name: "name", Value: wire.Quote(s.Tool)})
	case s.ToolChoice == llm.CallRequired:
		return typed("any")
	case s.ToolChoice != "":
		return typed(string(s.ToolChoice))
	}
	return nil
}
