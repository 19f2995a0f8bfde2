package transcript

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// maxSubagentDepth bounds how deep trajectories are read inside one another.
const maxSubagentDepth = 16

// atif reads Harbor's Agent Trajectory Interchange Format.
type atif struct {
	*builder
	depth     int
	subagents []Run
}

type atifStep struct {
	Source  wire.String  `json:"source"`
	Message wire.Content `json:"message"`
	Calls   wire.List[struct {
		ID   wire.String `json:"tool_call_id"`
		Name wire.String `json:"function_name"`
		Args wire.String `json:"arguments"`
	}] `json:"tool_calls"`
	Observation struct {
		Results wire.List[atifResult] `json:"results"`
	} `json:"observation"`
	Metrics struct {
		Prompt     wire.Count `json:"prompt_tokens"`
		Completion wire.Count `json:"completion_tokens"`
		Cached     wire.Count `json:"cached_tokens"`
	} `json:"metrics"`
	Extra struct {
		Context struct {
			Type wire.String `json:"type"`
		} `json:"context_management"`
	} `json:"extra"`
}

type atifResult struct {
	CallID  wire.String  `json:"source_call_id"`
	Content wire.Content `json:"content"`
}

func newATIF(b *builder) reader { return &atif{builder: b} }

func isATIFStep(v scan.Value, _ string) bool { return v.Has("step_id") && v.Has("source") }

func (a *atif) add(v scan.Value) error {
	var step atifStep
	if err := decode(v, &step); err != nil {
		return err
	}
	a.line = v.Line
	step.Source = wire.String(folded(string(step.Source)))
	switch {
	case step.Source == "agent":
		a.agent(&step)
	case step.Source == "user":
		a.prompt(string(step.Message))
	case step.Source != "system":
		a.warn("a step from the unknown source %s was left out", quote(step.Source))
	case step.Extra.Context.Type == "compaction":
		a.compaction()
	case len(a.run.Turns) == 0:
		a.system(string(step.Message))
	}
	return nil
}

func (a *atif) agent(step *atifStep) {
	m := step.Metrics
	reply := llm.Reply{Text: string(step.Message), Usage: llm.Usage{Input: int(m.Prompt), Output: int(m.Completion), CacheRead: int(m.Cached)}}
	for _, call := range step.Calls {
		reply.Calls = append(reply.Calls, llm.Call{ID: string(call.ID), Name: string(call.Name), Args: string(call.Args)})
	}
	a.reply(reply)
	a.excuseFinish()
	results := step.Observation.Results
	var unnamed string
	named := false
	for _, r := range results {
		unnamed, named = a.join(unnamed, string(r.Content)), named || r.CallID != ""
	}
	switch {
	case named || len(results) == 0 || len(results) == len(reply.Calls):
		for _, r := range results {
			a.result(string(r.CallID), envelope.Unflagged(string(r.Content)))
		}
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

func (a *atif) wrapped(w wrapper) error {
	a.addMeta(w.outer)
	var total struct {
		Prompt     wire.Count `json:"total_prompt_tokens"`
		Completion wire.Count `json:"total_completion_tokens"`
		Cached     wire.Count `json:"total_cached_tokens"`
	}
	if err := decode(w.holder.Get("final_metrics"), &total); err != nil {
		return err
	}
	a.total = llm.Usage{Input: int(total.Prompt), Output: int(total.Completion), CacheRead: int(total.Cached)}
	for _, v := range w.holder.Get("subagent_trajectories").Elements() {
		if a.depth == maxSubagentDepth {
			a.warn("sub-agents more than %d levels down were left out", maxSubagentDepth)
			break
		}
		v = v.Open()
		inner := wrapper{outer: v, holder: v, pieces: v.Get("steps")}
		runs, err := inner.read(&atif{builder: newBuilder(ATIF, v.Line), depth: a.depth + 1})
		if err != nil {
			return err
		}
		a.subagents = append(a.subagents, runs...)
	}
	return nil
}

func (a *atif) finish() []Run { return append(a.builder.finish(), a.subagents...) }
