package responses

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API tags this codec's payloads.
const API = "responses"

// Codec implements [wire.Codec].
type Codec struct{}

// options are the fields of a request that follow its tools.
type options struct {
	// Store is false: the history is ours, and every request carries all of it.
	Store       bool           `json:"store"`
	Include     []string       `json:"include,omitempty"`
	MaxTokens   int            `json:"max_output_tokens,omitzero"`
	Temperature *float64       `json:"temperature,omitzero"`
	Reasoning   wire.Object    `json:"reasoning,omitempty"`
	ToolChoice  jsontext.Value `json:"tool_choice,omitzero"`
	Stream      bool           `json:"stream,omitzero"`
}

type tool struct {
	Type        string      `json:"type"`
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	Parameters  wire.Object `json:"parameters"`
	// Strict is false, or the API would make every optional argument required.
	Strict bool `json:"strict"`
}

type encoder struct {
	instructions, tools jsontext.Value
	input               wire.Elements
	err                 error

	itemIDs   map[string]bool
	usersTurn bool
}

// Encoder implements [wire.Codec].
func (Codec) Encoder(_ wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	e := &encoder{itemIDs: map[string]bool{}, usersTurn: true}
	if system != "" {
		e.instructions = wire.Quote(system)
	}
	var err error
	e.tools, err = wire.Tools(specs, func(spec llm.ToolSpec, schema wire.Object) tool {
		return tool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: schema}
	})
	return e, err
}

func (e *encoder) ValidID(id string) bool { return len(id) <= 64 }

func (e *encoder) Body(s wire.Settings) (wire.Body, error) {
	fields := wire.Strings("model", s.Model)
	if e.instructions != nil {
		fields.Set("instructions", e.instructions)
	}
	fields.Set("input", nil)
	if e.tools != nil {
		fields.Set("tools", e.tools)
	}
	last := ""
	if e.usersTurn {
		last = `{"type":"message","role":"user","content":"` + wire.GoOn + `"}`
	}
	rest, err := wire.ObjectOf(optionsOf(s))
	return wire.Body{Fields: append(fields, rest...), History: e.input.Array(last)}, err
}

func optionsOf(s wire.Settings) options {
	o := options{MaxTokens: s.MaxTokens, Temperature: s.Temperature, ToolChoice: toolChoice(s.Settings), Stream: s.Stream}
	if !s.Has(wire.NoEncryptedReasoning) {
		o.Include = []string{"reasoning.encrypted_content"}
	}
	if s.Effort != "" {
		o.Reasoning = wire.Strings("effort", s.Effort)
	}
	return o
}

func toolChoice(s llm.Settings) jsontext.Value {
	switch {
	case s.Tool != "":
		return fmt.Appendf(nil, `{"type":"function","name":%s}`, wire.Quote(s.Tool))
	case s.ToolChoice != "":
		return wire.Quote(string(s.ToolChoice))
	}
	return nil
}
