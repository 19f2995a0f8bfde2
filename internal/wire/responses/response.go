package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// betweenMessages joins the messages of one reply, such as a commentary and the
// final answer.
const betweenMessages = "\n\n"

// Read implements [wire.Codec].
func (c Codec) Read(body scan.Value) (*wire.Response, error) {
	if body.Get("output").Kind() != '[' && body.Get("object").Text() != "response" {
		return nil, wire.ErrForeign
	}
	if status := body.Get("status").Scalar(); status != "" && status != "completed" && status != "incomplete" {
		return nil, &wire.Fault{Message: "the response has the status " + status}
	}
	b := builder{stop: Stop(body), answered: map[string]bool{}}
	items := body.Get("output").Elements()
	for _, item := range items {
		if strings.HasSuffix(item.Get("type").Text(), "_output") {
			b.answered[item.Get("call_id").Scalar()] = true
		}
	}
	for _, item := range items {
		b.add(item)
	}
	if !slices.ContainsFunc(b.Pieces, wire.Piece.Opaque) {
		for i, p := range b.Pieces {
			b.Pieces[i].Fields = wire.ObjectOf(scan.Of(p.Fields), "id").Optional() // there is nothing to tie them to
		}
	}
	r := b.Response(c.Name())
	r.Reason = body.Get("incomplete_details").Get("reason").Scalar()
	r.Stop = b.stop
	r.Usage = Usage(body.Get("usage"))
	return r, nil
}

type builder struct {
	wire.LayoutBuilder
	reader part.Reader
	stop   llm.Stop
	// answered holds the ids of the calls whose outputs are in the same response.
	answered map[string]bool
}

func (b *builder) add(item scan.Value) {
	kind, m := item.Get("type").Text(), b.reader.Read(item)
	kept := func(names ...string) (o wire.Object) {
		for _, name := range names {
			o.Set(name, wire.Optional(item.Get(name).Text()))
		}
		return o
	}
	switch {
	case kind == "message" || kind == "" && m.Role != "":
		b.AddText(item.Raw, part.TextOf(item.Get("content")), betweenMessages, kept("id", "phase"))
		if part.Has(m.Parts, part.Refusal) {
			b.stop = llm.Refusal
		}
	case kind == "":
	case m.Role != "" || m.Parts[0].Kind != part.Call:
		b.AddOpaque(wire.Part{Raw: item.Raw})
	case kind == "function_call":
		b.AddCall(item.Raw, wire.CallOf(&m.Parts[0]), kept("id", "namespace"))
	case kind != "custom_tool_call" && b.answered[m.Parts[0].ID]:
		b.AddOpaque(wire.Part{Raw: item.Raw, Call: new(wire.CallOf(&m.Parts[0])), Answered: true})
	default:
		b.AddCall(item.Raw, wire.CallOf(&m.Parts[0]), nil)
	}
	if part.Has(m.Parts, part.Call) && item.Get("status").Text() == "incomplete" {
		b.stop = cmp.Or(b.stop, llm.CutOff)
	}
}

// Stop reads why a response ended.
func Stop(response scan.Value) llm.Stop {
	switch {
	case response.Get("status").Text() != "incomplete":
		return ""
	case wire.Stop(response.Get("incomplete_details").Get("reason").Text()) == llm.Refusal:
		return llm.Refusal
	}
	return llm.CutOff
}

// Usage reads the token count of one reply.
func Usage(v scan.Value) llm.Usage {
	input := v.Get("input_tokens_details")
	return llm.Usage{
		Input:      v.Get("input_tokens").Count(),
		Output:     v.Get("output_tokens").Count(),
		CacheRead:  input.Get("cached_tokens").Count(),
		CacheWrite: input.Get("cache_write_tokens").Count(),
		Reasoning:  v.Get("output_tokens_details").Get("reasoning_tokens").Count(),
	}
}
