package messages

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Read implements [wire.Codec].
func (c Codec) Read(body scan.Value) (*wire.Response, error) {
	if body.Get("type").Text() != "message" && body.Get("content").Kind() != '[' {
		return nil, wire.ErrForeign
	}
	reason := body.Get("stop_reason").Scalar()
	var b wire.LayoutBuilder
	b.Paused = wire.Stop(reason) == llm.Paused
	for _, p := range part.Content(body.Get("content")) {
		block := scan.Of(p.Raw)
		var kept wire.Object
		switch {
		case p.Kind == part.Text:
			if citations := block.Get("citations"); len(citations.Elements()) > 0 {
				kept.Set("citations", citations.Raw)
			}
			b.AddText(p.Raw, p.String(), "", kept)
		case p.Kind == part.Call:
			kept.Set("toolset_name", wire.Optional(block.Get("toolset_name").Text()))
			// A call from the server's code execution must name it again.
			if caller := block.Get("caller"); caller.Kind() == '{' && caller.Get("type").Text() != "direct" {
				kept.Set("caller", caller.Raw)
			}
			b.AddCall(wire.With(p.Raw, "input", wire.JSON(wire.Arguments(p.String()))), wire.CallOf(&p), kept)
		case p.Type != "":
			b.AddOpaque(wire.Part{Raw: p.Raw})
		}
	}
	r := b.Response(c.Name())
	r.Reason = reason
	r.Usage = Usage(body.Get("usage"))
	return r, nil
}

// Usage reads the token count of one reply, whose input leaves the cache out.
func Usage(v scan.Value) llm.Usage {
	read, written := v.Get("cache_read_input_tokens").Count(), v.Get("cache_creation_input_tokens").Count()
	return llm.Usage{
		Input:      v.Get("input_tokens").Count() + read + written,
		Output:     v.Get("output_tokens").Count(),
		CacheRead:  read,
		CacheWrite: written,
		Reasoning:  v.Get("output_tokens_details").Get("thinking_tokens").Count(),
	}
}
