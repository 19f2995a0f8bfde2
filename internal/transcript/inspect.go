package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// inspect reads the samples of an Inspect AI log, each of which is a run.
type inspect struct {
	*builder
	runs []Run
}

func newInspect(b *builder) reader { return &inspect{builder: b} }

func isInspectSample(v scan.Value, _ string) bool {
	return v.Has("epoch") && v.Has("target") && v.Has("messages")
}

// takes lets no sample wait for the next one, since each is whole.
func (i *inspect) takes(string) bool { return false }

func (i *inspect) add(v scan.Value) error {
	i.line = v.Line
	if v.Has("messages") {
		i.runs = append(i.runs, inspectSample(v.Open(), scan.Value{}))
	} else {
		i.warn("something that is not a sample was left out")
	}
	return nil
}

func (i *inspect) wrapped(w wrapper) error {
	for n := range i.runs {
		b := builder{run: i.runs[n]}
		b.inspectHeader(w.outer)
		i.runs[n] = b.run
	}
	return nil
}

func (i *inspect) finish() []Run {
	if len(i.runs) == 0 {
		return i.builder.finish()
	}
	last := &i.runs[len(i.runs)-1]
	last.Warnings = append(last.Warnings, i.run.Warnings...)
	return i.runs
}

// inspectSample goes by the sample's messages. Its events repeat them.
func inspectSample(sample, header scan.Value) Run {
	b := newBuilder(Inspect, sample.Line)
	for _, message := range sample.Get("messages").Elements() {
		b.inspectMessage(message.Open())
	}
	b.inspectHeader(header)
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
		output := count(used.Get("output_tokens"))
		b.total = b.total.Add(llm.Usage{
			Input: max(count(used.Get("input_tokens")), count(used.Get("total_tokens"))-output), Output: output,
			CacheRead: count(used.Get("input_tokens_cache_read")), CacheWrite: count(used.Get("input_tokens_cache_write")),
		})
	}
	return b.finish()[0]
}

func (b *builder) inspectHeader(header scan.Value) {
	b.firstMeta(header.Get("eval").Open(), "task", "model", "run_id")
}

func (b *builder) inspectMessage(m scan.Value) {
	b.line = m.Line
	switch role := folded(m.Get("role").Text()); role {
	case "system":
		b.system(textOf(m.Get("content")))
	case "user":
		// With a call's id, it carries an image that a tool returned.
		if len(m.Get("tool_call_id").Elements()) == 0 {
			b.prompt(textOf(m.Get("content")))
		}
	case "assistant":
		b.reply(llm.Reply{Text: b.textParts(m.Get("content")), Calls: appendCalls(nil, m.Get("tool_calls"))})
	case "tool":
		failure := either(m, "error", "tool_error")
		said := cmp.Or(textOf(m.Get("content")), failure.Get("message").Text(), failure.Text())
		b.resultOf(m.Get("function").Text(), scalar(m.Get("tool_call_id")), envelope.Result(llm.Result{Text: said, IsError: failure.Raw != nil}))
	default:
		b.unknownRole(role)
	}
}
