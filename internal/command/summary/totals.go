// Package summary adds up the reports of replayed runs, and writes them out for
// people. It keeps no run, and whatever it takes from a transcript is escaped for
// the terminal.
package summary

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/replay"
)

// Totals is the sum of some reports. A sum for which nothing was recorded is nil.
type Totals struct {
	Tally
	Steps int `json:"steps"`
	Calls int `json:"calls"`
	// Metered and Priced count the runs that Tokens and Cost hold.
	Tokens  *int     `json:"tokens"`
	Metered int      `json:"metered,omitempty"`
	Cost    *float64 `json:"cost,omitempty"`
	Priced  int      `json:"priced,omitempty"`
	// Warned and Halted count the runs with a notice, and with a halt.
	Warned          int      `json:"warned"`
	Halted          int      `json:"halted"`
	CallsAfterHalt  int      `json:"calls_after_halt"`
	TokensAfterHalt *int     `json:"tokens_after_halt"`
	CostAfterHalt   *float64 `json:"cost_after_halt,omitempty"`
	// Flagged counts the runs with any finding, and Ruled those with one of a rule.
	Flagged Tally                  `json:"flagged"`
	Ruled   Tally                  `json:"ruled,omitzero"`
	Guards  []*guardTotals         `json:"guards"`
	Tools   map[string]*toolTotals `json:"tools"`

	allTools finding.ToolUse
	families families
}

// Tally counts runs. Its Split is nil unless the outcome of one of them is known.
type Tally struct {
	Runs int `json:"runs"`
	*Split
}

// Split counts runs by their outcome.
type Split struct {
	Good   int `json:"good"`
	Failed int `json:"failed"`
}

func (s *Split) orZero() Split {
	if s == nil {
		return Split{}
	}
	return *s
}

// Count counts one run.
func (t *Tally) Count(outcome Outcome) {
	t.Runs++
	if t.Split == nil && outcome != Unknown {
		t.Split = &Split{}
	}
	switch outcome {
	case Good:
		t.Good++
	case Failed:
		t.Failed++
	}
}

// Share says how many of t's runs a part of them is.
func (t Tally) Share(part Tally) string {
	of := func(n, all int, noun string) string {
		return fmt.Sprintf("%s of %s%s", Number(n), Count(all, noun), percent(n, all))
	}
	if t.Split == nil {
		return of(part.Runs, t.Runs, "run")
	}
	split := part.orZero()
	return of(split.Failed, t.Failed, "failed run") + " and " + of(split.Good, t.Good, "good run")
}

// guardTotals counts the findings of one kind, and the runs that have one.
type guardTotals struct {
	Guard  string        `json:"guard"`
	Rule   string        `json:"rule,omitempty"`
	Action guards.Action `json:"action"`
	Tally
	Findings int `json:"findings"`

	lastRun int
}

type toolTotals struct {
	finding.ToolUse
	findings, halts int
}

// Add counts one run.
func (t *Totals) Add(r *replay.Report, outcome Outcome) {
	if t.Runs == 0 {
		t.Guards = []*guardTotals{}
		t.Tools = map[string]*toolTotals{}
	}
	t.Count(outcome)
	t.Steps += r.Steps
	t.Calls += r.Calls
	t.CallsAfterHalt += r.CallsAfterHalt
	t.addSpending(r)
	for name, use := range r.Tools {
		addUse(&t.tool(name).ToolUse, use)
		addUse(&t.allTools, use)
	}
	for _, f := range r.Findings {
		t.addFinding(f, outcome)
	}
	if len(r.Findings) > 0 {
		t.Flagged.Count(outcome)
	}
	if slices.ContainsFunc(r.Findings, func(f replay.Finding) bool { return f.Guard == byRule }) {
		t.Ruled.Count(outcome)
	}
	if first(r, guards.Notice) != nil {
		t.Warned++
	}
	if first(r, guards.Halt) != nil {
		t.Halted++
	}
}

func (t *Totals) addSpending(r *replay.Report) {
	spent := t.families.share(r)
	// A run that records only its total does not say what came after its halt.
	divided := r.TokensAfterHalt > 0 || r.CallsAfterHalt == 0
	if r.Tokens > 0 {
		t.Metered++
		t.Tokens = plus(t.Tokens, spent.tokens)
	}
	if r.Cost > 0 {
		t.Priced++
		t.Cost = plus(t.Cost, spent.cost)
	}
	if r.Tokens > 0 && divided {
		t.TokensAfterHalt = plus(t.TokensAfterHalt, r.TokensAfterHalt)
	}
	if r.Cost > 0 && divided {
		t.CostAfterHalt = plus(t.CostAfterHalt, r.CostAfterHalt)
	}
}

func plus[T int | float64](sum *T, more T) *T {
	if sum != nil {
		more += *sum
	}
	return &more
}

func addUse(sum *finding.ToolUse, use finding.ToolUse) {
	sum.Calls += use.Calls
	sum.Errors += use.Errors
	sum.Unanswered += use.Unanswered
}

func (t *Totals) tool(name string) *toolTotals {
	if t.Tools[name] == nil {
		t.Tools[name] = &toolTotals{}
	}
	return t.Tools[name]
}

const byRule = "rule"

// ruleKey finds in a cause where a rule stands in its config, which serves one without a name.
var ruleKey = regexp.MustCompile(`rules\.\d+`)

func (t *Totals) addFinding(f replay.Finding, outcome Outcome) {
	if f.Guard == byRule && f.Rule == "" {
		f.Rule = ruleKey.FindString(f.Cause)
	}
	i := slices.IndexFunc(t.Guards, func(g *guardTotals) bool { return g.Guard == f.Guard && g.Rule == f.Rule && g.Action == f.Action })
	if i < 0 {
		i = len(t.Guards)
		t.Guards = append(t.Guards, &guardTotals{Guard: f.Guard, Rule: f.Rule, Action: f.Action})
	}
	g := t.Guards[i]
	g.Findings++
	if g.lastRun != t.Runs {
		g.lastRun = t.Runs
		g.Count(outcome)
	}
	if f.Call > 0 {
		t.tool(f.Tool).findings++
	}
	if f.Call > 0 && f.Action == guards.Halt {
		t.tool(f.Tool).halts++
	}
}

// forSome qualifies a sum that holds only so many of the runs.
func (t *Totals) forSome(runs int) string {
	if runs == 0 || runs == t.Runs {
		return ""
	}
	return " (known for " + Count(runs, "run") + ")"
}

// first returns a run's first finding with that action, or nil.
func first(r *replay.Report, action guards.Action) *replay.Finding {
	if i := slices.IndexFunc(r.Findings, func(f replay.Finding) bool { return f.Action == action }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

type spending struct {
	tokens int
	cost   float64
}

// families keeps a sub-agent's spending from counting twice: its parent's report holds it too.
type families struct {
	counted map[string]bool     // by the runs' ids
	orphans map[string]spending // of the sub-agents that came before their parent, by its id
}

// share returns what a run adds to the spending of those before it.
func (f *families) share(r *replay.Report) spending {
	if r.Format != replay.JournalFormat {
		return spending{r.Tokens, r.Cost}
	}
	if f.counted == nil {
		*f = families{map[string]bool{}, map[string]spending{}}
	}
	id, parent := string(r.Meta["run_id"]), string(r.Meta["parent"])
	below := f.orphans[id]
	delete(f.orphans, id)
	f.counted[id] = id != ""
	if f.counted[parent] {
		return spending{-below.tokens, -below.cost}
	}
	if siblings := f.orphans[parent]; parent != "" {
		f.orphans[parent] = spending{siblings.tokens + r.Tokens, siblings.cost + r.Cost}
	}
	// A parent that was cut off may not hold its sub-agent's spending yet.
	return spending{max(r.Tokens-below.tokens, 0), max(r.Cost-below.cost, 0)}
}
