package fsm

import (
	"cmp"
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/schema"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// setup is a [Config] made ready for use. It never changes.
type setup struct {
	Config
	specs map[string]*toolSetup

	chain   []guards.Guard // as they are before the run's first event
	screens []guards.Guard // the user's result guards
	needs   history.Needs  // of their conditions
	missing string         // a guard that the config names and the machine was not given

	// These are the places in the chain of the guards that have each hook.
	stop, call, result, request []int
}

// The machine gives a few verdicts itself, or for a person, under these names.
const (
	byMachine  = "machine"
	byApproval = "approval"
)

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
	if _, err := guardNames(available); err != nil {
		return nil, err
	}
	c.Policy = policy
	s := &setup{Config: c, specs: toolSetups(&c)}
	own := []guards.Guard{validate{s}}
	for _, name := range c.Guards {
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
	s.chain = guards.Chain(c.Policy, own...)
	s.stop = placesOf[guards.StopGuard](s.chain)
	s.call = placesOf[guards.CallGuard](s.chain)
	s.result = placesOf[guards.ResultGuard](s.chain)
	s.request = placesOf[guards.RequestGuard](s.chain)
	s.needs = needsOf(s.chain)
	return s, nil
}

func placesOf[Hook guards.Guard](chain []guards.Guard) []int {
	places := make([]int, 0, len(chain))
	for place, g := range chain {
		if own, ok := g.(userGuard); ok {
			g = own.Guard
		}
		if _, ok := g.(Hook); ok {
			places = append(places, place)
		}
	}
	return places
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
