package messages

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

type event struct {
	Type    wire.String    `json:"type"`
	Error   jsontext.Value `json:"error"`
	Message response       `json:"message"`
	Index   wire.Count     `json:"index"`
	Block   wire.Object    `json:"content_block"`
	Usage   Usage          `json:"usage"`
	Delta   struct {
		Text       wire.String    `json:"text"`
		Thinking   wire.String    `json:"thinking"`
		Signature  wire.String    `json:"signature"`
		JSON       wire.String    `json:"partial_json"`
		Content    wire.String    `json:"content"`
		Citation   jsontext.Value `json:"citation"`
		StopReason wire.String    `json:"stop_reason"`
	} `json:"delta"`
}

type stream struct {
	limit    int
	onText   func(string)
	whole    response
	finished bool
	blocks   []*partialBlock
	byIndex  map[wire.Count]*partialBlock
}

type partialBlock struct {
	fields                             wire.Object
	isText                             bool
	text, thinking, signature, content strings.Builder
	input                              wire.Pieces
	citations                          []jsontext.Value
}

// Stream implements [wire.Codec].
func (Codec) Stream(limit int, onText func(string)) wire.Stream {
	return &stream{limit: limit, onText: onText, byIndex: map[wire.Count]*partialBlock{}}
}

func (s *stream) Event(data []byte) (bool, error) {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return false, wire.Malformed(err)
	}
	if e.Type == "error" || wire.IsFault(e.Error) {
		return false, wire.ParseFault(data)
	}
	switch e.Type {
	case "message_start":
		s.whole.StopReason, s.whole.Usage = e.Message.StopReason, e.Message.Usage
		for _, b := range e.Message.Content {
			s.start(b)
		}
	case "content_block_start":
		s.byIndex[e.Index] = s.start(e.Block)
	case "content_block_delta":
		return false, s.add(&e)
	case "message_delta":
		s.whole.StopReason = cmp.Or(e.Delta.StopReason, s.whole.StopReason)
		s.whole.Usage.update(e.Usage)
		s.finished = s.whole.StopReason != ""
	}
	return e.Type == "message_stop", nil
}

func (s *stream) Finished() bool { return s.finished }

func (s *stream) start(fields wire.Object) *partialBlock {
	b := &partialBlock{fields: fields, isText: fields.Text("type") == "text"}
	s.blocks = append(s.blocks, b)
	if b.isText {
		s.onText(fields.Text("text"))
	}
	return b
}

func (s *stream) add(e *event) error {
	b := s.byIndex[e.Index]
	if b == nil {
		return wire.Malformed(fmt.Errorf("block %d never started", e.Index))
	}
	if b.isText {
		b.text.WriteString(string(e.Delta.Text))
		s.onText(string(e.Delta.Text))
	}
	b.thinking.WriteString(string(e.Delta.Thinking))
	b.signature.WriteString(string(e.Delta.Signature))
	b.input.Add(string(e.Delta.JSON))
	b.content.WriteString(string(e.Delta.Content))
	if e.Delta.Citation.Kind() == '{' {
		b.citations = append(b.citations, e.Delta.Citation)
	}
	return nil
}

// update takes the counts that v has. They are running totals.
func (u *Usage) update(v Usage) {
	u.Input = cmp.Or(v.Input, u.Input)
	u.CacheRead = cmp.Or(v.CacheRead, u.CacheRead)
	u.CacheWrite = cmp.Or(v.CacheWrite, u.CacheWrite)
	u.Output = cmp.Or(v.Output, u.Output)
	u.OutputDetails = cmp.Or(v.OutputDetails, u.OutputDetails)
}

func (s *stream) Reply() (llm.Reply, error) {
	whole := s.whole
	for _, b := range s.blocks {
		fields, err := b.finish()
		if err != nil {
			return llm.Reply{}, wire.Malformed(err)
		}
		whole.Content = append(whole.Content, fields)
	}
	return whole.reply(s.limit)
}

func (b *partialBlock) finish() (wire.Object, error) {
	grow := func(name string, more *strings.Builder) {
		if more.Len() > 0 {
			b.fields.Set(name, wire.Quote(b.fields.Text(name)+more.String()))
		}
	}
	grow("text", &b.text)
	grow("thinking", &b.thinking)
	grow("signature", &b.signature)
	grow("content", &b.content)
	switch input := b.input.String(); {
	case input == "":
	case b.fields.Text("type") == "tool_use":
		// As a string, so that the call gets this text even if it is not JSON.
		b.fields.Set("input", wire.Quote(input))
	default:
		b.fields.Set("input", jsontext.Value(wire.Arguments(input)))
	}
	if b.citations == nil {
		return b.fields, nil
	}
	citations, err := wire.Marshal(b.citations)
	b.fields.Set("citations", citations)
	return b.fields, err
}
