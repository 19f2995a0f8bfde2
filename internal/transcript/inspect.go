package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// inspect reads the samples of an Inspect AI log, each of which is a run.
type inspect struct{ *builder }

func newInspect(b *builder) reader { return inspect{b} }

func isInspectSample(v scan.Value, _ string) bool {
	return v.Has("epoch") && v.Has("target") && v.Has("messages")
}

// takes lets no sample wait for the next one, since each is whole.
func (i inspect) takes(string) bool { return false }

func (i inspect) add(v scan.Value) {
	if v.Has("messages") {
		i.another(v.Line).inspectSample(v)
	} else {
		i.warn("something that is not a sample was left out")
	}
}

func (i inspect) wrapped(w wrapper) {
	for _, sample := range i.others {
		sample.firstMeta(w.outer.Get("eval"), "task", "model", "run_id")
	}
}

// inspectSample goes by the sample's messages. Its events repeat them.
func (b *builder) inspectSample(sample scan.Value) {
	for _, message := range sample.Get("messages").Elements() {
		b.inspectMessage(message.Open())
	}
	b.firstMeta(sample, "id", "epoch", "uuid", "target", "total_time", "working_time")
	b.setMeta("error", sample.Get("error").Get("message"))
	b.setMeta("limit", sample.Get("limit").Get("type"))
	for _, field := range sample.Get("metadata").Members() {
		b.setMeta("metadata."+string(field.Key), field)
	}
	for _, score := range sample.Get("scores").Members() {
		b.setMeta("scores."+string(score.Key), score.Get("value"))
	}
	for _, used := range sample.Get("model_usage").Members() {
		// Providers differ on whether the input counts the cache, but the total always does.
		output := used.Get("output_tokens").Count()
		b.total = b.total.Add(llm.Usage{
			Input: max(used.Get("input_tokens").Count(), used.Get("total_tokens").Count()-output), Output: output,
			CacheRead: used.Get("input_tokens_cache_read").Count(), CacheWrite: used.Get("input_tokens_cache_write").Count(),
		})
	}
}

func (b *builder) inspectMessage(m scan.Value) {
	b.line = m.Line
	switch role := folded(m.Get("role").Text()); role {
	case "system":
		b.system(part.TextOf(m.Get("content")))
	case "user":
		// With a call's id, it carries an image that a tool returned.
		if len(m.Get("tool_call_id").Elements()) == 0 {
			b.prompt(part.TextOf(m.Get("content")))
		}
	case "assistant":
		b.reply(llm.Reply{Text: textParts(m.Get("content")), Calls: readCalls(m.Get("tool_calls"))})
	case "tool":
		failure := m.Either("error", "tool_error")
		said := cmp.Or(part.TextOf(m.Get("content")), failure.Get("message").Text(), failure.Text())
		b.resultOf(m.Get("function").Text(), m.Get("tool_call_id").Scalar(), envelope.Result(llm.Result{Text: said, IsError: failure.Raw != nil}))
	default:
		b.leaveOut(m, role)
	}
}
