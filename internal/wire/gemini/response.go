package gemini

import (
	"errors"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Usage reads the token count of one reply. Gemini's SDK for Python spells the names its own way.
func Usage(v scan.Value) llm.Usage {
	thoughts := v.Either("thoughtsTokenCount", "thoughts_token_count").Count()
	return llm.Usage{
		Input:     v.Either("promptTokenCount", "prompt_token_count").Count() + v.Either("toolUsePromptTokenCount", "tool_use_prompt_token_count").Count(),
		Output:    v.Either("candidatesTokenCount", "candidates_token_count").Count() + thoughts,
		CacheRead: v.Either("cachedContentTokenCount", "cached_content_token_count").Count(),
		Reasoning: thoughts,
	}
}

// PartsOf returns the parts of a candidate.
func PartsOf(candidate scan.Value) []part.Part {
	return part.Content(candidate.Get("content").Get("parts"))
}

// Read implements [wire.Codec]. A stream that is not asked for as events comes as a list.
func (c Codec) Read(body scan.Value) (*wire.Response, error) {
	if body.Kind() == '[' {
		return c.readList(body)
	}
	if !body.Has("candidates", "promptFeedback", "usageMetadata") {
		return nil, wire.ErrForeign
	}
	candidate, others := wire.Choose(body.Get("candidates"), PartsOf)
	var b wire.LayoutBuilder
	for _, p := range PartsOf(candidate) {
		raw := scan.Of(p.Raw)
		switch call := raw.Get(p.Type); {
		case p.Kind == part.Call && (call.Has("partialArgs") || call.Get("willContinue").True()):
			return nil, wire.Malformed(errors.New("a call's arguments come in pieces"))
		case p.Kind == part.Call:
			legal := wire.With(p.Raw, p.Type, wire.With(call.Raw, "args", wire.JSON(wire.Arguments(p.String()))))
			b.AddCall(legal, wire.CallOf(&p), wire.ObjectOf(raw, p.Type))
		case p.Kind == part.Text && len(raw.Members()) <= 1 && p.String() == "":
		case p.Kind == part.Text:
			b.AddText(p.Raw, p.String(), "", wire.ObjectOf(raw, "text"))
		default:
			b.AddOpaque(wire.Part{Raw: p.Raw})
		}
	}
	r := b.Response(c.Name())
	r.Reason = candidate.Get("finishReason").Scalar()
	r.Usage = Usage(body.Get("usageMetadata"))
	r.Sighted = others
	if body.Get("promptFeedback").Get("blockReason").Given() {
		r.Stop = llm.Refusal
	}
	// Other APIs' servers use this word for an ordinary end, so it is not among the facts.
	if r.Reason == "OTHER" {
		return nil, &wire.Fault{Message: "the reply ended with OTHER", Class: llm.Transient, Usage: r.Usage}
	}
	return r, nil
}

func (c Codec) readList(events scan.Value) (*wire.Response, error) {
	assembly := wire.Assemble(c)
	for _, event := range events.Elements() {
		if _, _, err := assembly.Take(wire.Event{Data: event.Raw}); err != nil {
			return nil, err
		}
	}
	return assembly.Response(0)
}

// stream joins events that are each shaped like a whole response.
type stream struct {
	response, candidate wire.Object
	parts               []wire.Object
	// growing says what the last part is, if more of it can follow.
	growing part.Kind
}

// Stream implements [wire.Codec].
func (Codec) Stream() wire.Stream { return &stream{} }

func (s *stream) Event(event scan.Value) (wire.Step, error) {
	candidate, others := wire.Choose(event.Get("candidates"), PartsOf)
	s.response.Merge(event)
	s.candidate.Merge(candidate)
	parts := PartsOf(candidate)
	step := wire.Step{Calls: append(wire.CallsIn(parts), others...)}
	for i := range parts {
		if parts[i].Kind == part.Text {
			step.Text += parts[i].String()
		}
		s.add(&parts[i])
	}
	step.Closes = candidate.Get("finishReason").Scalar() != "" || event.Get("promptFeedback").Get("blockReason").Given()
	return step, nil
}

// add joins a text to the one before it, unless either has a signature.
func (s *stream) add(p *part.Part) {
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
