// Package finding says which verdicts are reported as findings, so that replay
// and the list of runs count alike.
package finding

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
)

var (
	actions = []guards.Action{guards.Nudge, guards.Notice, guards.Deny, guards.Restart, guards.Halt}
	// bookkeepers answer for faults and for people, and do not judge the model.
	bookkeepers = []string{"machine", "validate", "approval", "retry"}
)

// Is reports whether a verdict is a finding. Only a run's first halt is one, so
// halted says whether it has had that.
func Is(guard string, action guards.Action, halted bool) bool {
	if action == guards.Halt && halted {
		return false
	}
	return slices.Contains(actions, action) && !slices.Contains(bookkeepers, guard)
}
