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

// Report is what the guards made of one run. As JSON it is a line of
// "agentfsm replay --json".
type Report struct {
	Source string `json:"source"`
	Index  int    `json:"index"`
	Format string `json:"format"`
	// State is where the recording stops, whatever the findings.
	State states.State `json:"state"`
	// Reason is why the run ended. Only a journal records that.
	Reason states.Reason `json:"reason,omitempty"`
	Steps  int           `json:"steps"`
	Calls  int           `json:"calls"`
	Tokens int           `json:"tokens,omitempty"` // 0 if none are recorded
	// CallsAfterHalt and TokensAfterHalt are what the halt among the findings
	// would have saved. The second needs tokens that are recorded for each reply.
	CallsAfterHalt  int `json:"calls_after_halt,omitempty"`
	TokensAfterHalt int `json:"tokens_after_halt,omitempty"`
	// Findings are in the order of the run, and hold its first halt only.
	Findings []Finding                  `json:"findings"`
	Warnings []string                   `json:"warnings"`
	Meta     map[string]json.RawMessage `json:"meta"`
}

// Finding is a verdict that nudges, gives a notice, denies a call or halts, or
// any verdict of a user's own guard.
type Finding struct {
	Guard  string        `json:"guard"`
	Action guards.Action `json:"action"`
	Level  int           `json:"level,omitempty"` // how stern a notice is, from 1
	// Step and Call count from 1 in the run. Call and Tool are only set if the
	// verdict is about a call.
	Step  int    `json:"step"`
	Call  int    `json:"call,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Text is what the model was told, or would have been.
	Text string `json:"text,omitempty"`
}

// tally folds a run's records into its report.
type tally struct {
	Report
	calls  []llm.Call // of the latest reply
	own    []string   // the names of the user's guards
	halted bool
}

func newTally(r *Run) *tally {
	t := &tally{Report: Report{
		Source: r.Source, Index: r.Index, Format: r.Format, State: states.Wait, Tokens: r.foreign.Usage.Tokens(),
		Findings: []Finding{}, Warnings: append([]string{}, r.Warnings...), Meta: r.Meta,
	}}
	if t.Meta == nil {
		t.Meta = map[string]json.RawMessage{}
	}
	return t
}

func (t *tally) add(rec *fsm.Record) {
	if rec.Config != nil {
		t.own = rec.Config.Guards
	}
	calls, tokens := 0, rec.Usage.Tokens() // of checks, a summary or a sub-agent
	switch rec.Kind {
	case fsm.EventError:
		tokens += rec.Err.Usage.Tokens()
	case fsm.EventReply:
		t.calls = rec.Reply.Calls
		if rec.Reply.Stop == llm.Refusal {
			t.calls = nil
		}
		t.Steps++
		calls = len(t.calls)
		tokens += rec.Reply.Usage.Tokens()
	}
	t.Calls += calls
	t.Tokens += tokens
	if t.halted {
		t.CallsAfterHalt += calls
		t.TokensAfterHalt += tokens
	}
	for i := range rec.Verdicts {
		t.note(rec.Step, &rec.Verdicts[i])
	}
	if n := len(rec.Edges); n > 0 {
		t.State = rec.Edges[n-1].To
	}
}

func (t *tally) note(step int, v *guards.Verdict) {
	if !finding.Is(v.Guard, v.Action, t.own, t.halted) {
		return
	}
	f := Finding{Guard: v.Guard, Action: finding.ActionOf(v.Guard, v.Action, t.own, t.halted), Level: v.Level, Step: step, Cause: v.Cause, Text: v.Text}
	if v.Index > 0 {
		f.Call, f.Tool = t.Calls-len(t.calls)+v.Index, t.calls[v.Index-1].Name
	}
	t.Findings = append(t.Findings, f)
	if f.Action != guards.Halt {
		return
	}
	t.halted = true
	if v.Hook == transitions.CallHook && v.Ignored {
		t.CallsAfterHalt = len(t.calls) // none of the reply's calls would have run
	}
}
