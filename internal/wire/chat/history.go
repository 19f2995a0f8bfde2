package chat

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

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
	Type      string      `json:"type"`
	Text      string      `json:"text,omitempty"`
	Thinking  []part      `json:"thinking,omitempty"`
	Signature string      `json:"signature,omitempty"`
	Image     wire.Object `json:"image_url,omitempty"`
	File      wire.Object `json:"file,omitempty"`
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

// Add implements [wire.Encoder]. It makes user and assistant take turns, which
// Mistral's API and many local models' templates insist on.
func (e *encoder) Add(turns []wire.Turn) (bool, error) {
	for _, t := range turns {
		switch {
		case t.Role == llm.User:
			e.user(userParts(t.Text, t.Attachments))
		case len(t.Calls) > 0 || !wire.Blank(t.Text):
			e.assistant(t)
		}
	}
	return true, e.err
}

func (e *encoder) add(m sent) {
	if e.err == nil {
		e.err = e.messages.Add(m)
	}
}

func (e *encoder) user(content parts) {
	if !e.usersTurn {
		e.assistant(wire.Turn{Text: wire.NoReply})
	}
	e.add(sent{Role: "user", Content: content})
	e.usersTurn = false
}

func (e *encoder) assistant(t wire.Turn) {
	if e.usersTurn {
		e.user(plain(wire.GoOn))
	}
	m := assistantMessage(t, e.quirks)
	if e.reasons && m.ReasoningContent == nil {
		m.ReasoningContent = new(wire.String)
	}
	e.reasons = m.ReasoningContent != nil
	e.add(m)
	e.usersTurn = len(t.Calls) == 0

	// A tool's message can hold only text, so the user brings its attachments.
	var attached parts
	for _, c := range t.Calls {
		e.add(sent{Role: "tool", ToolCallID: c.ID, Content: plain(c.Result.Content())})
		if attachments := c.Result.Attachments(); len(attachments) > 0 {
			attached = append(attached, userParts(wire.OfCall+c.ID, attachments)...)
		}
	}
	if attached != nil {
		e.user(attached)
	}
}

func userParts(text string, attachments []llm.Attachment) (content parts) {
	if text != "" {
		content = plain(text)
	}
	for _, a := range attachments {
		if a.IsImage() {
			content = append(content, part{Type: "image_url", Image: wire.Strings("url", wire.DataURL(a))})
		} else {
			content = append(content, part{Type: "file", File: wire.Strings("filename", wire.FileName(a), "file_data", wire.DataURL(a))})
		}
	}
	return content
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
