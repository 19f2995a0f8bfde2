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
	return m.mem.View.Entering != "" && m.State() == states.Wait
}

// obeyPhase obeys a verdict that names a phase. A shadow run cannot send the phase's
// prompt or wait for anyone, but it follows the phases all the same.
func (mv *move) obeyPhase(v *guards.Ruling) {
	view := &mv.View
	if v.Hook == transitions.StopHook && !v.Ignored {
		mv.veto = transitions.Nudge
	}
	if v.Action == guards.Ask && !v.Ignored {
		view.Entering = v.Phase
		mv.Entrance = v.Text
		return
	}
	mv.dropEntrance()
	view.Phase = v.Phase
	view.Totals.PhaseSteps = 0
	view.Totals.PromptPhases++
	view.Streaks.Nudges = 0
	// Each phase may well make the same call, as to run the tests. That is a loop only
	// once the phases themselves go round.
	if view.Totals.PromptPhases <= len(mv.setup.Policy.Workflow.Phases) {
		mv.excuseRepeats(view.Totals.Steps + 1)
	}
}

func (mv *move) dropEntrance() {
	mv.View.Entering = ""
	mv.Entrance = ""
}

// onPhaseApproval enters the phase that waits, or ends the run in the one before it.
func (mv *move) onPhaseApproval(ev *Event) {
	v := guards.Verdict{Action: guards.Enter, Phase: mv.View.Entering, Text: mv.Entrance, Cause: "it was approved"}
	if !ev.Approved {
		cause := strings.TrimSuffix(fmt.Sprintf("entering the phase %q was denied: %s", v.Phase, strings.TrimSpace(ev.Text)), ": ")
		v = guards.Verdict{Action: guards.Halt, Reason: states.Guard, Cause: cause}
	}
	mv.dropEntrance()
	mv.judge(transitions.RequestHook, func() { mv.rule(byApproval, transitions.RequestHook, 0, v) })
}

// forgetLostPhases drops a phase that a new workflow does not have, so that the run
// starts that workflow at its beginning.
func (mv *move) forgetLostPhases() {
	phases := mv.setup.Policy.Workflow.Phases
	if _, known := phases[mv.View.Phase]; !known {
		mv.View.Phase = ""
	}
	if _, known := phases[mv.View.Entering]; !known {
		mv.dropEntrance()
	}
}

// checksDue names the checks of a final reply: that of the phase, and the run's own
// if the reply may end the run.
func (m *Machine) checksDue() []string {
	phase := m.setup.Policy.Workflow.Phases[m.mem.View.Phase]
	var due []string
	if phase.MayEnd() {
		due = m.setup.Checks
	}
	if phase.Check != "" && !slices.Contains(due, phase.Check) {
		due = slices.Concat([]string{phase.Check}, due)
	}
	return due
}
