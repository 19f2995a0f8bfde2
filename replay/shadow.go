package replay

import (
	"encoding/json"
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

func fromTranscript(t transcript.Run) Run {
	run := Run{Source: t.Source, Index: t.Index, Format: t.Format, Meta: t.Meta, foreign: t}
	for _, w := range t.Warnings {
		run.Warnings = append(run.Warnings, w.String())
	}
	return run
}

// shadow has the guards watch another agent's transcript.
func (r *Run) shadow(run *follow.Run, p guards.Policy) error {
	config := r.config(p)
	config.Meta = r.plainMeta()
	run.Configure(config)
	for i := range r.foreign.Turns {
		followTurn(run, &r.foreign.Turns[i])
	}
	return run.Fault()
}

func (r *Run) config(p guards.Policy) fsm.Config {
	c := fsm.Config{Policy: p, System: r.foreign.System}
	if len(p.Budget.Prices) > 0 || p.Budget.Cost > 0 {
		c.Models = []llm.ModelInfo{{Name: r.model()}}
	}
	return c
}

// waits reports whether a turn calls one of a coding agent's own wait tools.
func waits(t transcript.Turn) bool {
	return slices.ContainsFunc(t.Reply.Calls, func(c llm.Call) bool { return envelope.Waits(envelope.Call(c).Name) })
}

func followTurn(run *follow.Run, t *transcript.Turn) {
	switch t.Kind {
	case transcript.Prompt:
		run.Record(fsm.Event{Kind: fsm.EventPrompt, Time: t.Time, Text: t.Text})
	case transcript.Reply:
		run.Record(fsm.Event{Kind: fsm.EventReply, Time: t.Time, Reply: &t.Reply})
	default:
		run.Record(fsm.Event{Kind: fsm.EventForget})
	}
	for i := range t.Results {
		r := &t.Results[i]
		if r.AtEnd {
			return
		}
		run.Record(fsm.Event{Kind: fsm.EventResult, Time: r.Time, Index: i + 1, Result: &r.Result, Missing: r.Missing})
	}
}

// model returns the name under which a transcript's replies are priced, or "".
func (r *Run) model() (name string) {
	for _, key := range []string{"model", "model_name", "agent.model_name", "response.model"} {
		if json.Unmarshal(r.Meta[key], &name) == nil && name != "" {
			break
		}
	}
	return name
}

// blindLimits warns of each limit that a transcript gives nothing to measure for.
func (r *Run) blindLimits(b guards.Budget) []string {
	hasTokens := slices.ContainsFunc(r.foreign.Turns, func(t transcript.Turn) bool { return t.Reply.Usage.Tokens() > 0 })
	hasTimes := slices.ContainsFunc(r.foreign.Turns, func(t transcript.Turn) bool { return !t.Time.IsZero() })
	return follow.Host{Past: true, NoTimes: !hasTimes, NoTokens: !hasTokens}.Warnings(r.config(guards.Policy{Budget: b}))
}
