package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// hookActions lists what a guard may ask for at each hook.
var hookActions = map[transitions.Hook][]guards.Action{
	transitions.StopHook:    {guards.Nudge, guards.Retry, guards.Restart, guards.Finish, guards.Halt},
	transitions.CallHook:    {guards.Notice, guards.Rewrite, guards.Recheck, guards.Ask, guards.Deny, guards.Supply, guards.Halt},
	transitions.ResultHook:  {guards.Notice, guards.Replace, guards.Restart, guards.Finish, guards.Halt},
	transitions.RequestHook: {guards.Compact, guards.Adjust, guards.Finish, guards.Halt},
}

// maxState keeps the memory of a machine small.
const maxState = 4 << 10

// permits says why v cannot be obeyed here, if it cannot.
func (mv *move) permits(v *guards.Ruling) error {
	aboutCall := v.Hook == transitions.CallHook || v.Hook == transitions.ResultHook
	// These two go with any hook.
	entersPhase := v.Phase != "" && (v.Action == guards.Enter || v.Action == guards.Ask)
	remembers := v.Action == guards.Remember
	switch {
	case len(v.State) > maxState:
		return fmt.Errorf("its state has %d bytes, and may have %d", len(v.State), maxState)
	case !slices.Contains(hookActions[v.Hook], v.Action) && !entersPhase && !remembers:
		return fmt.Errorf("the %s hook does not take the action %q", v.Hook, v.Action)
	case aboutCall != (v.Index != 0) || v.Index < 0 || v.Index > len(mv.View.Step.Calls):
		return fmt.Errorf("there is no call %d", v.Index)
	case v.Action == guards.Halt && (v.Reason == "" || v.Reason == states.Completed):
		return fmt.Errorf("a halt cannot have the reason %q", v.Reason)
	case (v.Action == guards.Nudge || v.Action == guards.Notice || v.Action == guards.Restart) && strings.TrimSpace(v.Text) == "":
		return fmt.Errorf("a %s needs text", v.Action)
	case v.Action == guards.Retry && mv.View.Step.Finishing():
		return errors.New("only a failure can be retried")
	case v.Action == guards.Retry && v.Fallback && mv.View.Model+1 >= mv.View.Models:
		return errors.New("no model is left to fall back on")
	case v.Shorten == builtin.BySummary && !mv.View.CanSummarise:
		return errors.New("no summary is on offer")
	case v.Action == guards.Adjust && v.Settings == nil:
		return errors.New("it has no settings to adjust to")
	case v.Action == guards.Adjust:
		return checkSettings(*v.Settings, mv.View.Tools)
	}
	return nil
}

// obey adds a verdict to the record, and does what it says.
func (mv *move) obey(v *guards.Ruling) {
	mv.rec.Verdicts = append(mv.rec.Verdicts, *v)
	mv.View.Step.Verdicts = append(mv.View.Step.Verdicts, *v)
	if v.Action == guards.Restart {
		// A shadow run starts its counts afresh too, or it would report one at every step.
		mv.outcome = v.Action
	}
	if setsState(v) {
		mv.States = withEntry(mv.States, v.Guard, v.State)
	}
	if v.Phase != "" {
		mv.obeyPhase(v)
	} else if !v.Ignored {
		mv.act(v)
	}
	mv.fold(moment.Moment{Kind: moment.Ruled})
}

// setsState is true also for a verdict that takes a guard back to having no state.
func setsState(v *guards.Ruling) bool { return v.State != "" || v.Action == guards.Remember }

func (mv *move) act(v *guards.Ruling) {
	view := &mv.View
	if v.Index > 0 {
		amend(&view.Step.Calls[v.Index-1].Result, v)
	}
	if compacts(&v.Verdict) || v.Shorten == builtin.BySummary {
		mv.shorten(&v.Verdict)
	}
	switch v.Action {
	case guards.Nudge:
		mv.veto = transitions.Nudge
		view.Totals.Nudges++
		view.Totals.PromptNudges++
		view.Streaks.Nudges++
	case guards.Restart:
		mv.veto = transitions.Nudge
	case guards.Finish:
		mv.outcome = v.Action
	case guards.Retry:
		mv.veto = transitions.Retry
		mv.Delay = max(v.Delay, 0)
		if v.Fallback {
			view.Model++
			view.Streaks.Retries = 0
		} else if v.Delay > 0 {
			view.Streaks.Retries++
		}
	case guards.Notice:
		view.Totals.Notices++
	case guards.Rewrite:
		call := &view.Step.Calls[v.Index-1]
		call.Given = cmp.Or(call.Given, objectOrEmpty(call.Args))
		call.Args = v.Args
	case guards.Ask:
		if mv.Status[v.Index-1].hasStarted() {
			mv.Status[v.Index-1] = waitingAgain
		} else {
			mv.Status[v.Index-1] = waiting
		}
	case guards.Deny, guards.Supply:
		mv.Status[v.Index-1] = answered
	case guards.Halt:
		if !mv.halting() {
			mv.HaltedBy = v.Guard
			mv.Escalates = v.Escalates
		}
		mv.end(v.Reason, cmp.Or(v.Cause, v.Text, fmt.Sprintf("the guard %q halted the run", v.Guard)))
	}
}

func compacts(v *guards.Verdict) bool {
	return v.Keep > 0 && (v.Action == guards.Compact || v.Action == guards.Retry)
}

// amend does to a call's result what v says. The machine and the conversation
// both use it, so that guards see what the model will.
func amend(r *llm.Result, v *guards.Ruling) {
	switch v.Action {
	case guards.Notice:
		r.Notice = strings.TrimPrefix(r.Notice+"\n"+v.Text, "\n")
	case guards.Deny, guards.Supply:
		r.Text = v.Text
		r.IsError = v.Action == guards.Deny
		r.Attached = nil
	case guards.Replace:
		// What a guard takes out of a text may be in its pictures too.
		r.Text = v.Text
		r.Attached = nil
	case guards.Halt:
		// The run can be resumed, and the model must not read it then.
		if v.Hook == transitions.ResultHook && v.Reason == states.Guard {
			r.Text = "The call ran, but a guard withheld its result."
			r.Attached = nil
		}
	}
}
