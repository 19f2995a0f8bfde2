package ollama

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Read implements [wire.Codec].
func (c Codec) Read(body scan.Value) (*wire.Response, error) {
	if !body.Has("message", "done") {
		return nil, wire.ErrForeign
	}
	message := body.Get("message")
	r := &wire.Response{Reason: body.Get("done_reason").Scalar()}
	r.Text = message.Get("content").Scalar()
	r.Usage = Usage(body)
	r.Payload = wire.NewPayload(c.Name(), wire.With(nil, "thinking", wire.Optional(message.Get("thinking").Text())))
	r.Parts = []wire.Part{{Raw: wire.ObjectOf(message, "role", "tool_calls", "function_call").JSON(), Text: r.Text}}
	for _, p := range part.CallsOf(message) {
		function := wire.With(wire.Get(p.Raw, "function").Raw, "arguments", wire.JSON(wire.Arguments(p.String())))
		r.Parts = append(r.Parts, wire.Part{Raw: wire.With(p.Raw, "function", function), Call: new(wire.CallOf(&p))})
	}
	return r, nil
}

// Usage reads the token count in a response.
func Usage(v scan.Value) llm.Usage {
	return llm.Usage{Input: v.Get("prompt_eval_count").Count(), Output: v.Get("eval_count").Count(), CacheRead: v.Get("prompt_eval_cached_count").Count()}
}

// stream joins lines that are each shaped like a whole response.
type stream struct{ response, message wire.Object }

// Stream implements [wire.Codec].
func (Codec) Stream() wire.Stream { return &stream{} }

func (s *stream) Event(event scan.Value) (wire.Step, error) {
	if !event.Has("message", "done") {
		return wire.Step{}, wire.ErrForeign
	}
	message := event.Get("message")
	s.message.GrowAll(message)
	s.response.Merge(event)
	return wire.Step{Text: message.Get("content").Text(), Calls: wire.CallsIn(part.CallsOf(message)), Last: event.Get("done").True()}, nil
}

func (s *stream) Whole() (wire.JSON, error) {
	s.response.Set("message", s.message.JSON())
	return s.response.JSON(), nil
}
