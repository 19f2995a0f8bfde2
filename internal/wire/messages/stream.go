package messages

import (
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

type stream struct {
	message, usage wire.Object
	blocks         []*partialBlock
	byIndex        map[int]*partialBlock
}

type partialBlock struct {
	kind   string
	fields wire.Object
	input  wire.Pieces
}

// Stream implements [wire.Codec].
func (Codec) Stream() wire.Stream { return &stream{byIndex: map[int]*partialBlock{}} }

func (s *stream) Event(event scan.Value) (step wire.Step, err error) {
	index, delta := event.Get("index").Count(), event.Get("delta")
	switch event.Get("type").Text() {
	case "message_start":
		message := event.Get("message")
		s.message.Merge(message)
		s.usage.Merge(message.Get("usage"))
		for _, block := range message.Get("content").Elements() {
			s.start(block, &step)
		}
	case "content_block_start":
		s.byIndex[index] = s.start(event.Get("content_block"), &step)
	case "content_block_delta":
		if s.byIndex[index] == nil {
			return step, wire.Malformed(fmt.Errorf("block %d never started", index))
		}
		step.Text = s.byIndex[index].add(delta)
	case "message_delta":
		s.message.Merge(delta)
		s.message.GrowAll(event, "type", "delta", "usage")
		// The counts are running totals, and some servers write 0 for one that they do not know.
		for _, count := range event.Get("usage").Members() {
			if string(count.Raw) != "0" {
				s.usage.Grow(string(count.Key), count)
			}
		}
		step.Closes = s.message.Get("stop_reason").Scalar() != ""
	case "message_stop":
		step.Last = true
	}
	return step, nil
}

// start begins a block, and adds to step what that holds already.
func (s *stream) start(block scan.Value, step *wire.Step) *partialBlock {
	b := &partialBlock{kind: block.Get("type").Text()}
	s.blocks = append(s.blocks, b)
	b.fields.Merge(block)
	step.Text += b.textIn(block)
	step.Calls = append(step.Calls, wire.CallsIn(part.Content(block))...)
	return b
}

// add takes a delta, and returns its text.
func (b *partialBlock) add(delta scan.Value) string {
	b.fields.GrowAll(delta, "type", "partial_json", "citation")
	b.input.Add(delta.Get("partial_json").Scalar())
	if citation := delta.Get("citation"); citation.Kind() == '{' {
		b.fields.Grow("citations", scan.Of(wire.Array(citation.Raw)))
	}
	return b.textIn(delta)
}

func (b *partialBlock) textIn(piece scan.Value) string {
	if b.kind != "text" {
		return ""
	}
	return piece.Get("text").Scalar()
}

func (s *stream) Whole() (wire.JSON, error) {
	var blocks []wire.JSON
	for _, b := range s.blocks {
		switch input := b.input.String(); {
		case input == "":
		case b.kind == "tool_use":
			// As a string, so that the call gets this text even if it is not JSON.
			b.fields.Set("input", wire.Quote(input))
		default:
			b.fields.Set("input", wire.JSON(wire.Arguments(input)))
		}
		blocks = append(blocks, b.fields.JSON())
	}
	s.message.Set("content", wire.Array(blocks...))
	s.message.Set("usage", s.usage.JSON())
	return s.message.JSON(), nil
}
