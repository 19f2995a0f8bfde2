package gemini

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// stream joins events that are each shaped like a whole response.
type stream struct {
	onText              func(string)
	response, candidate wire.Object
	parts               []wire.Object
	// growing says what the last part is, if more of it can follow.
	growing part.Kind
}

// Stream implements [wire.Codec].
func (Codec) Stream(onText func(string)) wire.Stream { return &stream{onText: onText} }

func (s *stream) Event(event scan.Value) (wire.Step, error) {
	candidate, others := wire.Choose(event.Get("candidates"), PartsOf)
	s.response.Merge(event)
	s.candidate.Merge(candidate)
	parts := PartsOf(candidate)
	for i := range parts {
		s.add(&parts[i])
	}
	closes := candidate.Get("finishReason").Scalar() != "" || event.Get("promptFeedback").Get("blockReason").Given()
	return wire.Step{Calls: append(wire.CallsIn(parts), others...), Closes: closes}, nil
}

// add joins a text to the one before it, unless either has a signature.
func (s *stream) add(p *part.Part) {
	if p.Kind == part.Text {
		s.onText(p.String())
	}
	raw, kind := scan.Of(p.Raw), part.Other
	if (p.Kind == part.Text || p.Kind == part.Reasoning) && len(wire.ObjectOf(raw, "text", "thought")) == 0 {
		kind = p.Kind
	}
	if kind == part.Other || kind != s.growing {
		s.parts = append(s.parts, nil)
	}
	s.growing = kind
	s.parts[len(s.parts)-1].GrowAll(raw)
}

func (s *stream) Whole() (wire.JSON, error) {
	var parts []wire.JSON
	for _, p := range s.parts {
		parts = append(parts, p.JSON())
	}
	s.candidate.Set("content", Content("model", parts))
	s.response.Set("candidates", wire.Array(s.candidate.JSON()))
	return s.response.JSON(), nil
}
