package guards

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Branch leads to a phase if its condition holds. Of a list of them, the first that holds
// is taken. If a condition fails as it runs, none is.
type Branch struct {
	// When is a condition in CEL, as in [Rule]. Without one the branch always holds.
	When string `json:"when"`
	To   string `json:"to"`
}

// An exit is one way out of a phase.
type exit struct {
	Branch
	key   string // where it stands in the phase
	scope condition.Scope
}

// exitsOf returns the exits under a key, which has a lone target or branches.
func exitsOf(key string, scope condition.Scope, target string, branches []Branch) (exits []exit) {
	for i, b := range branches {
		exits = append(exits, exit{b, fmt.Sprintf("%s.%d", key, i), scope})
	}
	if target != "" {
		exits = append(exits, exit{Branch{To: target}, key, scope})
	}
	return exits
}

func (p Phase) nextExits() []exit { return exitsOf("next", condition.OnAnswer, p.Next, p.NextWhen) }

func (p Phase) afterExits(glob string) []exit {
	return exitsOf("after."+text.Name(glob), condition.OnResult, p.After[glob], p.AfterWhen[glob])
}

func (p Phase) afterGlobs() []string {
	globs := slices.AppendSeq(slices.Collect(maps.Keys(p.After)), maps.Keys(p.AfterWhen))
	slices.Sort(globs)
	return slices.Compact(globs)
}

// exits returns every way out of p.
func (p Phase) exits() []exit {
	exits := append(p.nextExits(), exitsOf("on_fail", condition.OnAnswer, p.OnFail, nil)...)
	for _, glob := range p.afterGlobs() {
		exits = append(exits, p.afterExits(glob)...)
	}
	return exits
}

// conditions yields those of the branches that compile, each with its place in the config.
func (w Workflow) conditions() iter.Seq2[string, condition.Condition] {
	return func(yield func(string, condition.Condition) bool) {
		for _, name := range slices.Sorted(maps.Keys(w.Phases)) {
			for _, e := range w.Phases[name].exits() {
				if when, err := condition.Compile(e.When, e.scope); err == nil && !yield(phaseKey(name)+"."+e.key, when) {
					return
				}
			}
		}
	}
}

// MayEnd reports whether an answer in p may end the run, and not lead to another phase.
func (p Phase) MayEnd() bool {
	return p.Next == "" && !slices.ContainsFunc(p.NextWhen, func(b Branch) bool { return b.When == "" })
}

// after returns where a successful call of a tool may lead. A plain name wins over a glob.
func (p Phase) after(tool string) []exit {
	if exits := p.afterExits(tool); len(exits) > 0 {
		return exits
	}
	for _, glob := range p.afterGlobs() {
		if text.MatchesGlob(glob, tool) {
			return p.afterExits(glob)
		}
	}
	return nil
}

// A choice is the exit at which a list of them ends: it Must be taken, or it has an Err.
// The zero choice is none.
type choice struct {
	exit
	condition.Outcome
}

func choose(exits []exit, v *View, c *Call) choice {
	for _, e := range exits {
		when, _ := condition.Compile(e.When, e.scope) // Resolve has refused a bad one, and this is cached.
		if o := when.Eval(v.facts(c)); o.Must || o.Err != nil {
			return choice{e, o}
		}
	}
	return choice{}
}

// next chooses where an answer leads.
func (p Phase) next(v *View) choice { return choose(p.nextExits(), v, nil) }

// withChecksThatCount returns the view without the run's own checks, if the answer takes a
// branch. They were run in case it took none, and are for the end of the run.
func (w Workflow) withChecksThatCount(v *View) *View {
	p := w.Phases[v.Phase]
	if len(v.Step.Checks) == 0 || len(p.NextWhen) == 0 || !p.next(v).Must {
		return v
	}
	view := *v
	view.Step.Checks = slices.DeleteFunc(slices.Clone(v.Step.Checks), func(c Check) bool { return c.Name != p.Check })
	return &view
}
