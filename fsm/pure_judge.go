package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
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
	for _, r := range mv.recorded.verdicts[len(mv.rec.Verdicts):] {
		if r.Hook != hook || mv.err != nil {
			return
		}
		mv.err = mv.permits(&r)
		if mv.err == nil {
			mv.obey(&r)
		}
		if hook == transitions.CallHook && r.Action == guards.Halt && !r.Ignored {
			return // What follows are the answers to the open calls, which come later.
		}
	}
}

// give makes a verdict part of the move. Nil, which allows, adds nothing.
func (mv *move) give(r *guards.Ruling) {
	if r != nil {
		r.Ignored = mv.ignores(r)
		mv.obey(r)
	}
}

// ignores reports whether a verdict is only noted. A shadow run can only add notices to
// its recording, and do what that did too. Nor can a call be stopped once it is released.
func (mv *move) ignores(r *guards.Ruling) bool {
	released := r.Hook == transitions.CallHook && slices.Contains(mv.rec.Released, r.Index)
	if !mv.setup.Shadow && !released || r.Action == guards.Notice || r.Action == guards.Remember {
		return !mv.setup.canObey(r.Action)
	}
	return !slices.ContainsFunc(mv.rec.Precedents, func(was guards.Ruling) bool {
		return !was.Ignored && was.Action == r.Action && was.Hook == r.Hook && was.Index == r.Index && was.Phase == r.Phase
	})
}

// rule gives a verdict of the machine's own, or one that it gives for a person.
func (mv *move) rule(by string, hook transitions.Hook, index int, v guards.Verdict) {
	mv.give(&guards.Ruling{Guard: by, Hook: hook, Index: index, Verdict: v})
}

// askAboutStop gives the verdict of the first stop guard that has one.
func (mv *move) askAboutStop() {
	mv.screenChecks()
	if mv.halting() {
		return
	}
	checks := mv.View.Step.Checks
	if i := slices.IndexFunc(checks, func(c guards.Check) bool { return c.Outage }); i >= 0 {
		cause := fmt.Sprintf("the check %q could not judge the answer: %s", checks[i].Name, checks[i].Output)
		mv.rule(byMachine, transitions.StopHook, 0, guards.Verdict{Action: guards.Halt, Reason: states.ModelError, Cause: cause})
		return
	}
	for _, place := range mv.setup.stop {
		r := mv.ask(mv.Chain[place], transitions.StopHook, nil)
		mv.give(mv.beforeHalt(r))
		if r != nil && r.Action != guards.Remember {
			return
		}
	}
}

// askAboutCalls asks the call guards about each call of a new reply.
func (mv *move) askAboutCalls() {
	for i := range mv.Status {
		mv.askAboutCall(i, mv.give)
	}
}

// askAboutCall asks the guards in turn about the call at i, until it has a result or
// the run halts, and hands their verdicts to give. Asking for approval settles nothing,
// as a later guard may still deny the call.
func (mv *move) askAboutCall(i int, give func(*guards.Ruling)) {
	call := &mv.View.Step.Calls[i]
	for _, place := range mv.setup.call {
		if mv.Status[i] == answered || mv.halting() {
			return
		}
		r := mv.ask(mv.Chain[place], transitions.CallHook, call)
		if r == nil {
			continue
		}
		give(r)
		if r.Action == guards.Rewrite {
			// No tool may get arguments that do not fit its schema.
			mv.give(mv.ask(validate{mv.setup}, transitions.CallHook, call))
		}
		// A shadow run ignores these, but the later guards would not have been asked.
		if r.Action == guards.Deny || r.Action == guards.Supply || r.Action == guards.Halt {
			return
		}
	}
}

// askAboutResults asks each result guard about all of the step's results, so a guard
// knows whether an earlier one has distrusted any of them. A halt that another guard may
// answer waits until the end, because that answer may quote results that are redacted.
func (mv *move) askAboutResults() {
	var halt *guards.Ruling
	for _, place := range mv.setup.result {
		for i := range mv.View.Step.Calls {
			call := &mv.View.Step.Calls[i]
			if call.Missing {
				continue
			}
			r := mv.ask(mv.Chain[place], transitions.ResultHook, call)
			if isAnswerable(r) {
				halt = cmp.Or(halt, r)
			} else {
				mv.give(r)
			}
		}
	}
	if !mv.halting() {
		mv.give(mv.beforeHalt(halt))
	}
}

// askAboutRequest asks the request guards in turn, until one halts the run.
func (mv *move) askAboutRequest() {
	for _, place := range mv.setup.request {
		r := mv.ask(mv.Chain[place], transitions.RequestHook, nil)
		mv.give(mv.beforeHalt(r))
		if r != nil && r.Action == guards.Halt {
			return
		}
	}
}

// askAgainAboutRequest lets the guards halt a request that they had allowed, or start
// a new workflow, now that the setup has changed or the time has run out.
func (mv *move) askAgainAboutRequest() {
	for _, place := range mv.setup.request {
		r := mv.ask(mv.Chain[place], transitions.RequestHook, nil)
		if r != nil && !mv.halting() && (r.Action == guards.Halt && !mv.ignores(r) || r.Phase != "") {
			mv.give(r)
		}
	}
}

// haltGuard is a built-in guard that may speak before another's halt, and give a verdict
// in its place.
type haltGuard interface {
	OnHalt(v *guards.View, halt guards.Ruling) guards.Verdict
}

// isAnswerable reports whether r is a halt before which other guards may speak. That of a
// rule or of a user's guard is final.
func isAnswerable(r *guards.Ruling) bool {
	return r != nil && r.Action == guards.Halt && r.Reason != states.Guard
}

// beforeHalt returns the first verdict that takes the place of r and can be obeyed, or else r.
func (mv *move) beforeHalt(r *guards.Ruling) *guards.Ruling {
	if !isAnswerable(r) {
		return r
	}
	for _, g := range mv.Chain {
		if hook, ok := g.(haltGuard); ok {
			if instead := mv.ruling(g, r.Hook, r.Index, hook.OnHalt(&mv.View, *r)); instead != nil && mv.setup.canObey(instead.Action) {
				return instead
			}
		}
	}
	return r
}

// ask returns one guard's verdict at a hook, about call if the hook has calls. It is nil
// if the guard allows. A guard that panics halts the run.
func (mv *move) ask(g guards.Guard, hook transitions.Hook, call *guards.Call) (r *guards.Ruling) {
	index := 0
	if call != nil {
		index = call.Index
	}
	defer func() {
		if p := recover(); p != nil {
			r = brokenGuard(g, hook, index, fmt.Errorf("panic: %v", p))
		}
	}()
	if own, ok := g.(userGuard); ok {
		return mv.ruling(g, hook, index, mv.askUsers(own, hook, index))
	}
	if v := callHook(g, hook, mv.viewFor(g, call), call); v.Action != guards.Allow {
		return mv.ruling(g, hook, index, v)
	}
	return nil
}

// ruling says who gave a verdict, and where. One that cannot be obeyed halts the run.
func (mv *move) ruling(g guards.Guard, hook transitions.Hook, index int, v guards.Verdict) *guards.Ruling {
	if v.Action == guards.Allow {
		return nil
	}
	r := &guards.Ruling{Guard: g.Name(), Hook: hook, Index: index, Verdict: v}
	cleanRuling(r)
	if err := mv.permits(r); err != nil {
		return brokenGuard(g, hook, index, err)
	}
	return r
}

func brokenGuard(g guards.Guard, hook transitions.Hook, index int, err error) *guards.Ruling {
	v := guards.Verdict{Action: guards.Halt, Reason: states.Guard, Cause: validText(fmt.Sprintf("the guard %q failed: %v", g.Name(), err))}
	if hook == transitions.StopHook {
		v.Grounds = builtin.Rejected
	}
	return &guards.Ruling{Guard: g.Name(), Hook: hook, Index: index, Verdict: v}
}

func callHook(g guards.Guard, hook transitions.Hook, view *guards.View, call *guards.Call) guards.Verdict {
	switch hook {
	case transitions.StopHook:
		return g.(guards.StopGuard).OnStop(view)
	case transitions.CallHook:
		return g.(guards.CallGuard).OnCall(view, call)
	case transitions.ResultHook:
		return g.(guards.ResultGuard).OnResult(view, call)
	}
	return g.(guards.RequestGuard).OnRequest(view)
}
