package search

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
)

// Search holds one config to some properties in one world. It is not safe for concurrent use.
type Search struct {
	blank  *fsm.Machine
	config fsm.Config
	world  World
	calls  []llm.Call
	lens   lens

	probes, allows []*probe
	hasFuncs       bool
	needs          history.Needs

	// matched holds the titles of rules. The others hold the names of the phases that a
	// run has entered, and of those whose steps it has spent.
	matched, reached, spent map[string]bool
}

// maxChecks bounds the checks of a config, since each one doubles the answers.
const maxChecks = 10

// New returns a search, or says what is wrong with its parts. The blank machine has the
// user's guards that the config names, and has had no event.
func New(blank *fsm.Machine, config fsm.Config, world World, properties []Property) (*Search, error) {
	if len(config.Checks) > maxChecks {
		return nil, fmt.Errorf("checks: want at most %d, found %d", maxChecks, len(config.Checks))
	}
	var err error
	if config.Policy, _, err = guards.Resolve(config.Policy); err != nil {
		return nil, err
	}
	conditions := conditionsOf(config.Policy, properties)
	if world, err = world.completed(conditions); err != nil {
		return nil, err
	}
	config.SubAgents = nil // Here a sub-agent is a tool like any other.
	s := &Search{
		blank: blank, config: config, world: world, calls: world.calls(),
		matched: map[string]bool{}, reached: map[string]bool{}, spent: map[string]bool{},
	}
	for _, property := range properties {
		if err := property.check(world); err != nil {
			return nil, err
		}
		s.probes = append(s.probes, s.newProbe(property))
	}
	for i, rule := range config.Policy.Rules {
		if rule.Action == guards.RuleAllow {
			s.allows = append(s.allows, s.newProbe(Property{Name: fmt.Sprintf("rules.%d", i), Rule: rule}))
		}
	}
	s.lens = newLens(config, conditions, s.hasFuncs)
	return s, nil
}

// conditionsOf returns the source of every condition that a search evaluates.
func conditionsOf(p guards.Policy, properties []Property) (conditions []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Workflow.Phases)) {
		phase := p.Workflow.Phases[name]
		branches := phase.NextWhen
		for _, tool := range slices.Sorted(maps.Keys(phase.AfterWhen)) {
			branches = slices.Concat(branches, phase.AfterWhen[tool])
		}
		for _, branch := range branches {
			conditions = append(conditions, branch.When)
		}
	}
	for _, rule := range slices.Concat(p.RuleLists()...) {
		conditions = append(conditions, rule.When)
	}
	for _, property := range properties {
		conditions = append(conditions, property.Rule.When)
	}
	return conditions
}

// start returns the position of a run that waits for its first prompt.
func (s *Search) start(config fsm.Config) (*position, error) {
	p := &position{machine: s.blank.Clone()}
	p.history = p.history.Keeping(s.needs).WithText(config.System).WithText(config.Rules)
	return p, s.record(p, fsm.Event{Kind: fsm.EventConfigure, Config: &config})
}

// Run covers the runs of up to depth calls, or with a negative depth as many as it can. It
// stops at the deadline of ctx, and once nothing is left to find out. It tells progress of
// each new state.
//
// A phase may have more steps than such a search can ever spend. So without a depth, the
// last quarter of the time goes to a stubborn model, which spends them all on one call.
func (s *Search) Run(ctx context.Context, depth int, progress func(depth, states int)) (Coverage, error) {
	first := ctx
	deadline, timed := ctx.Deadline()
	looksFurther := timed && depth < 0 && s.lens.clocked
	if looksFurther {
		var cancel func()
		first, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	covered, err := walk{Search: s, ctx: first, progress: progress}.cover(depth)
	if looksFurther && err == nil && covered.Stopped != "" {
		s.lens.lifts = false
		_, err = walk{Search: s, ctx: ctx, progress: func(int, int) {}, stubborn: true}.cover(depth)
	}
	for name, phase := range s.config.Policy.Workflow.Phases {
		if !covered.Complete && s.reached[name] && !s.spent[name] && isClocked(phase) && canSpend(phase, s.config.Policy.Budget) {
			covered.Unspent = append(covered.Unspent, name)
		}
	}
	slices.Sort(covered.Unspent)
	return covered, err
}

// settled reports whether a never is broken, and no longer run could add to the report.
func (s *Search) settled() bool {
	outcomes := s.Outcomes()
	rules, phases := s.Unused()
	isOpen := func(o Outcome) bool { return o.Calls == nil }
	return slices.ContainsFunc(outcomes, Outcome.Broken) && !slices.ContainsFunc(outcomes, isOpen) && len(rules)+len(phases) == 0
}

// Outcomes returns what has become of each property so far.
func (s *Search) Outcomes() []Outcome {
	outcomes := make([]Outcome, len(s.probes))
	for i, probe := range s.probes {
		outcomes[i] = probe.Outcome
	}
	return outcomes
}

// Unused names the rules that have decided nothing so far, and the phases that no run has entered.
func (s *Search) Unused() (rules, phases []string) {
	for i, rule := range s.config.Policy.Rules {
		if title := titled(fmt.Sprintf("rules.%d", i), rule.Name); !s.matched[title] {
			rules = append(rules, title)
		}
	}
	phases = slices.Sorted(maps.Keys(s.config.Policy.Workflow.Phases))
	return rules, slices.DeleteFunc(phases, func(name string) bool { return s.reached[name] })
}

// Unmatched names what the policy asks of tools and arguments that the world lacks. It leaves
// out the rules for such tools, which show as never having matched.
func (s *Search) Unmatched() []guards.Warning {
	unmatched := s.config.Policy.Unmatched(s.world.argumentNames())
	return slices.DeleteFunc(unmatched, func(w guards.Warning) bool { return strings.HasSuffix(w.Key, ".tool") })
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
					return new(s.outcomeOf(p, m)), nil
				}
				m.probe.Outcome = s.outcomeOf(p, m)
			}
		}
		return nil, nil
	}, err
}
