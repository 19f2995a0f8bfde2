package fsm

import (
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/transitions"
)

// A call that is still to run is judged again when the run's setup changes, or an approver
// changes its arguments. The guards then start from the arguments that were given, and from
// the state that they had before the call, so none counts it twice or skips a clamp. Later
// calls were judged in the light of it, so they are judged again too.

// askAgainAboutCalls holds the calls that are still to run to a new setup.
func (mv *move) askAgainAboutCalls() {
	if !mv.setup.Foreign {
		mv.askAgainFrom(0, "")
	}
}

// askAboutApproversArgs holds the arguments that an approver gave to the guards.
func (mv *move) askAboutApproversArgs() { mv.askAgainFrom(mv.rec.Index-1, mv.rec.Args) }

// askAgainFrom judges the calls from the place first on. If an approver has given
// arguments, they are for that call.
func (mv *move) askAgainFrom(first int, approversArgs string) {
	rewound := false
	for i := first; i < len(mv.Status) && !mv.halting(); i++ {
		status := mv.Status[i]
		if status != answered && (!status.hasStarted() || mv.setup.repeatable(&mv.View.Step.Calls[i])) {
			if !rewound {
				mv.rewindStates(i + 1)
				rewound = true
			}
			mv.askAgainAboutCall(i, approversArgs)
		}
		approversArgs = ""
	}
}

// rewindStates gives the user's guards the states that they had before a call.
func (mv *move) rewindStates(index int) {
	before := map[string]string{}
	maps.Copy(before, mv.StepStates)
	for _, r := range mv.View.Step.Verdicts {
		if r.Index < index && setsState(&r) {
			before[r.Guard] = r.State
		}
	}
	for _, name := range mv.setup.Guards {
		if before[name] != mv.States[name] {
			mv.rule(name, transitions.CallHook, index, guards.Verdict{Action: guards.Remember, State: before[name]})
		}
	}
}

// askAgainAboutCall repeats no notice. An approval stands, as long as the call comes out
// with arguments that the approver has seen or given.
func (mv *move) askAgainAboutCall(i int, approversArgs string) {
	call := &mv.View.Step.Calls[i]
	earlier := mv.View.Step.Verdicts
	shown := call.Args
	if approversArgs != "" {
		mv.rule(byApproval, transitions.CallHook, call.Index, guards.Verdict{Action: guards.Rewrite, Args: approversArgs, Cause: "the approver changed the arguments"})
	} else if call.Given != "" && call.Given != call.Args {
		mv.rule(byMachine, transitions.CallHook, call.Index, guards.Verdict{Action: guards.Rewrite, Args: call.Given, Cause: "the call is judged afresh"})
	}
	asGiven := approversArgs != ""
	var asks []*guards.Ruling
	mv.askAboutCall(i, func(r *guards.Ruling) {
		if r.Action == guards.Rewrite && slices.Contains(mv.setup.Guards, r.Guard) {
			asGiven = false
		}
		if r.Action == guards.Ask {
			asks = append(asks, r)
		}
		if r.Action != guards.Ask && r.Action != guards.Notice {
			mv.give(r)
		} else if r.State != "" {
			mv.rule(r.Guard, r.Hook, r.Index, guards.Verdict{Action: guards.Remember, State: r.State})
		}
	})
	for _, r := range asks {
		askedBefore := slices.ContainsFunc(earlier, func(old guards.Ruling) bool {
			return old.Index == r.Index && old.Guard == r.Guard && old.Action == guards.Ask
		})
		stands := askedBefore && (asGiven || call.Args == shown)
		if !stands && mv.Status[i] != answered && !mv.halting() {
			mv.give(r)
		}
	}
}
