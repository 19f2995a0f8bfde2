package fsm

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
)

// inherit returns what the sub-agent behind a call takes from this run, given its
// own policies and metadata. The error says why it may not start, and is meant as
// the call's result. The config is good all the same, for one that is under way.
func (m *Machine) inherit(call *Effect, own []guards.Policy, ownMeta map[string]string) (Config, error) {
	parent := &m.setup.Config
	inherited := parent.Policy
	inherited.Nudge.OnFinish, inherited.Nudge.RulesFile = new(false), ""
	policy, _, err := guards.Resolve(append([]guards.Policy{inherited}, own...)...)
	if err != nil {
		return Config{}, err
	}
	limit, t, b := &parent.Policy.Budget, m.Totals(), &policy.Budget
	// The step that hands off is not held against the sub-agent.
	fits := []bool{
		within(&b.Steps, limit.Steps, t.PromptSteps-1, 1), within(&b.Tokens, limit.Tokens, t.Usage.Tokens(), 1),
		within(&b.Cost, limit.Cost, t.Usage.Cost, 1e-9), within(&b.Time, limit.Time, t.Elapsed, 1), within(&b.Depth, limit.Depth, 0, 1),
	}
	if limit.Depth > 0 && parent.Depth >= limit.Depth {
		err = fmt.Errorf("sub-agents may be nested only %d deep (budget.depth)", limit.Depth)
	} else if slices.Contains(fits, false) {
		err = errors.New("no budget is left for a sub-agent")
	}
	c := Config{
		RunID: parent.RunID + "-" + callID(call.Step, call.Index), Parent: parent.RunID, Depth: parent.Depth + 1,
		Policy: policy, Meta: parent.Meta,
	}
	settings.Overlay(&c.Meta, ownMeta)
	return c, err
}

// within lowers *own to what is left of limit, and reports whether anything is.
// It stays at least, because 0 would mean the default.
func within[N int | float64 | time.Duration](own *N, limit, spent, least N) bool {
	if limit <= 0 {
		return true
	}
	if left := max(limit-spent, least); *own <= 0 || *own > left {
		*own = left
	}
	return limit > spent
}
