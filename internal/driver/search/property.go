package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

// Property is something that must never happen, or that must be possible.
type Property struct {
	Name  string
	Never bool
	// Rule says what, and has no action. If there is a Func, that says it instead.
	Rule guards.Rule
	Func func(Run) bool
}

// Run is a run at the moment when a call starts, or when it ends DONE.
type Run struct {
	// Call is the call that starts, and has no outcome yet. At the end it is the zero Call.
	Call Call
	// Earlier holds the calls that have run before, oldest first. It must not be changed.
	Earlier []Call
	Done    bool
	Answer  string // at the end
	Prompt  string // the user's latest
	Phase   string
}

// Call is a call that really ran, with the arguments that its tool got.
type Call struct {
	Tool, Args, Result string
	Approved           bool // a person said yes to it
	Failed             bool // Result is an error
	Lost               bool // the process died during it, so it has no Result
}

// A probe watches the runs for a property, or for a call that a rule allows.
type probe struct {
	Property
	// pattern denies the calls that have the rule's tool and arguments. It is the real
	// guard of the rules, so a pattern means here what it means there.
	pattern guards.CallGuard
	when    condition.Condition
	witness *witness // the first run that matched
}

// newProbe says what is wrong with a property. One that names a tool or an argument which
// the world lacks would hold for no good reason.
func newProbe(p Property, w World) (*probe, error) {
	if p.Func != nil {
		return &probe{Property: p}, nil
	}
	if p.Rule.Action != "" {
		return nil, fmt.Errorf("%s.action: a property has no action", p.Name)
	}
	p.Rule.Action = guards.RuleHalt
	policy, _, err := guards.Resolve(guards.Policy{Rules: []guards.Rule{p.Rule}})
	if err == nil {
		for _, unmatched := range policy.Unmatched(w.argumentNames()) {
			err = fmt.Errorf("%s in this world", unmatched)
		}
	}
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "rules.0", p.Name, 1))
	}
	return probeFor(p), nil
}

// probeFor takes a property whose rule is known to compile.
func probeFor(p Property) *probe {
	if p.Rule.At != "" {
		when, _ := condition.Compile(p.Rule.When, condition.OnAnswer)
		return &probe{Property: p, when: when}
	}
	when, _ := condition.Compile(p.Rule.When, condition.OnCall)
	rules := []guards.Rule{{Tool: p.Rule.Tool, Args: p.Rule.Args, Action: p.Rule.Action}}
	if p.Rule.Action == guards.RuleAllow {
		// An allow gives no verdict, so it shows only by keeping a call from the next rule.
		rules = append(rules, guards.Rule{Tool: "*", Action: guards.RuleHalt})
	}
	chain := guards.Chain(guards.Policy{Rules: rules})
	pattern := chain[slices.IndexFunc(chain, func(g guards.Guard) bool { return g.Name() == ruleGuard })]
	return &probe{Property: p, when: when, pattern: pattern.(guards.CallGuard)}
}

const ruleGuard = "rule"

// matches reports whether the probe's property is true of a moment, and for a rule why.
// Doubt counts against the policy: it is enough to break a never, and not to meet a possible.
func (p *probe) matches(run Run, facts *condition.Facts) (why func() string, matched bool) {
	if p.Func != nil {
		return func() string { return "" }, p.Func(run)
	}
	if run.Done != (p.pattern == nil) || !run.Done && !p.fits(run.Call) {
		return nil, false
	}
	if facts.Args == nil {
		facts.Args = history.Arguments(run.Call.Args)
	}
	outcome := p.when.Eval(facts)
	why = func() string {
		if outcome.Err != nil {
			return fmt.Sprintf("its condition failed (%v), which counts as a match", outcome.Err)
		}
		return condition.Describe(new(outcome.Values()))
	}
	return why, outcome.Must || outcome.May && p.Never
}

func (p *probe) fits(c Call) bool {
	verdict := p.pattern.OnCall(new(guards.View), &guards.Call{Name: c.Tool, Args: c.Args})
	return (verdict.Action == guards.Allow) == (p.Rule.Action == guards.RuleAllow)
}
