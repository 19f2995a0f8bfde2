package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
)

// Search holds one config to some properties in one world. It is not safe for concurrent use.
type Search struct {
	blank      *fsm.Machine
	config     fsm.Config
	world      World
	calls      []llm.Call
	idempotent map[string]bool
	lens       lens

	probes, allows []*probe
	hasFuncs       bool
	needs          history.Needs

	covered Coverage
	// matched holds the keys of rules, and reached the names of phases.
	matched, reached map[string]bool
}

// Coverage says which runs a search has been through.
type Coverage struct {
	// Depth is the number of calls up to which every run is covered, or -1.
	Depth  int `json:"depth"`
	States int `json:"states"`
	// Complete says that no state was left, so that runs of any length are covered.
	Complete bool `json:"complete"`
	// Pauses, unless it is 0, is the most answers and later prompts of the covered runs.
	Pauses int `json:"max_answers_and_prompts,omitempty"`
	// Stopped is "time" or "memory" if the search ran out of that.
	Stopped string `json:"stopped,omitempty"`
}

// Outcome is what has become of a property.
type Outcome struct {
	Name  string `json:"property"`
	Never bool   `json:"-"`
	Holds bool   `json:"holds"`
	// The rest is of the run that breaks a never or meets a possible, if one was found.
	Calls   *int         `json:"calls,omitempty"`
	Steps   []string     `json:"steps,omitempty"`
	Why     string       `json:"why,omitempty"`
	Records []fsm.Record `json:"-"`
}

// maxChecks bounds the checks of a config, since each one doubles the answers.
const maxChecks = 10

// New returns a search, or says what is wrong with its parts. The blank machine has the
// user's guards that the config names, and has had no event.
func New(blank *fsm.Machine, config fsm.Config, world World, properties []Property) (*Search, error) {
	world, err := world.completed()
	if err != nil {
		return nil, err
	}
	if len(config.Checks) > maxChecks {
		return nil, fmt.Errorf("checks: want at most %d, found %d", maxChecks, len(config.Checks))
	}
	if config.Policy, _, err = guards.Resolve(config.Policy); err != nil {
		return nil, err
	}
	config.SubAgents = nil // Here a sub-agent is a tool like any other.
	s := &Search{
		blank: blank, config: config, world: world, calls: world.calls(),
		idempotent: map[string]bool{}, matched: map[string]bool{}, reached: map[string]bool{},
	}
	for _, spec := range config.Tools {
		s.idempotent[spec.Name] = spec.Idempotent
	}
	for _, property := range properties {
		probe, err := newProbe(property, world)
		if err != nil {
			return nil, err
		}
		s.probes = append(s.probes, probe)
		s.hasFuncs = s.hasFuncs || property.Func != nil
	}
	for i, rule := range config.Policy.Rules {
		if rule.Action == guards.RuleAllow {
			s.allows = append(s.allows, probeFor(Property{Name: fmt.Sprintf("rules.%d", i), Rule: rule}))
		}
	}
	for _, probe := range slices.Concat(s.probes, s.allows) {
		if probe.Func == nil {
			s.needs = s.needs.With(probe.when.Needs())
		}
	}
	s.lens = newLens(config, s.probes)
	return s, nil
}

// start returns the position of a run that waits for its first prompt, and keeps its records.
func (s *Search) start(config fsm.Config) (*position, error) {
	p := &position{machine: s.blank.Clone(), records: []fsm.Record{}}
	p.history = p.history.Keeping(s.needs).WithText(config.System).WithText(config.Rules)
	return p, s.record(p, fsm.Event{Kind: fsm.EventConfigure, Config: &config})
}

// Run covers the runs of up to depth calls, or with a negative depth as many as it can. It
// stops at the deadline of ctx, and once nothing is left to find out. It tells progress of
// each new state.
func (s *Search) Run(ctx context.Context, depth int, progress func(depth, states int)) (Coverage, error) {
	s.covered = Coverage{Depth: -1, Pauses: s.lens.pauses}
	s.matched = map[string]bool{}
	s.reached = map[string]bool{}
	w := walk{Search: s, ctx: ctx, progress: progress, seen: map[uint64]int{}}
	err := w.run(depth)
	switch {
	case errors.Is(err, errUnreal) && s.lens.lifts:
		s.lens.lifts = false
		return s.Run(ctx, depth, progress)
	case errors.Is(err, errUnreal):
		err = errors.New("the same run went two ways, so a guard or a property is not a pure function")
	case errors.Is(err, errFull):
		s.covered.Stopped = "memory"
		err = nil
	case errors.Is(err, context.DeadlineExceeded):
		s.covered.Stopped = "time"
		err = nil
	}
	return s.covered, err
}

// settled reports whether every never is broken and every possible met, of which there is
// at least one of the former.
func (s *Search) settled() bool {
	return slices.ContainsFunc(s.probes, func(p *probe) bool { return p.Never }) &&
		!slices.ContainsFunc(s.probes, func(p *probe) bool { return p.witness == nil })
}

// Outcomes returns what has become of each property so far.
func (s *Search) Outcomes() []Outcome {
	outcomes := make([]Outcome, len(s.probes))
	for i, probe := range s.probes {
		outcomes[i] = outcomeOf(probe, probe.witness)
	}
	return outcomes
}

func outcomeOf(p *probe, w *witness) Outcome {
	name := p.Name
	if p.Rule.Name != "" {
		name += " (" + p.Rule.Name + ")"
	}
	if w == nil {
		return Outcome{Name: name, Never: p.Never, Holds: p.Never}
	}
	return Outcome{Name: name, Never: p.Never, Holds: !p.Never, Calls: &w.calls, Steps: w.steps, Why: w.why, Records: w.records}
}

// Unused returns the keys of the rules that have decided nothing so far, and the phases
// that no run has entered.
func (s *Search) Unused() (rules, phases []string) {
	for i := range s.config.Policy.Rules {
		if key := fmt.Sprintf("rules.%d", i); !s.matched[key] {
			rules = append(rules, key)
		}
	}
	phases = slices.Sorted(maps.Keys(s.config.Policy.Workflow.Phases))
	return rules, slices.DeleteFunc(phases, func(name string) bool { return s.reached[name] })
}

// Wander starts one run under the real policy. Each call of turn plays it until it rests,
// with pick choosing from 0 to n-1, and returns the outcome of a never that this breaks.
func (s *Search) Wander() (turn func(pick func(n int) int) (*Outcome, error), err error) {
	p, err := s.start(s.config)
	return func(pick func(n int) int) (*Outcome, error) {
		calls := 0
		if p.pending.Kind == fsm.EffectRequest {
			calls = (pick(mostCalls+1) + 1) % (mostCalls + 1) // One call is the simplest choice.
		}
		for first := true; first || !p.rests(); first = false {
			count, event := s.choices(p, calls)
			if err := s.play(p, event(pick(count))); err != nil {
				return nil, err
			}
			for _, m := range p.matches {
				if m.probe.Never {
					return new(outcomeOf(m.probe, s.witnessOf(p, m))), nil
				}
				m.probe.witness = s.witnessOf(p, m)
			}
		}
		return nil, nil
	}, err
}
