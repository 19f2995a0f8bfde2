package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// judge gets the verdicts of one hook, and obeys them. A move that decides calls
// askGuards for them. A move that applies a record reads them from the record.
func (mv *move) judge(hook transitions.Hook, askGuards func()) {
	if mv.recorded == nil {
		askGuards()
		return
	}
	for _, v := range mv.recorded.verdicts[len(mv.rec.Verdicts):] {
		if v.Hook != hook || mv.err != nil {
			return
		}
		mv.err = mv.permits(v)
		if mv.err == nil {
			mv.obey(v)
		}
		if hook == transitions.CallHook && v.Action == guards.Halt && !v.Ignored {
			return // What follows are the answers to the open calls, which come later.
		}
	}
}

// give makes a guard's verdict part of the move. A shadow run can only add
// notices to its recording, so it notes any other verdict as ignored.
func (mv *move) give(v guards.Verdict) {
	if v.Action != guards.Allow {
		v.Ignored = mv.setup.Shadow && v.Action != guards.Notice && v.Action != guards.Remember
		mv.obey(v)
	}
}

// askAboutStop gives the verdict of the first stop guard that has one.
func (mv *move) askAboutStop() {
	mv.screenChecks()
	if mv.halting() {
		return
	}
	step := &mv.View.Step
	if i := slices.IndexFunc(step.Checks, func(c guards.Check) bool { return c.Outage }); i >= 0 {
		mv.give(guards.Verdict{
			Guard: byMachine, Hook: transitions.StopHook, Action: guards.Halt, Reason: states.ModelError,
			Cause: fmt.Sprintf("the check %q could not judge the answer: %s", step.Checks[i].Name, step.Checks[i].Output),
		})
		return
	}
	for _, g := range mv.setup.stop {
		v := mv.ask(g, transitions.StopHook, nil)
		if v.Action == guards.Nudge || v.Action == guards.Retry {
			v = mv.withinBudget(v)
		}
		mv.give(v)
		if v.Action != guards.Allow && v.Action != guards.Remember {
			return
		}
	}
	mv.give(mv.unopposed())
}

// unopposed is the verdict on a stop that no guard has objected to.
func (mv *move) unopposed() guards.Verdict {
	step := &mv.View.Step
	halt := guards.Verdict{Guard: byNudge, Hook: transitions.StopHook, Action: guards.Halt, Reason: states.CheckFailed}
	// No setting lets a failing check end in DONE.
	if i := slices.IndexFunc(step.Checks, failed); i >= 0 {
		mv.noteChecks()
		halt.Cause = fmt.Sprintf("the check %q failed, and no nudge is left", step.Checks[i].Name)
		return mv.orRestart(halt)
	}
	// A model that answers a failing check by rambling on, or with nothing, is as stuck.
	if mv.View.Ledger.Work.Check != "" && step.Err == nil && !step.Finishing() && (step.Stop == "" || step.Stop == llm.CutOff) {
		_, halt.Cause = failure(step)
		if v := mv.orRestart(halt); v.Action == guards.Restart {
			return v
		}
	}
	return guards.Verdict{}
}

func failed(c guards.Check) bool { return !c.Passed }

// withinBudget returns a veto if the budget allows the request that it needs. If
// not, an answer stands as far as that guard goes, and a failure is the budget's halt.
func (mv *move) withinBudget(veto guards.Verdict) guards.Verdict {
	spent := mv.ask(mv.setup.budget, transitions.RequestHook, nil)
	switch {
	case spent.Action == guards.Allow:
		return veto
	case isNoAnswer(veto):
		spent.Grounds = veto.Grounds
	case mv.View.Step.Finishing():
		return guards.Verdict{}
	}
	spent.Hook = transitions.StopHook
	return spent
}

// askAboutCalls asks the call guards about each call of a new reply.
func (mv *move) askAboutCalls() {
	for i := range mv.Status {
		mv.askAboutCall(i, anyVerdict)
	}
}

// askAboutCall asks the guards in turn about the call at i, until it has a result or
// the run halts. Asking for approval settles nothing, as a later guard may still
// deny the call. Only the verdicts that count are given.
func (mv *move) askAboutCall(i int, counts func(guards.Verdict) bool) {
	call := &mv.View.Step.Calls[i]
	for _, g := range mv.setup.call {
		if mv.Status[i] == answered || mv.halting() {
			return
		}
		v := mv.ask(g, transitions.CallHook, call)
		if v.Action == guards.Allow || !counts(v) {
			continue
		}
		mv.give(v)
		if v.Action == guards.Rewrite && mv.setup.validate != nil {
			mv.give(mv.ask(mv.setup.validate, transitions.CallHook, call))
		}
		// A shadow run ignores these, but the later guards would not have been asked.
		if v.Action == guards.Deny || v.Action == guards.Supply || v.Action == guards.Halt {
			return
		}
	}
}

func anyVerdict(guards.Verdict) bool { return true }

// askAgainAboutCalls holds the calls that are still to run to a new setup.
func (mv *move) askAgainAboutCalls() {
	for i, status := range mv.Status {
		willRun := !status.hasStarted() || mv.setup.repeatable(&mv.View.Step.Calls[i])
		if willRun && mv.setup.ours() {
			mv.askAboutCall(i, mv.isNew)
		}
	}
}

// askAboutApproversArgs holds the arguments that an approver gave to the guards.
func (mv *move) askAboutApproversArgs() {
	ev := &mv.rec.Event
	mv.give(guards.Verdict{
		Guard: byApproval, Hook: transitions.CallHook, Index: ev.Index, Action: guards.Rewrite,
		Args: ev.Args, Cause: "the approver changed the arguments",
	})
	mv.askAboutCall(ev.Index-1, mv.isNew)
}

// isNew reports whether a verdict counts when a guard is asked about a call again.
// What it has said before is not said twice. So an approval stands, unless a guard
// of the user's has rewritten the arguments since it was asked for.
func (mv *move) isNew(v guards.Verdict) bool {
	if v.Action == guards.Notice || v.Action == guards.Remember {
		return false
	}
	if v.Guard == byValidate {
		return true // No tool may get arguments that do not fit its schema.
	}
	for _, old := range slices.Backward(mv.View.Step.Verdicts) {
		switch {
		case old.Index != v.Index:
		case old.Guard == v.Guard && old.Action == v.Action:
			return false
		case v.Action == guards.Ask && old.Action == guards.Rewrite && old.Guard != byApproval && old.Guard != byValidate:
			return true
		}
	}
	return true
}

// askAboutResults asks every result guard about each result of the step.
func (mv *move) askAboutResults() {
	for i := range mv.View.Step.Calls {
		call := &mv.View.Step.Calls[i]
		if call.Missing {
			continue
		}
		for _, g := range mv.setup.result {
			v := mv.ask(g, transitions.ResultHook, call)
			if v.Reason == states.Loop && mv.orRestart(v).Action == guards.Restart {
				mv.loopHalt = new(v)
			} else {
				mv.give(v)
			}
		}
	}
}

// askAboutLoopHalt lets a restart take the place of a loop halt. That has to wait
// for the other guards, since the restart quotes results that they may redact.
func (mv *move) askAboutLoopHalt() {
	if mv.loopHalt != nil && !mv.halting() {
		mv.give(mv.orRestart(*mv.loopHalt))
	}
}

// askAboutRequest asks the request guards in turn, until one halts the run.
func (mv *move) askAboutRequest() {
	for _, g := range mv.setup.request {
		v := mv.orFinish(mv.ask(g, transitions.RequestHook, nil))
		mv.give(v)
		if v.Action == guards.Halt || v.Action == guards.Finish {
			return
		}
	}
}

// askAgainAboutRequest lets the guards halt a request that they had allowed, or start
// a new workflow, now that the setup has changed or the time has run out.
func (mv *move) askAgainAboutRequest() {
	for _, g := range mv.setup.request {
		v := mv.ask(g, transitions.RequestHook, nil)
		if !mv.halting() && (v.Action == guards.Halt && !mv.setup.Shadow || v.Phase != "") {
			mv.give(v)
		}
	}
}

// ask returns one guard's verdict at a hook, about call if the hook has calls. A
// guard that panics, or says what cannot be obeyed, halts the run.
func (mv *move) ask(g guards.Guard, hook transitions.Hook, call *guards.Call) guards.Verdict {
	mv.View.State = mv.stateOf(g)
	v, err := callHook(g, hook, &mv.View, call)
	mv.View.State = ""
	if v.Action == guards.Allow && err == nil {
		return guards.Verdict{}
	}
	v.Guard = g.Name()
	v.Hook = hook
	v.Index = 0
	if call != nil {
		v.Index = call.Index
	}
	cleanVerdict(&v)
	if _, users := g.(userGuard); users && (v.Action == guards.Restart || v.Action == guards.Finish) {
		err = fmt.Errorf("only a built-in guard can ask for %q", v.Action)
	}
	err = cmp.Or(err, mv.permits(v))
	if err != nil {
		cause := validText(fmt.Sprintf("the guard %q failed: %v", v.Guard, err))
		return guards.Verdict{Guard: v.Guard, Hook: hook, Index: v.Index, Action: guards.Halt, Reason: states.Guard, Cause: cause}
	}
	return v
}

func callHook(g guards.Guard, hook transitions.Hook, view *guards.View, call *guards.Call) (v guards.Verdict, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	switch hook {
	case transitions.StopHook:
		v = g.(guards.StopGuard).OnStop(view)
	case transitions.CallHook:
		v = g.(guards.CallGuard).OnCall(view, call)
	case transitions.ResultHook:
		v = g.(guards.ResultGuard).OnResult(view, call)
	case transitions.RequestHook:
		v = g.(guards.RequestGuard).OnRequest(view)
	}
	return v, nil
}
