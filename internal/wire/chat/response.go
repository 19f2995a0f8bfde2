package chat

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// reasoningMembers are where servers send reasoning. Each goes back under the name that
// it came by.
var reasoningMembers = []string{"reasoning_content", "reasoning", "reasoning_details", "extra_content"}

// callMembers are those of a call that [part.ReadCall] reads, and its place in a stream.
var callMembers = []string{"id", "function", "custom", "name", "arguments", "index"}

// firstChoice returns the choice of a response or an event that is the reply, and the
// calls in the others.
func firstChoice(response scan.Value) (first scan.Value, others []llm.Call, err error) {
	first, others = wire.Choose(response.Get("choices"), func(choice scan.Value) []part.Part { return part.CallsOf(choice.Either("delta", "message")) })
	return first, others, wire.FaultIn(first, response.Get("x_groq"))
}

// Read implements [wire.Codec].
func (c Codec) Read(body scan.Value) (*wire.Response, error) {
	choice, others, err := firstChoice(body)
	if err != nil {
		return nil, err
	}
	if body.Get("choices").Kind() != '[' && body.Get("object").Text() != "chat.completion" {
		return nil, wire.ErrForeign
	}
	message, used := choice.Get("message"), usageIn(body)
	// Reasoning that only the total shows need not count against the limit.
	r := &wire.Response{Reason: choice.Get("finish_reason").Scalar(), Written: used.Get("completion_tokens").Count(), Sighted: others}
	r.Usage = Usage(used)
	r.Text = part.TextOf(message.Get("content"))
	if refusal := message.Get("refusal").Scalar(); refusal != "" {
		r.Text = cmp.Or(r.Text, refusal)
		r.Stop = llm.Refusal
	}
	r.Payload = c.payload(message)
	r.Parts = []wire.Part{{Raw: wire.ObjectOf(message, "role", "tool_calls", "function_call").JSON(), Text: r.Text}}
	for _, p := range part.CallsOf(message) {
		call, raw := wire.CallOf(&p), scan.Of(p.Raw)
		call.Payload = c.payload(raw)
		if wire.Blank(call.Args) {
			call.Args = "{}"
		}
		r.Parts = append(r.Parts, wire.Part{Raw: callJSON(call, wire.ObjectOf(raw, callMembers...)), Call: &call})
	}
	return r, nil
}

// payload returns the reasoning in a message or call. DeepSeek wants its own back even
// when it is "".
func (c Codec) payload(v scan.Value) *llm.Payload {
	var kept wire.Object
	for _, name := range reasoningMembers {
		if member := v.Get(name); len(member.Raw) > len("{}") && member.Given() || name == "reasoning_content" && member.Given() {
			kept.Set(name, member.Raw)
		}
	}
	var thinking wire.Object
	addThinking(&thinking, v.Get("content"))
	kept.Set("thinking", thinking.Optional())
	return wire.NewPayload(c.Name(), kept.JSON())
}

// addThinking takes Mistral's reasoning from a content, or from a piece of one.
func addThinking(thinking *wire.Object, content scan.Value) {
	for _, block := range content.Elements() {
		thinking.Grow("text", scan.Of(wire.Optional(part.TextOf(block.Get("thinking")))))
		if signature := block.Get("signature").Text(); signature != "" {
			thinking.Set("signature", wire.Quote(signature))
		}
	}
}

func usageIn(response scan.Value) scan.Value {
	if used := response.Get("usage"); used.Given() {
		return used
	}
	return response.Get("x_groq").Get("usage")
}

// Usage reads the token count of one reply.
func Usage(v scan.Value) llm.Usage {
	input := v.Get("prompt_tokens_details")
	u := llm.Usage{
		Input:      v.Get("prompt_tokens").Count(),
		Output:     v.Get("completion_tokens").Count(),
		CacheRead:  max(input.Get("cached_tokens").Count(), v.Get("prompt_cache_hit_tokens").Count()), // the latter is DeepSeek's
		CacheWrite: input.Get("cache_write_tokens").Count(),
		Reasoning:  v.Get("completion_tokens_details").Get("reasoning_tokens").Count(),
	}
	// Gemini and xAI count reasoning in the total alone.
	if hidden := v.Get("total_tokens").Count() - u.Tokens(); hidden > 0 && u.Input > 0 {
		u.Output += hidden
		u.Reasoning = max(u.Reasoning, hidden)
	}
	return u
}
