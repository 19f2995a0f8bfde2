package finding

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// Tally is where a run stands after the records that it was given. It needs no machine.
type Tally struct {
	Config *fsm.Config
	State  states.State
	Reason states.Reason
	Steps  int
	Phase  string
	// Entering says that the run waits for approval to enter a phase.
	Entering bool

	model  int // the place among the config's models of the one that is asked
	halted bool
}

// NewTally returns the tally of no record.
func NewTally() *Tally { return &Tally{Config: &fsm.Config{}, State: states.Wait} }

// Sum returns the tally of a whole run.
func Sum(records []fsm.Record) *Tally {
	t := NewTally()
	for i := range records {
		t.Add(&records[i])
	}
	return t
}

// Add takes in the next record, and returns what that spent.
func (t *Tally) Add(rec *fsm.Record) llm.Usage {
	spent := rec.Usage // Checks, tools and sub-agents have priced theirs.
	switch {
	case rec.Config != nil:
		t.Config = rec.Config
		t.model = 0
	case rec.Kind == fsm.EventPrompt:
		t.model = 0
	case rec.Kind == fsm.EventCancel, rec.Kind == fsm.EventSummary:
		spent = t.Priced(spent)
	case rec.Err != nil:
		spent = spent.Add(t.Priced(rec.Err.Usage))
	case rec.Reply != nil:
		t.Steps++
		spent = spent.Add(t.Priced(rec.Reply.Usage))
	}
	if rec.Kind == fsm.EventApproval || rec.Kind == fsm.EventCancel || rec.Reply != nil {
		t.Entering = false
	}
	for i := range rec.Verdicts {
		v := &rec.Verdicts[i]
		if v.Fallback && !v.Ignored {
			t.model++
		}
		if v.Phase != "" {
			t.Entering = v.Action == guards.Ask && !v.Ignored
		}
		if EntersPhase(v) {
			t.Phase = v.Phase
		}
	}
	if n := len(rec.Edges); n > 0 {
		t.State = rec.Edges[n-1].To
		t.Reason = rec.Reason
	}
	return spent
}

// Priced gives usage the cost that it has on the model that is asked.
func (t *Tally) Priced(usage llm.Usage) llm.Usage {
	if t.model < len(t.Config.Models) {
		if price, ok := t.Config.Policy.Budget.Prices[t.Config.Models[t.model].Name]; ok {
			usage.Cost = price.Cost(usage)
		}
	}
	return usage
}

// Waits reports whether the run waits for approval, of a call or of a phase.
func (t *Tally) Waits() bool { return t.State == states.TPre || t.Entering && !t.State.Ended() }

// Note is given each verdict in turn. It returns the action under which that is a
// finding, or "". All that the user's rules and own guards ask for is one.
//
// Only a run's first halt is a finding. But a recording goes on after it, and each call
// that breaks a rule should show, so a rule's later halts are reported as denials.
func (t *Tally) Note(v *guards.Ruling) guards.Action {
	own := slices.Contains(t.Config.Guards, v.Guard)
	lateHalt := v.Action == guards.Halt && t.halted
	switch {
	case lateHalt && v.Guard == byRule && !own:
		return guards.Deny
	case lateHalt, v.Action == guards.Remember:
		return ""
	case own, v.Guard == byRule, slices.Contains(actions, v.Action) && !slices.Contains(bookkeepers, v.Guard):
		t.halted = t.halted || v.Action == guards.Halt
		return v.Action
	}
	return ""
}
