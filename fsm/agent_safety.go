package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/tools"
)

// checkSafety names a rule of the session's policy that would fail open in this run.
func (s *Session) checkSafety() error {
	k := s.kit
	if s.path != "" {
		// A sub-agent inherits rules for tools that it lacks; the top run saw them all.
		return cmp.Or(k.unpriced, k.unchecked)
	}
	return cmp.Or(k.unpriced, k.unchecked, k.unmatched)
}

// checkPrices makes sure that a cost limit can see every model under it.
func (k *kit) checkPrices(p guards.Policy) error {
	for _, info := range k.config.Models {
		if _, priced := p.Budget.Prices[info.Name]; p.Budget.Cost > 0 && !priced {
			return fmt.Errorf("budget.cost is set, but budget.prices has no price for the model %q", info.Name)
		}
	}
	for _, name := range k.config.SubAgents {
		sub := k.subAgents[name].agent
		inherited, _, err := guards.Resolve(append([]guards.Policy{p}, sub.options.policies...)...)
		if err == nil {
			err = sub.kit.checkPrices(inherited)
		}
		if err != nil {
			return fmt.Errorf("sub-agent %q: %w", name, err)
		}
	}
	return nil
}

// checkApprovals makes sure that each tool that is to need approval exists, in
// this agent or one below it.
func (k *kit) checkApprovals() error {
	var have []string
	asked := map[string]bool{}
	k.walk(func(k *kit) {
		have = slices.Concat(have, toolNames(&k.config), k.retired)
		for name, p := range k.config.Policy.Tools {
			if isOn(p.Approval) {
				asked[name] = true
			}
		}
	})
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if !slices.Contains(have, name) {
			return fmt.Errorf("tools.%s.approval: %s", name, settings.NoTool(name, have))
		}
	}
	return nil
}

// checkRules does the same for the tools that workflows and rules name, in this
// agent and in each one below it.
func (k *kit) checkRules() (err error) {
	k.walk(func(at *kit) {
		var all []tools.Spec
		at.walk(func(below *kit) { all = append(all, below.nameable()...) })
		warnings, unmatched := checkRuleTools(at.config.Policy, all)
		err = cmp.Or(err, checkPhaseTools(at.config.Policy.Workflow, at.nameable()), unmatched)
		if at == k {
			k.warnings = append(k.warnings, warnings...)
		}
	})
	return err
}

// nameable returns the tools that a rule may name, which include the retired ones.
func (k *kit) nameable() []tools.Spec {
	specs := slices.Clip(k.config.Tools)
	for _, name := range k.retired {
		specs = append(specs, tools.Spec{Name: name})
	}
	return specs
}

// walk visits k, and the kits of all sub-agents below it.
func (k *kit) walk(visit func(*kit)) {
	visit(k)
	for _, name := range k.config.SubAgents {
		k.subAgents[name].agent.kit.walk(visit)
	}
}
