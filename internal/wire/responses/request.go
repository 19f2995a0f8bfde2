package responses

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API tags this codec's payloads.
const API = "responses"

// Codec implements [wire.Codec].
type Codec struct{}

type request struct {
	Model        string        `json:"model"`
	Instructions string        `json:"instructions,omitempty"`
	Input        []wire.Object `json:"input"`
	Tools        []tool        `json:"tools,omitempty"`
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

// Encode implements [wire.Codec].
func (Codec) Encode(s wire.Settings, req llm.Request) (wire.Object, error) {
	turns, err := wire.Turns(req, API, s.Origin, func(id string) bool { return len(id) <= 64 })
	if err != nil {
		return nil, err
	}
	body := request{Model: s.Model, Instructions: req.System, Input: history(turns), MaxTokens: s.MaxTokens, Temperature: s.Temperature, Stream: s.Stream}
	if !s.Has(wire.NoEncryptedReasoning) {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	body.ToolChoice = toolChoice(s.Settings)
	if s.Effort != "" {
		body.Reasoning = object("effort", s.Effort)
	}
	for _, spec := range req.Tools {
		schema, err := wire.Schema(spec)
		if err != nil {
			return nil, err
		}
		body.Tools = append(body.Tools, tool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: schema})
	}
	return wire.ObjectOf(body)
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

func history(turns []wire.Turn) []wire.Object {
	var out []wire.Object
	ids := map[string]bool{}
	usersTurn := true
	for _, t := range turns {
		if t.Role == llm.User {
			out = append(out, message(llm.User, t.Text))
			usersTurn = false
			continue
		}
		items := assistantItems(t, ids)
		if len(items) == 0 {
			continue
		}
		if usersTurn {
			out = append(out, message(llm.User, wire.GoOn))
		}
		out = append(out, items...)
		for _, c := range t.Calls {
			out = append(out, object("type", "function_call_output", "call_id", c.ID, "output", c.Result.Content()))
		}
		usersTurn = len(t.Calls) == 0
	}
	if usersTurn {
		out = append(out, message(llm.User, wire.GoOn))
	}
	return out
}

// assistantItems sends a reply back. The API ties reasoning to the items after
// it by their ids, and rejects either without the other, so a reply goes back
// with all of its reasoning and ids or with none.
func assistantItems(t wire.Turn, ids map[string]bool) []wire.Object {
	pieces := t.Layout().Pieces
	blank := func(p wire.Piece) bool { return p.Text != nil && wire.Blank(p.Span(t.Text)) }
	for len(pieces) > 0 && (isReasoning(pieces[len(pieces)-1]) || blank(pieces[len(pieces)-1])) {
		pieces = pieces[:len(pieces)-1]
	}
	linked := link(pieces, ids)
	var items []wire.Object
	calls := t.Calls
	for _, p := range pieces {
		if !linked && (p.Opaque() || blank(p)) {
			continue
		}
		if !linked {
			p.Fields.Delete("id")
		}
		var item wire.Object
		switch {
		case p.Call:
			item = object("type", "function_call", "call_id", calls[0].ID, "name", calls[0].Name, "arguments", calls[0].Args)
			calls = calls[1:]
		case p.Text != nil && p.Fields.Get("id") != nil:
			item = object("type", "message", "role", "assistant", "status", "completed")
			item.Set("content", jsontext.Value(`[{"type":"output_text","text":`+string(wire.Quote(p.Span(t.Text)))+`,"annotations":[]}]`))
		case p.Text != nil:
			item = message(llm.Assistant, p.Span(t.Text))
		}
		items = append(items, append(item, p.Fields...))
	}
	return items
}

// link reports whether pieces can go back with their ids, which it adds to ids.
func link(pieces []wire.Piece, ids map[string]bool) bool {
	if !slices.ContainsFunc(pieces, wire.Piece.Opaque) {
		return false
	}
	for _, p := range pieces {
		// Nothing is stored, so the server cannot look reasoning up by its id.
		if isReasoning(p) && p.Fields.Text("encrypted_content") == "" && len(p.Fields.Get("content")) <= len("[]") {
			return false
		}
		id := p.Fields.Text("id")
		if ids[id] {
			return false
		}
		ids[id] = id != ""
	}
	return true
}

func isReasoning(p wire.Piece) bool { return p.Opaque() && p.Fields.Text("type") == "reasoning" }

func message(role llm.Role, text string) wire.Object {
	return object("type", "message", "role", string(role), "content", text)
}

// object takes names and string values in turn.
func object(pairs ...string) wire.Object {
	var o wire.Object
	for pair := range slices.Chunk(pairs, 2) {
		o.Set(pair[0], wire.Quote(pair[1]))
	}
	return o
}
