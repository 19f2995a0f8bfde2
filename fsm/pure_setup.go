package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// setup is a [Config] made ready for use. It never changes.
type setup struct {
	Config
	specs map[string]*toolSetup

	// These are the guards of each hook, in the order in which they are asked.
	stop, call, result, request []guards.Guard

	budget   guards.Guard
	restart  restartGuard   // nil if it is off
	validate guards.Guard   // nil if any call is valid
	screens  []guards.Guard // the user's result guards
	missing  string         // a guard that the config names and the machine was not given
}

// reservedNames are those that a user's guard cannot have. The list never grows,
// because a user's guard may already have the name of a newer built-in one.
var reservedNames = []string{
	"retry", byRepeat, "loop", "budget", "compaction", byNudge, byApproval, byValidate, byMachine,
}

// The machine gives a few verdicts itself, or has to know them, under these names.
const (
	byNudge    = "nudge"
	byRepeat   = "repeat"
	byApproval = "approval"
	byValidate = "validate"
	byMachine  = "machine"
)

// budgetGuard is the built-in guard that says whether there can be another request.
type budgetGuard interface {
	guards.RequestGuard
	IsBudget()
}

// setupFor returns the setup under which an event is judged.
func (m *Machine) setupFor(ev *Event) (*setup, error) {
	if ev.Kind != EventConfigure {
		return m.setup, nil
	}
	if m.prepared == nil {
		return newSetup(*ev.Config, m.own)
	}
	s := *m.prepared
	s.Config = *ev.Config
	m.prepared = nil
	return &s, nil
}

func newSetup(c Config, available []guards.Guard) (*setup, error) {
	policy, _, err := guards.Resolve(c.Policy)
	if err != nil {
		return nil, err
	}
	c.Policy = policy
	s := &setup{Config: c, specs: toolSetups(&c)}
	var own []guards.Guard
	if c.ours() || !c.Foreign && len(c.Tools) > 0 {
		s.validate = validate{s}
		own = append(own, s.validate)
	}
	for _, name := range c.Guards {
		if slices.Contains(reservedNames, name) {
			return nil, fmt.Errorf("the guard name %q is taken by a built-in guard", name)
		}
		var g guards.Guard = absentGuard(name)
		if i := slices.IndexFunc(available, func(g guards.Guard) bool { return g.Name() == name }); i >= 0 {
			g = available[i]
		} else {
			s.missing = cmp.Or(s.missing, name)
		}
		own = append(own, userGuard{g})
		if _, screens := g.(guards.ResultGuard); screens {
			s.screens = append(s.screens, userGuard{g})
		}
	}
	for _, g := range guards.Chain(c.Policy, own...) {
		s.addGuard(g)
	}
	return s, nil
}

// addGuard puts a guard last at each of its hooks.
func (s *setup) addGuard(g guards.Guard) {
	if _, ok := g.(guards.StopGuard); ok {
		s.stop = append(s.stop, g)
	}
	if _, ok := g.(guards.CallGuard); ok {
		s.call = append(s.call, g)
	}
	if _, ok := g.(guards.ResultGuard); ok {
		s.result = append(s.result, g)
	}
	if _, ok := g.(guards.RequestGuard); ok {
		s.request = append(s.request, g)
	}
	if _, ok := g.(budgetGuard); ok {
		s.budget = g
	}
	// A foreign agent's history is its own, so no turn can be set aside.
	if restart, ok := g.(restartGuard); ok && !s.Foreign {
		s.restart = restart
	}
}

// toolSetup is what a tool says of itself, with the policy's word on top.
type toolSetup struct {
	tools.Spec
	// validator is nil for a tool that the run does not have.
	validator func() (*schema.Validator, error)
}

func toolSetups(c *Config) map[string]*toolSetup {
	setups := make(map[string]*toolSetup, len(c.Tools))
	for _, spec := range c.Tools {
		setups[spec.Name] = &toolSetup{spec, sync.OnceValues(func() (*schema.Validator, error) { return schema.Compile(spec.Schema) })}
	}
	for name, p := range c.Policy.Tools {
		t := cmp.Or(setups[name], new(toolSetup))
		if p.Polling != nil {
			t.Polling = *p.Polling
		}
		if p.Approval != nil {
			t.Approval = *p.Approval
		}
		if p.IgnoreArgs != nil {
			t.IgnoreArgs = p.IgnoreArgs
		}
		t.Timeout = cmp.Or(p.Timeout, t.Timeout)
		setups[name] = t
	}
	return setups
}

var unknownTool toolSetup

func (s *setup) spec(name string) *toolSetup { return cmp.Or(s.specs[name], &unknownTool) }

// repeatable reports whether a call may run again after a crash.
func (s *setup) repeatable(c *guards.Call) bool { return c.ReadOnly || s.spec(c.Name).Idempotent }

// priced returns u with its cost at the prices of the model with that index.
func (s *setup) priced(u llm.Usage, model int) llm.Usage {
	if model >= len(s.Models) {
		return u
	}
	if p, ok := s.Policy.Budget.Prices[s.Models[model].Name]; ok {
		u.Cost = p.Cost(u)
	}
	return u
}
