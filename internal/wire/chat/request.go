package chat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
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
	Content    parts      `json:"content"`
	ToolCalls  []sentCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	reasoning
}

// parts is a message's content. It is sent as null if there is none, and as a
// string if it is one text, since many servers know nothing else.
type parts []part

type part struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Thinking  []part `json:"thinking,omitempty"`
	Signature string `json:"signature,omitempty"`
}

func plain(text string) parts { return parts{{Type: "text", Text: text}} }

// MarshalJSONTo implements [json.MarshalerTo].
func (p parts) MarshalJSONTo(enc *jsontext.Encoder) error {
	switch {
	case len(p) == 0:
		return enc.WriteToken(jsontext.Null)
	case len(p) == 1 && p[0].Type == "text":
		return enc.WriteToken(jsontext.String(p[0].Text))
	}
	return json.MarshalEncode(enc, []part(p))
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
	turns, err := wire.Turns(req, API, s.Origin, func(id string) bool {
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
		out = append(out, sent{Role: "system", Content: plain(system)})
	}
	usersTurn := true
	// DeepSeek wants reasoning_content on each assistant message once it reasons,
	// also on those that it did not write.
	reasons := quirks.Has(wire.ReasoningOnEveryReply)
	user := func(text string) {
		out = append(out, sent{Role: "user", Content: plain(text)})
		usersTurn = false
	}
	assistant := func(t wire.Turn) {
		m := assistantMessage(t, quirks)
		if reasons = reasons || m.ReasoningContent != nil; reasons && m.ReasoningContent == nil {
			m.ReasoningContent = new(wire.String)
		}
		out = append(out, m)
		for _, c := range t.Calls {
			out = append(out, sent{Role: "tool", ToolCallID: c.ID, Content: plain(c.Result.Content())})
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

// standIn is the signature that Google documents for a call that Gemini did not make.
const standIn = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func assistantMessage(t wire.Turn, quirks wire.Quirks) sent {
	back := echo(t.Payload, quirks)
	m := sent{Role: "assistant", reasoning: back.reasoning}
	if back.Thinking.Text != "" {
		m.Content = parts{back.Thinking.part()}
	}
	if !wire.Blank(t.Text) {
		m.Content = append(m.Content, plain(t.Text)...)
	}
	for i, c := range t.Calls {
		call := sentCall{ID: c.ID, Type: "function", Extra: echo(c.Payload, quirks).Extra}
		if i == 0 && call.Extra == nil && back.Details == nil && quirks.Has(wire.SignedCalls) {
			call.Extra = jsontext.Value(standIn)
		}
		call.Function.Name, call.Function.Arguments = c.Name, c.Args
		m.ToolCalls = append(m.ToolCalls, call)
	}
	return m
}

// echo returns the reasoning that goes back to the server.
func echo(p *llm.Payload, quirks wire.Quirks) kept {
	var k kept
	if p == nil || wire.Unmarshal(p.Data, &k) != nil {
		return kept{}
	}
	byClaude := func(d wire.Object) bool { return strings.HasPrefix(d.Text("format"), "anthropic") }
	switch {
	case quirks.Has(wire.NoReasoningFields):
		k.reasoning = reasoning{}
	case quirks.Has(wire.OnlyReasoningField):
		k.reasoning = reasoning{Reasoning: k.Reasoning}
	case p.Stale && slices.ContainsFunc(k.Details, byClaude):
		// Claude's signatures are bound to the history behind a router, too.
		k.reasoning = reasoning{}
	}
	return k
}
