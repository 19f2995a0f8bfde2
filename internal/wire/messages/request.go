package messages

import (
	"cmp"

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

type request struct {
	Model        string        `json:"model"`
	MaxTokens    int           `json:"max_tokens"`
	System       []wire.Object `json:"system,omitempty"`
	Tools        []tool        `json:"tools,omitempty"`
	Messages     []sent        `json:"messages"`
	Temperature  *float64      `json:"temperature,omitzero"`
	Thinking     wire.Object   `json:"thinking,omitempty"`
	OutputConfig wire.Object   `json:"output_config,omitempty"`
	ToolChoice   wire.Object   `json:"tool_choice,omitempty"`
	Stream       bool          `json:"stream,omitzero"`
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Schema      wire.Object    `json:"input_schema"`
	Cache       jsontext.Value `json:"cache_control,omitzero"`
}

// Encode implements [wire.Codec].
func (Codec) Encode(s wire.Settings, req llm.Request) (wire.Object, error) {
	turns, err := wire.Turns(req, API, s.Origin, wire.IsName)
	if err != nil {
		return nil, err
	}
	body := request{
		Model: s.Model, MaxTokens: cmp.Or(s.MaxTokens, DefaultMaxTokens), Temperature: s.Temperature, Stream: s.Stream,
		Messages: history(turns, s.Has(wire.SignedThinkingOnly)),
	}
	if !wire.Blank(req.System) {
		body.System = []wire.Object{textBlock(req.System)}
	}
	for _, spec := range req.Tools {
		schema, err := wire.Schema(spec)
		if err != nil {
			return nil, err
		}
		body.Tools = append(body.Tools, tool{Name: spec.Name, Description: spec.Description, Schema: schema})
	}
	body.setEffort(s)
	body.ToolChoice = toolChoice(s.Settings)
	body.markCache()
	return wire.ObjectOf(body)
}

func (r *request) setEffort(s wire.Settings) {
	switch {
	case s.Effort == "":
	case s.Effort != "none":
		r.Thinking = typed("adaptive")
		r.OutputConfig.Set("effort", wire.Quote(s.Effort))
	case s.Has(wire.AlwaysThinks):
		r.OutputConfig.Set("effort", wire.Quote("low"))
	case s.Has(wire.ThinksBetweenTools):
		r.Thinking = typed("between_tools")
	default:
		r.Thinking = typed("disabled")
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

// markCache sets three of the four marks allowed: after the tools and system
// prompt, which runs share; at the end, for the next request; and where the last
// request ended, since the server looks back only 20 blocks from a mark.
func (r *request) markCache() {
	mark := jsontext.Value(`{"type":"ephemeral"}`)
	if len(r.System) > 0 {
		r.System[0].Set("cache_control", mark)
	} else if len(r.Tools) > 0 {
		r.Tools[len(r.Tools)-1].Cache = mark
	}
	for i, left := len(r.Messages)-1, 2; i >= 0 && left > 0; i-- {
		if m := r.Messages[i]; m.Role == llm.User {
			m.Content[len(m.Content)-1].Set("cache_control", mark)
			left--
		}
	}
}

func typed(kind string) wire.Object { return wire.Object{{Name: "type", Value: wire.Quote(kind)}} }

func textBlock(text string) wire.Object {
	b := typed("text")
	b.Set("text", wire.Quote(text))
	return b
}

func callBlock(c wire.Call) wire.Object {
	b := typed("tool_use")
	b.Set("id", wire.Quote(c.ID))
	b.Set("name", wire.Quote(c.Name))
	b.Set("input", jsontext.Value(c.Args))
	return b
}

func resultBlock(c wire.Call) wire.Object {
	b := typed("tool_result")
	b.Set("tool_use_id", wire.Quote(c.ID))
	if content := c.Result.Content(); !wire.Blank(content) {
		b.Set("content", wire.Quote(content))
	} else if c.Result.IsError {
		b.Set("content", wire.Quote(wire.NoText))
	}
	if c.Result.IsError {
		b.Set("is_error", jsontext.Value("true"))
	}
	return b
}
