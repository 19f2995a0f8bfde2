package replay

import (
	"encoding/json"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// tally folds a run's records into its report.
type tally struct {
	Report
	config *fsm.Config
	model  int        // the place among the config's models of the one that is asked
	calls  []llm.Call // of the latest reply
	// halted says that a halt is among the findings. pastHalt says that the recording
	// has gone on past a halt, and that the user has not spoken since.
	halted, pastHalt bool
}

func newTally(r *Run) *tally {
	t := &tally{config: &fsm.Config{}, Report: Report{
		Source: r.Source, Index: r.Index, Format: r.Format, State: states.Wait,
		Tools: map[string]ToolUse{}, Findings: []Finding{}, Warnings: append([]string{}, r.Warnings...), Meta: r.Meta,
	}}
	if t.Meta == nil {
		t.Meta = map[string]json.RawMessage{}
	}
	return t
}

func (t *tally) add(rec *fsm.Record) {
	usage := rec.Usage // Checks, tools and sub-agents have priced theirs.
	switch rec.Kind {
	case fsm.EventConfigure:
		t.config = rec.Config
		t.model = 0
	case fsm.EventPrompt:
		t.model = 0
		// A prompt without text only mends a gap in the recording.
		t.pastHalt = t.pastHalt && rec.Text == "" && !rec.Resumed
	case fsm.EventCancel, fsm.EventSummary:
		usage = t.priced(usage)
	case fsm.EventError:
		usage = usage.Add(t.priced(rec.Err.Usage))
	case fsm.EventReply:
		usage = usage.Add(t.priced(rec.Reply.Usage))
		t.reply(rec.Reply)
	case fsm.EventResult:
		if !rec.Missing {
			t.answer(rec.Index, rec.Result.IsError)
		}
	}
	t.spend(usage, t.pastHalt)
	for i := range rec.Verdicts {
		t.follow(&rec.Verdicts[i])
		t.note(rec.Step, &rec.Verdicts[i])
	}
	if n := len(rec.Edges); n > 0 {
		t.State = rec.Edges[n-1].To
	}
}

// priced gives usage the cost that it has on the model that is asked.
func (t *tally) priced(usage llm.Usage) llm.Usage {
	if t.model < len(t.config.Models) {
		if price, ok := t.config.Policy.Budget.Prices[t.config.Models[t.model].Name]; ok {
			usage.Cost = price.Cost(usage)
		}
	}
	return usage
}

func (t *tally) spend(usage llm.Usage, saved bool) {
	t.Tokens += usage.Tokens()
	t.Cost += usage.Cost
	if saved {
		t.TokensAfterHalt += usage.Tokens()
		t.CostAfterHalt += usage.Cost
	}
}

func (t *tally) reply(reply *llm.Reply) {
	t.calls = reply.Calls
	if reply.Stop == llm.Refusal {
		t.calls = nil
	}
	t.Steps++
	t.Calls += len(t.calls)
	if t.pastHalt {
		t.CallsAfterHalt += len(t.calls)
	}
	for _, call := range t.calls {
		use := t.Tools[call.Name]
		use.Calls++
		use.Unanswered++
		t.Tools[call.Name] = use
	}
}

func (t *tally) answer(index int, failed bool) {
	name := t.calls[index-1].Name
	use := t.Tools[name]
	use.Unanswered--
	if failed {
		use.Errors++
	}
	t.Tools[name] = use
}

// follow counts what a verdict did to the run, or would have done.
func (t *tally) follow(v *guards.Ruling) {
	switch {
	case v.Action == guards.Halt && v.Ignored && !t.pastHalt:
		t.pastHalt = true
		if v.Hook == transitions.CallHook {
			t.CallsAfterHalt += len(t.calls) // None of the reply's calls would have run.
		}
	case v.Ignored:
	case v.Fallback:
		t.model++
	case v.Index > 0 && (v.Action == guards.Supply || v.Action == guards.Deny) && !finding.StandsIn(v):
		t.answer(v.Index, v.Action == guards.Deny)
	}
}

func (t *tally) note(step int, v *guards.Ruling) {
	own := t.config.Guards
	if !finding.Is(v.Guard, v.Action, own, t.halted) {
		return
	}
	f := Finding{Guard: v.Guard, Action: finding.ActionOf(v.Guard, v.Action, own, t.halted), Level: v.Level, Step: step, Cause: v.Cause, Text: v.Text}
	f.Rule = v.Rule
	f.Values = v.Values
	if v.Index > 0 {
		f.Call, f.Tool = t.Calls-len(t.calls)+v.Index, t.calls[v.Index-1].Name
	}
	t.Findings = append(t.Findings, f)
	t.halted = t.halted || f.Action == guards.Halt
}
