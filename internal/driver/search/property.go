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
	Outcome // so far
	rule    guards.Rule
	test    func(Run) bool
	// pattern denies the calls that have the rule's tool and arguments. It is the real
	// guard of the rules, so a pattern means here what it means there.
	pattern guards.CallGuard
	when    condition.Condition
}

// check says what is wrong with a property. One that names a tool or an argument which
// the world lacks would hold for no good reason.
func (p Property) check(w World) error {
	if p.Func != nil {
		return nil
	}
	if p.Rule.Action != "" {
		return fmt.Errorf("%s.action: a property has no action", p.Name)
	}
	p.Rule.Action = guards.RuleHalt
	policy, _, err := guards.Resolve(guards.Policy{Rules: []guards.Rule{p.Rule}})
	if err == nil {
		for _, unmatched := range policy.Unmatched(w.argumentNames()) {
			err = fmt.Errorf("%s in this world", unmatched)
		}
	}
	if err != nil {
		return errors.New(strings.Replace(err.Error(), "rules.0", p.Name, 1))
	}
	return nil
}

// newProbe takes a property whose rule is known to compile.
func (s *Search) newProbe(p Property) *probe {
	made := &probe{Outcome: Outcome{Name: titled(p.Name, p.Rule.Name), Never: p.Never, Holds: p.Never}, rule: p.Rule, test: p.Func}
	if p.Func != nil {
		s.hasFuncs = true
		return made
	}
	scope := condition.OnAnswer
	if p.Rule.At == "" {
		scope = condition.OnCall
		made.pattern = patternOf(p.Rule)
	}
	made.when, _ = condition.Compile(p.Rule.When, scope)
	s.needs = s.needs.With(made.when.Needs())
	return made
}

// titled adds a rule's name, if it has one, to its key.
func titled(key, name string) string {
	if name == "" {
		return key
	}
	return key + " (" + name + ")"
}

const ruleGuard = "rule"

func patternOf(r guards.Rule) guards.CallGuard {
	rules := []guards.Rule{{Tool: r.Tool, Args: r.Args, Action: guards.RuleHalt}}
	if r.Action == guards.RuleAllow {
		// An allow gives no verdict, so it shows only by keeping a call from the next rule.
		rules = []guards.Rule{{Tool: r.Tool, Args: r.Args, Action: guards.RuleAllow}, {Tool: "*", Action: guards.RuleHalt}}
	}
	chain := guards.Chain(guards.Policy{Rules: rules})
	return chain[slices.IndexFunc(chain, func(g guards.Guard) bool { return g.Name() == ruleGuard })].(guards.CallGuard)
}

// matches reports whether the probe's property is true of a moment, and for a rule why.
// Doubt counts against the policy: it is enough to break a never, and not to meet a possible.
func (p *probe) matches(run Run, facts *condition.Facts) (why string, matched bool) {
	if p.test != nil {
		return "", p.test(run)
	}
	if run.Done != (p.pattern == nil) || !run.Done && !p.fits(run.Call) {
		return "", false
	}
	if facts.Args == nil {
		facts.Args = history.Arguments(run.Call.Args)
	}
	switch outcome := p.when.Eval(facts); {
	case !outcome.Must && (!outcome.May || !p.Never):
		return "", false
	case outcome.Err != nil:
		return fmt.Sprintf("its condition failed (%v), which counts as a match", outcome.Err), true
	default:
		return condition.Describe(new(outcome.Values())), true
	}
}

func (p *probe) fits(c Call) bool {
	verdict := p.pattern.OnCall(new(guards.View), &guards.Call{Name: c.Tool, Args: c.Args})
	return (verdict.Action == guards.Allow) == (p.rule.Action == guards.RuleAllow)
}
