package chat

import (
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API tags this codec's payloads.
const API = "openai"

// Codec implements [wire.Codec].
type Codec struct{}

// options are the fields of a request that follow its tools.
type options struct {
	MaxTokens           int            `json:"max_tokens,omitzero"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitzero"`
	Temperature         *float64       `json:"temperature,omitzero"`
	Seed                *int64         `json:"seed,omitzero"`
	RandomSeed          *int64         `json:"random_seed,omitzero"`
	ToolChoice          jsontext.Value `json:"tool_choice,omitzero"`
	Effort              string         `json:"reasoning_effort,omitempty"`
	Stream              bool           `json:"stream,omitzero"`
	StreamOptions       jsontext.Value `json:"stream_options,omitzero"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string      `json:"name"`
		Description string      `json:"description,omitempty"`
		Parameters  wire.Object `json:"parameters"`
	} `json:"function"`
}

type encoder struct {
	quirks   wire.Quirks
	tools    jsontext.Value
	messages wire.Elements
	err      error

	usersTurn bool
	// DeepSeek wants reasoning_content on each assistant message once it reasons,
	// also on those that it did not write.
	reasons bool
}

// Encoder implements [wire.Codec].
func (Codec) Encoder(s wire.Settings, system string, specs []llm.ToolSpec) (wire.Encoder, error) {
	e := &encoder{quirks: s.Quirks, usersTurn: true, reasons: s.Has(wire.ReasoningOnEveryReply)}
	if !wire.Blank(system) {
		e.add(sent{Role: "system", Content: plain(system)})
	}
	var err error
	e.tools, err = wire.Tools(specs, func(spec llm.ToolSpec, schema wire.Object) tool {
		t := tool{Type: "function"}
		t.Function.Name = spec.Name
		t.Function.Description = spec.Description
		t.Function.Parameters = schema
		return t
	})
	return e, err
}

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func (e *encoder) ValidID(id string) bool {
	return (len(id) <= 40 || !e.quirks.Has(wire.IDsUpTo40)) && (!e.quirks.Has(wire.IDsOfNine) || shortID.MatchString(id))
}

// Body has the user or a tool speak last.
func (e *encoder) Body(s wire.Settings) (wire.Body, error) {
	fields := wire.Object{{Name: "model", Value: wire.Quote(s.Model)}, {Name: "messages"}}
	if e.tools != nil {
		fields.Set("tools", e.tools)
	}
	last := ""
	if e.usersTurn {
		last = `{"role":"user","content":"` + wire.GoOn + `"}`
	}
	rest, err := wire.ObjectOf(optionsOf(s))
	return wire.Body{Fields: append(fields, rest...), History: e.messages.Array(last)}, err
}

func optionsOf(s wire.Settings) options {
	o := options{Temperature: s.Temperature, Effort: s.Effort, Stream: s.Stream, ToolChoice: toolChoice(s.Settings)}
	if s.Has(wire.MaxCompletionTokens) {
		o.MaxCompletionTokens = s.MaxTokens
	} else {
		o.MaxTokens = s.MaxTokens
	}
	if s.Has(wire.RandomSeed) {
		o.RandomSeed = s.Seed
	} else {
		o.Seed = s.Seed
	}
	if s.Stream && !s.Has(wire.NoStreamOptions) {
		o.StreamOptions = jsontext.Value(`{"include_usage":true}`)
	}
	return o
}

func toolChoice(s llm.Settings) jsontext.Value {
	switch {
	case s.Tool != "":
		return fmt.Appendf(nil, `{"type":"function","function":{"name":%s}}`, wire.Quote(s.Tool))
	case s.ToolChoice != "":
		return wire.Quote(string(s.ToolChoice))
	}
	return nil
}
