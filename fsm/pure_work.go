package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// This file keeps [ledger.Work] up to date, and lets the restart guard step in
// where the run would give up.

// restartGuard is the built-in guard that may take the place of a halt.
type restartGuard interface {
	guards.Guard
	OnGiveUp(v *guards.View, halt guards.Verdict) guards.Verdict
}

// noteWork takes note of the step's calls, once the guards are through with their
// results. What it keeps may be quoted to the model, so it must be what the model saw.
func (mv *move) noteWork() {
	work := &mv.View.Ledger.Work
	for i := range mv.View.Step.Calls {
		call := &mv.View.Step.Calls[i]
		spec := mv.setup.spec(call.Name)
		answeredBy := mv.answeredBy(call.Index)
		ran := answeredBy == "" && !call.Missing
		outcome := ledger.Call{Step: mv.View.Totals.Steps, Name: call.Name, Args: call.Args, Digest: call.Digest, ReadOnly: call.ReadOnly, Result: call.Result}
		// The errors of a step that is cancelled may be the cancellation's doing.
		if ran && mv.rec.Reason != states.Cancelled {
			work.NoteFailures(outcome, call.Result.IsError && mv.succeededBefore(call))
		}
		// The machine answers a call whose outcome is unknown, and that may have run.
		if mv.setup.restart != nil && (ran || answeredBy == byMachine) {
			// A sub-agent is idempotent only in that a crashed call goes on. A new one works anew.
			isSubAgent := slices.Contains(mv.setup.SubAgents, call.Name)
			work.NoteTried(outcome, !isSubAgent && (mv.setup.repeatable(call) || spec.Rechecks))
		}
	}
}

func (mv *move) succeededBefore(call *guards.Call) bool {
	return slices.ContainsFunc(mv.View.Recent, func(s guards.Summary) bool { return s.Digest == call.Digest && !s.IsError })
}

// renewNudges starts the count of nudges in a row again if the step made progress.
// To renew it for any call would let a model that only rereads be nudged on and on.
func (mv *move) renewNudges() {
	for i, s := range mv.summaries {
		// A result that the repeat guard supplies is new, but its call is not.
		if !s.IsError && !s.Traces.Repeats && mv.answeredBy(i+1) != byRepeat {
			mv.View.Streaks.Nudges = 0
		}
	}
}

// answeredBy names the guard that gave a call its result, or is "" if its tool did.
func (mv *move) answeredBy(index int) string {
	for _, v := range mv.View.Step.Verdicts {
		if v.Index == index && !v.Ignored && (v.Action == guards.Deny || v.Action == guards.Supply) {
			return v.Guard
		}
	}
	return ""
}

// noteChecks remembers the first check that a reply has failed, for a restart to quote.
func (mv *move) noteChecks() {
	checks := mv.View.Step.Checks
	// A guard may have halted the run in order to withhold the output.
	if mv.setup.restart == nil || len(checks) == 0 || mv.rec.Reason == states.Guard {
		return
	}
	var check guards.Check
	if i := slices.IndexFunc(checks, failed); i >= 0 && !checks[i].Outage {
		check = checks[i]
	}
	mv.View.Ledger.Work.Check = check.Name
	mv.View.Ledger.Work.CheckOutput = check.Output
}

// orRestart returns the restart guard's verdict in place of a halt, if it has one
// and the budget allows another request. Otherwise it returns the halt.
func (mv *move) orRestart(halt guards.Verdict) guards.Verdict {
	g := mv.setup.restart
	if g == nil || mv.halting() || mv.ask(mv.setup.budget, transitions.RequestHook, nil).Action != guards.Allow {
		return halt
	}
	v := g.OnGiveUp(&mv.View, halt)
	if v.Action == guards.Allow {
		return halt
	}
	v.Guard = g.Name()
	v.Hook = halt.Hook
	v.Index = halt.Index
	cleanVerdict(&v)
	return v
}

// orFinish lets the answer stand in place of the halt for spent steps, if a plain
// nudge has only led the model to use them up on looking around.
func (mv *move) orFinish(halt guards.Verdict) guards.Verdict {
	work := &mv.View.Ledger.Work
	steps := mv.setup.Policy.Budget.Steps
	stepsSpent := halt.Reason == states.Budget && steps > 0 && mv.View.Totals.PromptSteps >= steps
	if !stepsSpent || mv.rec.Kind == EventPrompt || mv.Unread || !work.Answered || work.Resumed || len(work.Failed) > 0 {
		return halt
	}
	return guards.Verdict{Guard: byNudge, Hook: halt.Hook, Action: guards.Finish, Cause: "the answer stands; after a plain nudge, " + halt.Cause}
}

// startAfresh forgets the turns that a restart sets aside, but not what they did.
func (mv *move) startAfresh() {
	view := &mv.View
	firstStep := view.Totals.Steps - view.Totals.PromptSteps + 1
	if view.Phase != "" {
		firstStep = view.Totals.Steps - view.Ledger.Phases.Steps + 1
	}
	view.Bulk = slices.DeleteFunc(view.Bulk, func(b guards.Bulk) bool { return b.Step >= firstStep })
	view.ArgBulk = slices.DeleteFunc(view.ArgBulk, func(b guards.Bulk) bool { return b.Step >= firstStep })
	view.Recent = nil
	view.Ledger.Loop = ledger.Loop{}
	view.Streaks = guards.Streaks{}
	view.Totals.Context = 0
	view.Ledger.Work.Restart()
	mv.Latest = latestCall{}
	mv.summaries = nil
}

// isNoAnswer reports whether a verdict holds that a reply's text is no answer at all.
func isNoAnswer(v guards.Verdict) bool {
	return v.Grounds == guards.TextCall || v.Grounds == guards.Degenerate
}
