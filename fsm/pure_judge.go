package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// consult gets a hook's verdicts, from judge or from the record, and obeys them.
func (mv *move) consult(hook transitions.Hook, judge func()) {
	if mv.mode&deciding != 0 {
		judge()
		return
	}
	for mv.err == nil && mv.obeyed < len(mv.rec.Verdicts) && mv.rec.Verdicts[mv.obeyed].Hook == hook {
		v := mv.rec.Verdicts[mv.obeyed]
		if mv.err = mv.permits(v); mv.err == nil {
			mv.obey(v)
		}
	}
}

// rule records a verdict and obeys it.
func (mv *move) rule(v guards.Verdict) {
	if v.Action == guards.Allow {
		return
	}
	v.Ignored = mv.setup.Shadow && v.Action != guards.Notice
	mv.rec.Verdicts = append(mv.rec.Verdicts, v)
	mv.obey(v)
}

// ask returns g's verdict at a hook, about c if the hook has calls. A guard that
// misbehaves halts the run.
func (mv *move) ask(g guards.Guard, hook transitions.Hook, c *guards.Call) guards.Verdict {
	v, err := callHook(g, hook, &mv.View, c)
	if v.Action == guards.Allow && err == nil {
		return guards.Verdict{}
	}
	name, index := g.Name(), 0
	if c != nil {
		index = c.Index
	}
	v.Guard, v.Hook, v.Index, v.Text, v.Cause = name, hook, index, validText(v.Text), validText(v.Cause)
	if v.Action == guards.Deny && v.Text == "" {
		v.Text = fmt.Sprintf("This call was not run: the guard %q denied it.", name)
	}
	if v.Action != guards.Halt {
		v.Reason = ""
	} else if !slices.Contains(reservedNames, name) {
		v.Reason = states.Guard
	}
	if err == nil {
		err = mv.permits(v)
	}
	if err != nil {
		cause := validText(fmt.Sprintf("the guard %q failed: %v", name, err))
		return guards.Verdict{Guard: name, Hook: hook, Index: index, Action: guards.Halt, Reason: states.Guard, Cause: cause}
	}
	return v
}

func callHook(g guards.Guard, hook transitions.Hook, view *guards.View, c *guards.Call) (v guards.Verdict, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	switch hook {
	case transitions.StopHook:
		v = g.(guards.StopGuard).OnStop(view)
	case transitions.CallHook:
		v = g.(guards.CallGuard).OnCall(view, c)
	case transitions.ResultHook:
		v = g.(guards.ResultGuard).OnResult(view, c)
	case transitions.RequestHook:
		v = g.(guards.RequestGuard).OnRequest(view)
	}
	return v, nil
}

func (mv *move) judgeStop() {
	var v guards.Verdict
	for _, g := range mv.setup.stop {
		if v = mv.ask(g, transitions.StopHook, nil); v.Action != guards.Allow {
			break
		}
	}
	step := &mv.View.Step
	if v.Action == guards.Nudge || v.Action == guards.Retry {
		// A veto needs another request. If the budget has none left, an answer
		// stands, and a failure is the budget's halt.
		if spent := mv.ask(mv.setup.budget, transitions.RequestHook, nil); spent.Action == guards.Halt {
			if v, v.Hook = spent, transitions.StopHook; step.Finishing() {
				v = guards.Verdict{}
			}
		}
	}
	// No setting lets a failing check end in DONE.
	if i := slices.IndexFunc(step.Checks, failed); i >= 0 && v.Action == guards.Allow {
		v = guards.Verdict{
			Guard: "nudge", Hook: transitions.StopHook, Action: guards.Halt, Reason: states.CheckFailed,
			Cause: fmt.Sprintf("the check %q failed, and no nudge is left", step.Checks[i].Name),
		}
	}
	mv.rule(v)
}

func failed(c guards.Check) bool { return !c.Passed }

func (mv *move) judgeCalls() {
	for i := 0; i < len(mv.Status) && !mv.halted(); i++ {
		for _, g := range mv.setup.call {
			v := mv.ask(g, transitions.CallHook, &mv.View.Step.Calls[i])
			mv.rule(v)
			// Asking for approval settles nothing: a later guard may still deny.
			if v.Action == guards.Deny || v.Action == guards.Supply || v.Action == guards.Halt {
				break
			}
		}
	}
}

// judgeReconfigured holds the calls that are still to run to the new schemas.
func (mv *move) judgeReconfigured() {
	for i, status := range mv.Status {
		if !mv.setup.Shadow && status != answered && (status != started || mv.setup.spec(mv.View.Step.Calls[i].Name).Idempotent) {
			mv.rule(mv.ask(validate{mv.setup}, transitions.CallHook, &mv.View.Step.Calls[i]))
		}
	}
}

func (mv *move) judgeResults() {
	for i := range mv.View.Step.Calls {
		c := &mv.View.Step.Calls[i]
		if c.Missing {
			continue
		}
		for _, g := range mv.setup.result {
			mv.rule(mv.ask(g, transitions.ResultHook, c))
		}
	}
}

func (mv *move) judgeRequest() {
	for _, g := range mv.setup.request {
		v := mv.ask(g, transitions.RequestHook, nil)
		if mv.rule(v); v.Action == guards.Halt {
			return
		}
	}
}

// answer gives a call an error result in the machine's own name.
func (mv *move) answer(by string, index int, cause, text string) {
	mv.rule(guards.Verdict{Guard: by, Hook: transitions.CallHook, Index: index, Action: guards.Deny, Cause: cause, Text: text})
}

func (mv *move) judgeApproval() {
	if ev := &mv.rec.Event; !ev.Approved {
		text := "This call was not run: the user denied it."
		if ev.Text != "" {
			text += " Their reason: " + strings.TrimSpace(ev.Text)
		}
		mv.answer(byApproval, ev.Index, "the call was denied", text)
	}
}

const outcomeUnknown = "The outcome of this call is unknown: it was interrupted after it started, and was not run again. " +
	"It may have done all, part or none of its work. Check before you repeat it."

func (mv *move) judgeLost() {
	mv.answer(byMachine, mv.rec.Index, "the call's outcome is unknown", outcomeUnknown)
}

// judgeOpenCalls answers what a halt leaves open, so that the history stays one
// that a provider accepts.
func (mv *move) judgeOpenCalls() {
	for i, status := range mv.Status {
		if status == started {
			mv.answer(byMachine, i+1, "the call's outcome is unknown", outcomeUnknown)
		} else if status != answered {
			mv.answer(byMachine, i+1, "the run stopped first", fmt.Sprintf("This call was not run: the run stopped first (%s).", mv.rec.Reason))
		}
	}
}
