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
	specs                       map[string]*toolSetup
	stop, call, result, request []guards.Guard // by hook, in order
	budget                      guards.Guard
	missing                     string // a guard that the config names and the machine was not given
}

// reservedNames are those under which the machine and the built-in guards give verdicts.
var reservedNames = []string{
	"retry", "repeat", "loop", "budget", "nudge", "compaction", byApproval, byValidate, byMachine,
}

const (
	byApproval = "approval"
	byValidate = "validate"
	byMachine  = "machine" // answers the calls that a halt or a crash leaves open
)

// setUp makes c ready for use.
func (m *Machine) setUp(c *Config) (*setup, error) {
	if m.ready == nil {
		return newSetup(*c, m.own)
	}
	s := *m.ready
	s.Config, m.ready = *c, nil
	return &s, nil
}

func newSetup(c Config, available []guards.Guard) (*setup, error) {
	var err error
	if c.Policy, _, err = guards.Resolve(c.Policy); err != nil {
		return nil, err
	}
	s := &setup{Config: c, specs: toolSetups(&c)}
	var own []guards.Guard
	if !c.Shadow || len(c.Tools) > 0 {
		own = append(own, validate{s})
	}
	for _, name := range c.Guards {
		if slices.Contains(reservedNames, name) {
			return nil, fmt.Errorf("the guard name %q is taken by a built-in guard", name)
		}
		if i := slices.IndexFunc(available, func(g guards.Guard) bool { return g.Name() == name }); i >= 0 {
			own = append(own, available[i])
		} else {
			s.missing = cmp.Or(s.missing, name)
		}
	}
	chain := guards.Chain(c.Policy, own...)
	s.stop, s.call = hooked[guards.StopGuard](chain), hooked[guards.CallGuard](chain)
	s.result, s.request = hooked[guards.ResultGuard](chain), hooked[guards.RequestGuard](chain)
	s.budget = chain[slices.IndexFunc(chain, func(g guards.Guard) bool { return g.Name() == "budget" })]
	return s, nil
}

// hooked returns the guards that have the hook H.
func hooked[H guards.Guard](chain []guards.Guard) []guards.Guard {
	return slices.DeleteFunc(slices.Clone(chain), func(g guards.Guard) bool {
		_, has := g.(H)
		return !has
	})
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
		t.Timeout, setups[name] = cmp.Or(p.Timeout, t.Timeout), t
	}
	return setups
}

var unknownTool toolSetup

func (s *setup) spec(name string) *toolSetup { return cmp.Or(s.specs[name], &unknownTool) }

// priced returns u with its cost at the prices of the model with that index.
func (s *setup) priced(u llm.Usage, model int) llm.Usage {
	if model >= len(s.Models) {
		return u
	}
	if p, ok := s.Policy.Budget.Prices[s.Models[model].Name]; ok {
		// Each conversion rounds, which keeps a compiler from fusing the
		// operations on some processors and not on others.
		u.Cost = (float64(float64(max(u.Input-u.CacheRead-u.CacheWrite, 0))*p.Input) +
			float64(float64(u.CacheRead)*cmp.Or(p.CacheRead, p.Input)) +
			float64(float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input)) +
			float64(float64(u.Output)*p.Output)) / 1e6
	}
	return u
}
