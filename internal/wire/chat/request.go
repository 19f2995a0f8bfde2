package chat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API tags this codec's payloads.
const API = "openai"

// Codec implements [wire.Codec].
type Codec struct{}

type request struct {
	Model               string         `json:"model"`
	Messages            []sent         `json:"messages"`
	Tools               []tool         `json:"tools,omitempty"`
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

type sent struct {
	Role       string     `json:"role"`
	Content    *string    `json:"content"`
	ToolCalls  []sentCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	reasoning
}

type sentCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra jsontext.Value `json:"extra_content,omitzero"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string      `json:"name"`
		Description string      `json:"description,omitempty"`
		Parameters  wire.Object `json:"parameters"`
	} `json:"function"`
}

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

// Encode implements [wire.Codec].
func (Codec) Encode(s wire.Settings, req llm.Request) (wire.Object, error) {
	turns, err := wire.Turns(req, API, func(id string) bool {
		return (len(id) <= 40 || !s.Has(wire.IDsUpTo40)) && (!s.Has(wire.IDsOfNine) || shortID.MatchString(id))
	})
	if err != nil {
		return nil, err
	}
	body := request{Model: s.Model, Messages: history(req.System, turns, s.Quirks), Temperature: s.Temperature, Effort: s.Effort, Stream: s.Stream}
	if s.Has(wire.MaxCompletionTokens) {
		body.MaxCompletionTokens = s.MaxTokens
	} else {
		body.MaxTokens = s.MaxTokens
	}
	if s.Has(wire.RandomSeed) {
		body.RandomSeed = s.Seed
	} else {
		body.Seed = s.Seed
	}
	body.ToolChoice = toolChoice(s.Settings)
	if s.Stream && !s.Has(wire.NoStreamOptions) {
		body.StreamOptions = jsontext.Value(`{"include_usage":true}`)
	}
	for _, spec := range req.Tools {
		t := tool{Type: "function"}
		t.Function.Name, t.Function.Description = spec.Name, spec.Description
		if t.Function.Parameters, err = wire.Schema(spec); err != nil {
			return nil, err
		}
		body.Tools = append(body.Tools, t)
	}
	return wire.ObjectOf(body)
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

// history makes user and assistant take turns, and the user or a tool speak
// last. Mistral's API and many local models' templates insist on that.
func history(system string, turns []wire.Turn, quirks wire.Quirks) []sent {
	var out []sent
	if !wire.Blank(system) {
		out = append(out, sent{Role: "system", Content: &system})
	}
	usersTurn := true
	// DeepSeek wants reasoning_content on each assistant message once it reasons,
	// also on those that it did not write.
	reasons := quirks.Has(wire.ReasoningOnEveryReply)
	user := func(text string) {
		out = append(out, sent{Role: "user", Content: &text})
		usersTurn = false
	}
	assistant := func(t wire.Turn) {
		m := assistantMessage(t, quirks)
		if reasons = reasons || m.ReasoningContent != nil; reasons && m.ReasoningContent == nil {
			m.ReasoningContent = new(wire.String)
		}
		out = append(out, m)
		for _, c := range t.Calls {
			out = append(out, sent{Role: "tool", ToolCallID: c.ID, Content: new(c.Result.Content())})
		}
		usersTurn = len(t.Calls) == 0
	}
	for _, t := range turns {
		switch {
		case t.Role == llm.User:
			if !usersTurn {
				assistant(wire.Turn{Text: wire.NoReply})
			}
			user(t.Text)
		case len(t.Calls) > 0 || !wire.Blank(t.Text):
			if usersTurn {
				user(wire.GoOn)
			}
			assistant(t)
		}
	}
	if usersTurn {
		user(wire.GoOn)
	}
	return out
}

func assistantMessage(t wire.Turn, quirks wire.Quirks) sent {
	m := sent{Role: "assistant", reasoning: echo(t.Payload, quirks)}
	if !wire.Blank(t.Text) {
		m.Content = &t.Text
	}
	for _, c := range t.Calls {
		call := sentCall{ID: c.ID, Type: "function", Extra: echo(c.Payload, quirks).Extra}
		call.Function.Name, call.Function.Arguments = c.Name, c.Args
		m.ToolCalls = append(m.ToolCalls, call)
	}
	return m
}

// echo returns the reasoning that goes back to the server.
func echo(p *llm.Payload, quirks wire.Quirks) reasoning {
	var r reasoning
	if p == nil || quirks.Has(wire.NoReasoningFields) || wire.Unmarshal(p.Data, &r) != nil {
		return reasoning{}
	}
	if quirks.Has(wire.OnlyReasoningField) {
		return reasoning{Reasoning: r.Reasoning}
	}
	// Claude's signatures are bound to the history behind a router, too.
	if p.Stale && slices.ContainsFunc(r.Details, func(d wire.Object) bool { return strings.HasPrefix(d.Text("format"), "anthropic") }) {
		return reasoning{}
	}
	return r
}
