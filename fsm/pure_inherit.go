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
	inherited := parent.Policy.ForSubAgent()
	inherited.Nudge.OnFinish = nil
	inherited.Nudge.Message = ""
	inherited.Nudge.RulesFile = ""
	policy, _, err := guards.Resolve(append([]guards.Policy{inherited}, own...)...)
	if err != nil {
		return Config{}, err
	}
	limit := &parent.Policy.Budget
	spent := m.Totals()
	budget := &policy.Budget
	someLeft := []bool{
		// The step that hands off is not held against the sub-agent.
		lowerTo(&budget.Steps, limit.Steps, spent.PromptSteps-1, 1),
		lowerTo(&budget.Tokens, limit.Tokens, spent.Usage.Tokens(), 1),
		lowerTo(&budget.Cost, limit.Cost, spent.Usage.Cost, 1e-9),
		lowerTo(&budget.Time, limit.Time, spent.Elapsed, 1),
		lowerTo(&budget.Depth, limit.Depth, 0, 1),
	}
	if limit.Depth > 0 && parent.Depth >= limit.Depth {
		err = fmt.Errorf("sub-agents may be nested only %d deep (budget.depth)", limit.Depth)
	} else if slices.Contains(someLeft, false) {
		err = errors.New("no budget is left for a sub-agent")
	}
	c := Config{
		RunID: parent.RunID + "-" + callID(call.Step, call.Index), Parent: parent.RunID, Depth: parent.Depth + 1,
		Policy: policy, Meta: parent.Meta,
	}
	settings.Overlay(&c.Meta, ownMeta)
	return c, err
}

// lowerTo lowers *own to what is left of limit, and reports whether anything is.
// It never goes below least, because a limit of 0 would be read as not set, and
// would give the sub-agent the whole default budget.
func lowerTo[N int | float64 | time.Duration](own *N, limit, spent, least N) bool {
	if limit <= 0 {
		return true
	}
	if left := max(limit-spent, least); *own <= 0 || *own > left {
		*own = left
	}
	return limit > spent
}
