package replay

import (
	"encoding/json"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/transitions"
)

// tally folds a run's records into its report.
type tally struct {
	Report
	run   *finding.Tally
	calls []llm.Call // of the latest reply
	// pastHalt says that the recording has gone on past a halt, and that the user has
	// not spoken since.
	pastHalt bool
}

func newTally(r *Run) *tally {
	t := &tally{run: finding.NewTally(), Report: Report{
		Source: r.Source, Index: r.Index, Format: r.Format,
		Tools: map[string]finding.ToolUse{}, Findings: []Finding{}, Warnings: append([]string{}, r.Warnings...), Meta: r.Meta,
	}}
	if t.Meta == nil {
		t.Meta = map[string]json.RawMessage{}
	}
	return t
}

func (t *tally) add(rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventPrompt:
		// A prompt without text only mends a gap in the recording.
		t.pastHalt = t.pastHalt && rec.Text == "" && !rec.Resumed
	case fsm.EventReply:
		t.reply(finding.Calls(rec))
	case fsm.EventResult:
		if !rec.Missing {
			t.answer(rec.Index, rec.Result.IsError)
		}
	}
	t.spend(t.run.Add(rec), t.pastHalt)
	t.State = t.run.State
	t.Steps = t.run.Steps
	for i := range rec.Verdicts {
		t.follow(&rec.Verdicts[i])
		t.note(rec.Step, &rec.Verdicts[i])
	}
}

func (t *tally) spend(usage llm.Usage, saved bool) {
	t.Tokens += usage.Tokens()
	t.Cost += usage.Cost
	if saved {
		t.TokensAfterHalt += usage.Tokens()
		t.CostAfterHalt += usage.Cost
	}
}

func (t *tally) reply(calls []llm.Call) {
	t.calls = calls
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
	case !v.Ignored && v.Index > 0 && (v.Action == guards.Supply || v.Action == guards.Deny) && !finding.StandsIn(v):
		t.answer(v.Index, v.Action == guards.Deny)
	}
}

func (t *tally) note(step int, v *guards.Ruling) {
	action := t.run.Note(v)
	if action == "" {
		return
	}
	f := Finding{Guard: v.Guard, Rule: v.Rule, Action: action, Level: v.Level, Step: step, Cause: v.Cause, Text: v.Text, Values: v.Values}
	if v.Index > 0 {
		f.Call, f.Tool = t.Calls-len(t.calls)+v.Index, t.calls[v.Index-1].Name
	}
	t.Findings = append(t.Findings, f)
}
