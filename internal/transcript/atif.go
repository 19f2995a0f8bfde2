package transcript

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// maxSubagentDepth bounds how deep trajectories are read inside one another.
const maxSubagentDepth = 16

// atif reads Harbor's Agent Trajectory Interchange Format.
type atif struct {
	*builder
	depth int
}

func newATIF(b *builder) reader { return &atif{builder: b} }

func isATIFStep(v scan.Value, _ string) bool { return v.Has("step_id") && v.Has("source") }

func (a *atif) add(step scan.Value) {
	switch source, said := folded(step.Get("source").Scalar()), part.TextOf(step.Get("message")); {
	case source == "agent":
		a.agent(step, said)
	case source == "user":
		a.prompt(said)
	case source != "system" && len(step.Get("tool_calls").List()) > 0:
		a.unknownCall(source)
	case source != "system":
		a.warn("a step from the unknown source %s was left out", quote(source))
	case step.Get("extra").Get("context_management").Get("type").Text() == "compaction":
		a.compaction()
	case len(a.run.Turns) == 0:
		a.system(said)
	}
}

func (a *atif) agent(step scan.Value, said string) {
	used := usageNames{input: "prompt_tokens", output: "completion_tokens", cacheRead: "cached_tokens"}.read(step.Get("metrics"))
	reply := llm.Reply{Text: said, Calls: readCalls(step.Get("tool_calls")), Usage: used}
	a.reply(reply)
	a.excuse("finish")
	var ids, results []string
	for _, r := range step.Get("observation").Get("results").List() {
		ids = append(ids, r.Get("source_call_id").Scalar())
		results = append(results, part.TextOf(r.Get("content")))
	}
	if strings.Join(ids, "") != "" || len(results) == 0 || len(results) == len(reply.Calls) {
		for i, text := range results {
			a.result(ids[i], envelope.Unflagged(text))
		}
		return
	}
	switch unnamed := strings.Join(slices.DeleteFunc(results, func(text string) bool { return text == "" }), "\n\n"); {
	case len(reply.Calls) > 0:
		// One observation for the whole step, such as a terminal's screen.
		for range reply.Calls {
			a.result("", envelope.Unflagged(unnamed))
		}
	case unnamed != "":
		a.inProse(a.line, a.steps)
		a.prompt(unnamed)
	}
}

func (a *atif) wrapped(w wrapper) {
	a.addMeta(w.outer)
	a.total = usageNames{input: "total_prompt_tokens", output: "total_completion_tokens", cacheRead: "total_cached_tokens"}.read(w.holder.Get("final_metrics"))
	for _, v := range w.holder.Get("subagent_trajectories").Elements() {
		if a.depth == maxSubagentDepth {
			a.warn("sub-agents more than %d levels down were left out", maxSubagentDepth)
			break
		}
		inner := &atif{builder: a.another(v.Line), depth: a.depth + 1}
		addAll(inner, v.Get("steps").Elements()...)
		inner.wrapped(wrapper{outer: v, holder: v})
	}
}
