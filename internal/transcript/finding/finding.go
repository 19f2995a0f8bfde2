// Package finding says which verdicts are reported as findings, so that replay
// and the list of runs count alike.
package finding

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
)

// A record knows a guard only by its name, so the names that reports need stand here.
const (
	byMachine = "machine"
	byRepeat  = "repeat"
	byRule    = "rule"
)

var (
	actions = []guards.Action{guards.Nudge, guards.Notice, guards.Deny, guards.Restart, guards.Halt}
	// bookkeepers answer for faults and for people, and do not judge the model.
	bookkeepers = []string{byMachine, "validate", "approval", "retry"}
)

// StandsIn reports whether a verdict only gives a result to a call that a halt or a
// crash has left without one.
func StandsIn(v *guards.Ruling) bool { return v.Guard == byMachine && v.Action == guards.Deny }

// CountsRepeats reports whether a verdict is the repeat guard's notice.
func CountsRepeats(v *guards.Ruling) bool { return v.Guard == byRepeat }

// ActionOf returns the action under which a verdict is reported. Only a run's first
// halt is a finding, but a recording goes on after it, and each call that breaks a
// rule should show. So a rule's later halts are reported as denials.
func ActionOf(guard string, action guards.Action, own []string, halted bool) guards.Action {
	if halted && action == guards.Halt && guard == byRule && !slices.Contains(own, guard) {
		return guards.Deny
	}
	return action
}

// Is reports whether a verdict is a finding. All that the user's rules and own guards
// ask for is one. Only a run's first halt is, so halted says whether it has had that.
func Is(guard string, action guards.Action, own []string, halted bool) bool {
	action = ActionOf(guard, action, own, halted)
	if action == guards.Halt && halted || action == guards.Remember {
		return false
	}
	if guard == byRule || slices.Contains(own, guard) {
		return true
	}
	return slices.Contains(actions, action) && !slices.Contains(bookkeepers, guard)
}
