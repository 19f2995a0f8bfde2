package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// userGuard marks a guard that the user wrote, so that it cannot pass for a built-in one.
type userGuard struct{ guards.Guard }

// guardNames returns the names of a user's guards. Each must have a hook, and a name that
// no other guard has.
func guardNames(own []guards.Guard) (names []string, err error) {
	for _, g := range own {
		switch g.(type) {
		case guards.StopGuard, guards.CallGuard, guards.ResultGuard, guards.RequestGuard:
		default:
			return nil, fmt.Errorf("the guard %T has no hook: it needs OnStop, OnCall, OnResult or OnRequest", g)
		}
		if g.Name() == "" || slices.Contains(builtin.Names, g.Name()) || slices.Contains(names, g.Name()) {
			return nil, fmt.Errorf("the guard name %q is empty or taken", g.Name())
		}
		names = append(names, g.Name())
	}
	return names, nil
}

// askUsers gives a user's guard a copy of the view, so nothing that it assigns can change
// the run, and takes out of its verdict what only a built-in guard may set.
func (mv *move) askUsers(g userGuard, hook transitions.Hook, index int) guards.Verdict {
	view := copyView(&mv.View)
	state := cmp.Or(mv.States[g.Name()], mv.States[formerName(g.Name())])
	view.State = state
	var call *guards.Call
	if index > 0 {
		call = &view.Step.Calls[index-1]
	}
	v := callHook(g.Guard, hook, view, call)
	v.Reason = states.Guard
	v.Phase = ""
	v.Rule = ""
	v.When = ""
	v.Values = nil
	v.Grounds = ""
	v.Temperature = 0
	switch v.Action {
	case guards.Allow, guards.Remember:
		// A verdict that allows is not recorded, so one that changes the state gets an action.
		if v.State == "" || v.State == state {
			return guards.Verdict{}
		}
		v.Action = guards.Remember
	case guards.Nudge, guards.Halt:
		if hook == transitions.StopHook {
			v.Grounds = builtin.Rejected
		}
	case guards.Restart, guards.Finish, guards.Recheck:
		return brokenGuard(g, hook, index, fmt.Errorf("only a built-in guard can ask for %q", v.Action)).Verdict
	}
	return v
}

// formerName is the name under which a stored run may know a guard. An earlier release
// let a user's guard have a name that is now a built-in one's, and "own_rule" takes over
// from such a guard "rule".
func formerName(name string) string {
	if former := strings.TrimPrefix(name, "own_"); slices.Contains(builtin.Names, former) {
		return former
	}
	return name
}

// copyView returns a view that shares no memory with v. A new list, map or pointer
// in [guards.View] needs a line here.
func copyView(v *guards.View) *guards.View {
	view := *v
	view.History = history.History{}
	view.Meta = maps.Clone(v.Meta)
	view.Tools = slices.Clone(v.Tools)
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
		view.Step.Verdicts[i].Values = nil
	}
	if v.Step.Err != nil {
		view.Step.Err = new(*v.Step.Err)
	}
	view.Recent = slices.Clone(v.Recent)
	return &view
}

// absentGuard stands for a user's guard that the program lacks, while the run is
// being cancelled. That guard might have redacted a result, so this one withholds it.
type absentGuard string

func (g absentGuard) Name() string { return string(g) }

func (absentGuard) OnResult(*guards.View, *guards.Call) guards.Verdict {
	return guards.Verdict{Action: guards.Halt}
}
