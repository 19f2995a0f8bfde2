package responses

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// stream builds the reply from whole items. Deltas are only passed on.
type stream struct {
	reader   part.Reader
	items    map[int]wire.JSON // by output index
	response wire.JSON

	spoke      bool
	item, part int // where the last text was
}

// Stream implements [wire.Codec].
func (Codec) Stream() wire.Stream { return &stream{items: map[int]wire.JSON{}} }

// Event passes over [DONE], which is a gateway's, and no proof of a whole reply.
func (s *stream) Event(event scan.Value) (step wire.Step, err error) {
	index, item := len(s.items), event.Get("item")
	if event.Get("output_index").Given() {
		index = event.Get("output_index").Count()
	}
	step.Calls = s.callsIn(item.List())
	switch kind := strings.TrimPrefix(event.Get("type").Text(), "response."); kind {
	case "output_text.delta", "refusal.delta":
		step.Text = s.say(event.Get("delta").Scalar(), index, event.Get("content_index").Count())
	case "output_item.done":
		if item.Kind() == '{' {
			s.items[index] = bytes.Clone(item.Raw)
		}
	case "completed", "incomplete", "failed":
		response := event.Get("response")
		s.response = bytes.Clone(response.Raw)
		if kind != "completed" || response.Get("status").Scalar() == "" {
			s.response = wire.With(s.response, "status", wire.Quote(kind))
		}
		return wire.Step{Calls: s.callsIn(response.Get("output").Elements()), Last: true}, wire.FaultIn(response)
	}
	return step, nil
}

func (s *stream) callsIn(items []scan.Value) (calls []llm.Call) {
	for _, item := range items {
		calls = append(calls, wire.CallsIn(s.reader.Read(item).Parts)...)
	}
	return calls
}

// say returns a piece of text after the separator that the whole reply will have before it.
func (s *stream) say(text string, item, part int) string {
	switch {
	case text == "":
		return ""
	case s.spoke && item != s.item:
		text = betweenMessages + text
	case s.spoke && part != s.part:
		text = "\n" + text
	}
	s.spoke = true
	s.item = item
	s.part = part
	return text
}

// Whole prefers the items as each was done: the last event may list none, and encrypts
// the reasoning anew.
func (s *stream) Whole() (wire.JSON, error) {
	if listed := wire.Elements(wire.Get(s.response, "output")); len(listed) > len(s.items) {
		for i, item := range listed {
			if s.items[i] == nil {
				s.items[i] = item
			}
		}
	}
	var output []wire.JSON
	said := false
	for _, index := range slices.Sorted(maps.Keys(s.items)) {
		output = append(output, s.items[index])
		said = said || part.TextOf(wire.Get(s.items[index], "content")) != ""
	}
	if s.spoke && !said && wire.Get(s.response, "status").Text() == "completed" {
		return nil, wire.Malformed(errors.New("its text came in pieces but never whole"))
	}
	return wire.With(s.response, "output", wire.Array(output...)), nil
}
