package chat

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

type stream struct {
	limit  int
	onText func(string)

	content, refusal, reasoning strings.Builder
	thinking                    strings.Builder
	signature                   string
	reasoningContent            *strings.Builder // nil until the field comes
	details                     []*detail
	extra                       jsontext.Value
	calls                       callDeltas
	finishReason                string
	usage                       *Usage
}

// Stream implements [wire.Codec].
func (Codec) Stream(limit int, onText func(string)) wire.Stream {
	return &stream{limit: limit, onText: onText}
}

// Event waits for [DONE], since an error can still follow a finish reason.
func (s *stream) Event(data []byte) (bool, error) {
	if string(bytes.TrimSpace(data)) == "[DONE]" {
		return true, nil
	}
	r, first, err := parse(data)
	if err != nil {
		return false, err
	}
	s.usage = cmp.Or(r.Usage, s.usage)
	// A second, ordinary reason must not hide a first that was not.
	if s.finishReason == "" || s.finishReason == "stop" || s.finishReason == "tool_calls" {
		s.finishReason = cmp.Or(string(first.FinishReason), s.finishReason)
	}
	if first.Delta != nil {
		s.add(first.Delta)
	} else if first.Message != nil && s.content.Len() == 0 && len(s.calls.list) == 0 {
		s.add(first.Message) // a proxy that streams the whole reply as one event
	}
	return false, nil
}

func (s *stream) Finished() bool { return s.finishReason != "" }

func (s *stream) add(d *received) {
	s.content.WriteString(string(d.Content.text))
	s.onText(string(d.Content.text))
	s.thinking.WriteString(d.Content.thinking.Text)
	s.signature = cmp.Or(d.Content.thinking.Signature, s.signature)
	s.refusal.WriteString(string(d.Refusal))
	s.reasoning.WriteString(string(d.Reasoning))
	if d.ReasoningContent != nil {
		s.reasoningContent = cmp.Or(s.reasoningContent, &strings.Builder{})
		s.reasoningContent.WriteString(string(*d.ReasoningContent))
	}
	for _, fields := range d.Details {
		s.addDetail(fields)
	}
	if d.Extra.Kind() == '{' {
		s.extra = d.Extra
	}
	for i := range d.ToolCalls {
		s.calls.add(&d.ToolCalls[i])
	}
	if f := d.FunctionCall; f != nil && len(d.ToolCalls) == 0 && f.Name+f.Arguments != "" {
		s.calls.add(&ToolCall{Function: *f})
	}
}

// detail is one of OpenRouter's reasoning_details, whose text comes in pieces
// and whose signature comes last.
type detail struct {
	fields wire.Object
	field  string // the one that grows, if any
	text   strings.Builder
}

func (s *stream) addDetail(fields wire.Object) {
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[fields.Text("type")]
	var d *detail
	if len(s.details) > 0 {
		d = s.details[len(s.details)-1]
	}
	if d == nil || field == "" || d.field != field || d.fields.Text("index") != fields.Text("index") || d.fields.Text("signature") != "" {
		d = &detail{fields: fields, field: field}
		s.details = append(s.details, d)
	} else {
		for _, name := range []string{"signature", "id", "format"} {
			if fields.Text(name) != "" {
				d.fields.Set(name, fields.Get(name))
			}
		}
	}
	d.text.WriteString(fields.Text(field))
}

func (s *stream) Reply() (llm.Reply, error) {
	var m received
	m.Content = content{wire.Content(s.content.String()), thinking{s.thinking.String(), s.signature}}
	m.Refusal = wire.String(s.refusal.String())
	m.Reasoning, m.Extra = wire.String(s.reasoning.String()), s.extra
	if s.reasoningContent != nil {
		m.ReasoningContent = new(wire.String(s.reasoningContent.String()))
	}
	for _, d := range s.details {
		if d.field != "" && d.text.Len() > 0 {
			d.fields.Set(d.field, wire.Quote(d.text.String()))
		}
		m.Details = append(m.Details, d.fields)
	}
	m.ToolCalls = s.calls.calls()
	return m.reply(s.finishReason, s.usage, s.limit)
}
