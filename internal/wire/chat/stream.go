package chat

import (
	"cmp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

type stream struct {
	// These are the members of the response, of its choice and of its message.
	response, choice, message wire.Object
	text                      strings.Builder
	thinking                  wire.Object
	details                   []wire.Object
	calls                     callDeltas
	reason                    string
}

// Stream implements [wire.Codec].
func (Codec) Stream() wire.Stream { return &stream{} }

// Event waits for [DONE], since an error can still follow a finish reason.
func (s *stream) Event(event scan.Value) (wire.Step, error) {
	if wire.IsEndMark(event) {
		return wire.Step{Last: true}, nil
	}
	choice, others, err := firstChoice(event)
	if err != nil {
		return wire.Step{}, err
	}
	if usageIn(event).Given() || s.response.Get("id").Text() == "" {
		s.response.Merge(event)
	}
	reason := choice.Get("finish_reason").Scalar()
	// A second, ordinary reason must not hide a first that was not.
	if s.reason == "" || s.reason == "stop" || s.reason == "tool_calls" {
		s.reason = cmp.Or(reason, s.reason)
	}
	s.choice.GrowAll(choice, "delta", "message", "logprobs")
	delta := choice.Either("delta", "message")
	calls := part.CallsOf(delta)
	step := wire.Step{Calls: append(wire.CallsIn(calls), others...), Closes: reason != ""}
	// A gateway may stream the whole reply as one message, and may do that after its pieces.
	if choice.Get("delta").Given() || s.text.Len() == 0 && len(s.calls.list) == 0 {
		step.Text = part.TextOf(delta.Get("content"))
		s.text.WriteString(step.Text)
		s.add(delta, calls)
	}
	return step, nil
}

// add takes all of a delta but its text.
func (s *stream) add(delta scan.Value, calls []part.Part) {
	addThinking(&s.thinking, delta.Get("content"))
	s.message.GrowAll(delta, "content", "reasoning_details", "tool_calls", "function_call")
	for _, detail := range delta.Get("reasoning_details").List() {
		s.addDetail(detail)
	}
	for i := range calls {
		s.calls.add(&calls[i])
	}
}

// addDetail takes one of OpenRouter's reasoning_details, whose text comes in pieces and
// whose signature comes last.
func (s *stream) addDetail(piece scan.Value) {
	kind, last := piece.Get("type").Text(), len(s.details)-1
	goesOn := last >= 0 && (kind == "reasoning.text" || kind == "reasoning.summary") && s.details[last].Get("type").Text() == kind &&
		s.details[last].Get("index").Scalar() == piece.Get("index").Scalar() && s.details[last].Get("signature").Text() == ""
	if !goesOn {
		s.details = append(s.details, nil)
	}
	for _, member := range piece.Members() {
		if !goesOn || member.Scalar() != "" {
			s.details[len(s.details)-1].Grow(string(member.Key), member)
		}
	}
}

func (s *stream) Whole() (wire.JSON, error) {
	s.message.Set("content", contentJSON(s.text.String(), scan.Of(s.thinking.JSON())))
	var details []wire.JSON
	for _, detail := range s.details {
		details = append(details, detail.JSON())
	}
	s.message.Set("reasoning_details", wire.OptionalArray(details))
	s.message.Set("tool_calls", wire.Array(s.calls.calls()...))
	s.choice.Set("message", s.message.JSON())
	s.choice.Set("finish_reason", wire.Quote(s.reason))
	s.response.Set("object", wire.Quote("chat.completion"))
	s.response.Set("choices", wire.Array(s.choice.JSON()))
	return s.response.JSON(), nil
}
