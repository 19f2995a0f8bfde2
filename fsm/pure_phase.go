package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// The phase guard says when a run changes its phase. This file keeps the phase in
// the machine's memory, and holds a change back until it has been approved.

// Phase returns the run's phase, or "" if it has no workflow or has yet to start it.
func (m *Machine) Phase() string { return m.mem.View.Phase }

// entering reports whether the run waits for approval to enter a phase.
func (m *Machine) entering() bool {
	return m.mem.View.Ledger.Phases.Entering != "" && m.State() == states.Wait
}

// obeyPhase obeys a verdict that names a phase. A shadow run cannot send the phase's
// prompt or wait for anyone, but it follows the phases all the same.
func (mv *move) obeyPhase(v guards.Verdict) {
	phases := &mv.View.Ledger.Phases
	if v.Hook == transitions.StopHook && !v.Ignored {
		mv.veto = transitions.Nudge
	}
	if v.Hook == transitions.StopHook {
		// The phase has had its nudges for these, and the next may lack the tools to mend them.
		mv.View.Ledger.Work.Failed = nil
	}
	if v.Action == guards.Ask && !v.Ignored {
		phases.Entering = v.Phase
		phases.Entrance = v.Text
		return
	}
	mv.dropEntrance()
	mv.View.Phase = v.Phase
	phases.Steps = 0
	phases.Entered++
	mv.View.Streaks.Nudges = 0
	mv.View.Ledger.Work.Answered = false
	// Each phase may well make the same call, as to run the tests. That is a loop only
	// once the phases themselves go round.
	if phases.Entered <= len(mv.setup.Policy.Workflow.Phases) {
		mv.View.Streaks.Progress = guards.Progress{}
		mv.Latest = latestCall{}
	}
}

func (mv *move) dropEntrance() {
	mv.View.Ledger.Phases.Entering = ""
	mv.View.Ledger.Phases.Entrance = ""
}

// onPhaseApproval enters the phase that waits, or ends the run in the one before it.
func (mv *move) onPhaseApproval(ev *Event) {
	waiting := mv.View.Ledger.Phases
	v := guards.Verdict{
		Guard: byApproval, Hook: transitions.RequestHook, Action: guards.Enter,
		Phase: waiting.Entering, Text: waiting.Entrance, Cause: "it was approved",
	}
	if !ev.Approved {
		cause := strings.TrimSuffix(fmt.Sprintf("entering the phase %q was denied: %s", waiting.Entering, strings.TrimSpace(ev.Text)), ": ")
		v = guards.Verdict{Guard: byApproval, Hook: transitions.RequestHook, Action: guards.Halt, Reason: states.Guard, Cause: cause}
	}
	mv.dropEntrance()
	mv.judge(transitions.RequestHook, func() { mv.give(v) })
}

// forgetLostPhases drops a phase that a new workflow does not have, so that the run
// starts that workflow at its beginning.
func (mv *move) forgetLostPhases() {
	phases := mv.setup.Policy.Workflow.Phases
	if _, known := phases[mv.View.Phase]; !known {
		mv.View.Phase = ""
	}
	if _, known := phases[mv.View.Ledger.Phases.Entering]; !known {
		mv.dropEntrance()
	}
}

// checksDue names the checks of a final reply: that of the phase, and the run's own
// if the reply would end the run.
func (m *Machine) checksDue() []string {
	phase := m.setup.Policy.Workflow.Phases[m.mem.View.Phase]
	var due []string
	if phase.Next == "" {
		due = m.setup.Checks
	}
	if phase.Check != "" && !slices.Contains(due, phase.Check) {
		due = slices.Concat([]string{phase.Check}, due)
	}
	return due
}
