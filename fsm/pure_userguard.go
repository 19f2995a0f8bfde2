package fsm

import (
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/states"
)

// userGuard stands between the machine and a guard that the user wrote. That guard
// gets a copy of the view, so nothing that it assigns can change the run, and its
// verdict cannot pass for a built-in guard's.
type userGuard struct{ guards.Guard }

func (g userGuard) OnStop(v *guards.View) guards.Verdict {
	if hook, ok := g.Guard.(guards.StopGuard); ok {
		return usersVerdict(v, hook.OnStop(copyView(v)))
	}
	return guards.Verdict{}
}

func (g userGuard) OnCall(v *guards.View, c *guards.Call) guards.Verdict {
	if hook, ok := g.Guard.(guards.CallGuard); ok {
		view := copyView(v)
		return usersVerdict(v, hook.OnCall(view, &view.Step.Calls[c.Index-1]))
	}
	return guards.Verdict{}
}

func (g userGuard) OnResult(v *guards.View, c *guards.Call) guards.Verdict {
	if hook, ok := g.Guard.(guards.ResultGuard); ok {
		view := copyView(v)
		return usersVerdict(v, hook.OnResult(view, &view.Step.Calls[c.Index-1]))
	}
	return guards.Verdict{}
}

func (g userGuard) OnRequest(v *guards.View) guards.Verdict {
	if hook, ok := g.Guard.(guards.RequestGuard); ok {
		return usersVerdict(v, hook.OnRequest(copyView(v)))
	}
	return guards.Verdict{}
}

// stateOf returns what a guard has asked to remember. Only a user's guard can.
func (mv *move) stateOf(g guards.Guard) string {
	if _, own := g.(userGuard); own && len(mv.States) > 0 {
		return mv.States[g.Name()]
	}
	return ""
}

// usersVerdict takes out of a verdict what only a built-in guard may set. A verdict
// that allows is not recorded, so one that changes the guard's state gets an action.
func usersVerdict(view *guards.View, v guards.Verdict) guards.Verdict {
	v.Reason = states.Guard
	v.Phase = ""
	if v.Action == guards.Allow && v.State != "" && v.State != view.State {
		v.Action = guards.Remember
	}
	v.Grounds = ""
	v.Temperature = 0
	return v
}

// copyView returns a view that shares no memory with v. A new list, map or pointer
// in [guards.View] needs a line here.
func copyView(v *guards.View) *guards.View {
	view := *v
	view.Meta = maps.Clone(v.Meta)
	view.Tools = slices.Clone(v.Tools)
	view.Ledger = ledger.Ledger{}
	view.Bulk = slices.Clone(v.Bulk)
	view.ArgBulk = slices.Clone(v.ArgBulk)
	view.Step.Calls = slices.Clone(v.Step.Calls)
	for i, call := range view.Step.Calls {
		attachments := slices.Clone(call.Result.Attachments())
		for j := range attachments {
			attachments[j].Data = slices.Clone(attachments[j].Data)
		}
		view.Step.Calls[i].Result = call.Result.WithAttachments(attachments...)
	}
	view.Step.Checks = slices.Clone(v.Step.Checks)
	view.Step.Verdicts = slices.Clone(v.Step.Verdicts)
	for i, verdict := range view.Step.Verdicts {
		view.Step.Verdicts[i].Settings = copySettings(verdict.Settings)
	}
	if v.Step.Err != nil {
		view.Step.Err = new(*v.Step.Err)
	}
	view.Recent = slices.Clone(v.Recent)
	for i := range view.Recent {
		view.Recent[i].Verdicts = slices.Clone(view.Recent[i].Verdicts)
		view.Recent[i].Traces = ledger.Traces{}
	}
	return &view
}

// absentGuard stands for a user's guard that the program lacks, while the run is
// being cancelled. That guard might have redacted a result, so this one withholds it.
type absentGuard string

func (g absentGuard) Name() string { return string(g) }

func (absentGuard) OnResult(*guards.View, *guards.Call) guards.Verdict {
	return guards.Verdict{Action: guards.Halt}
}
