package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
)

// Rule is a rule of a config, with the comments that stand above it.
type Rule struct {
	Name     string        `json:"name"`
	Tool     string        `json:"tool,omitempty"`
	At       string        `json:"at,omitempty"`
	When     string        `json:"when"`
	Action   guards.Action `json:"action"`
	Text     string        `json:"text"`
	Evidence string        `json:"evidence"`
	Example  string        `json:"example"`
}

func (e *evidence) rule(hasOutcomes bool) Rule {
	r := Rule{Name: e.fill(e.kind.name), Tool: e.tool, When: e.fill(e.kind.when), Action: guards.Deny, Text: e.fill(e.kind.text)}
	if e.tool == atFinish {
		r.At = "finish"
		r.Action = guards.Nudge
	}
	r.Evidence = "Broken by " + e.good.describe("run") + "."
	if hasOutcomes {
		r.Evidence = "Broken by " + e.failed.describe("failed run") + ", and by " + e.good.describe("good run") + "."
	}
	r.Example = e.example()
	return r
}

func (r record) describe(noun string) string {
	return fmt.Sprintf("%s of %s (%d of %s)",
		summary.Number(len(r.breaks)), summary.Count(len(r.applies), noun), promptsOf(r.breaks), summary.Count(promptsOf(r.applies), "prompt"))
}

// example shows a run that breaks the rule or, if there is none, one that keeps it.
func (e *evidence) example() string {
	t := slices.Concat(e.failed.breaks, e.good.breaks, e.good.applies)[0]
	m := e.brokenAt(t)
	if m == nil {
		return fmt.Sprintf("Kept in %s.", t.place)
	}
	did := "the answer"
	if m == t.unreadable[e.tool] {
		did = e.tool + ", with arguments that cannot be read"
	} else if e.tool != atFinish {
		var args []string
		for _, name := range slices.Sorted(maps.Keys(m.args)) {
			if name == e.arg || e.arg == "" {
				args = append(args, name+": "+m.args[name].value)
			}
		}
		did = text.Brief(environ.Secrets().Hide(e.tool+"("+strings.Join(args, ", ")+")"), 160)
	}
	return fmt.Sprintf("Broken in %s, step %d: %s", t.place, m.step, did)
}

// Heading is the first line of every config that is learned.
const Heading = "# Learned by agentfsm learn. Read each rule, and delete those that you do not mean.\n"

// Config returns the rules as a config file.
func (r *Result) Config() string {
	config := Heading
	for line := range strings.Lines(r.score()) {
		config += "# " + line
	}
	return config + rulesAsYAML(r.Rules)
}

func rulesAsYAML(rules []Rule) string {
	if len(rules) == 0 {
		return "rules: []\n"
	}
	// No field holds a control character or a single quote.
	var b strings.Builder
	b.WriteString("rules:\n")
	for _, r := range rules {
		fmt.Fprintf(&b, "\n  # %s\n  # %s\n  - name: '%s'\n", r.Evidence, strings.ToValidUTF8(text.Line(r.Example), "?"), r.Name)
		if r.At != "" {
			fmt.Fprintf(&b, "    at: %s\n", r.At)
		} else {
			fmt.Fprintf(&b, "    tool: '%s'\n", r.Tool)
		}
		fmt.Fprintf(&b, "    when: '%s'\n    action: %s\n    text: '%s'\n", r.When, r.Action, r.Text)
	}
	return b.String()
}

func (p Part) String() string {
	return summary.Count(p.Runs, "run") + " of " + summary.Count(p.Prompts, "prompt")
}

func (r *Result) score() string {
	flags := fmt.Sprintf("On %s that were held out, they flag %s.\n", r.HeldOut, r.HeldOut.Share(r.Flagged))
	switch {
	case r.Dropped > 0:
		return fmt.Sprintf("No rule holds up. Of %s, %s seemed true.\n%s", r.Learned, summary.Count(r.Dropped, "rule"), flags)
	case len(r.Rules) == 0 && r.Learned.Prompts < leastUsual:
		return fmt.Sprintf("No rule holds up: there are too few runs to learn from (%s). The runs of one prompt count as one.\n", r.Learned)
	case len(r.Rules) == 0 && r.hasOutcomes:
		return fmt.Sprintf("No rule holds up: in %s, none tells the failed runs from the good.\n", r.Learned)
	case len(r.Rules) == 0:
		return fmt.Sprintf("No rule holds up: in %s, there is none that nearly all keep.\n", r.Learned)
	case !r.hasOutcomes:
		flags += "They say what nearly all runs do. Without --good, learn cannot know whether the rest failed.\n"
	}
	return fmt.Sprintf("Learned %s from %s.\n%s", summary.Count(len(r.Rules), "rule"), r.Learned, flags)
}

// String gives the score, and the first of the exceptions.
func (r *Result) String() string {
	const most = 50
	s := r.score()
	if len(r.Exceptions) > 0 {
		s += "\nThe rest, " + summary.Count(len(r.Exceptions), "run") + ":\n"
	}
	for _, e := range r.Exceptions[:min(len(r.Exceptions), most)] {
		s += text.Line(fmt.Sprintf("  %s, step %d: %s", e.Place, e.Step, e.Rule)) + "\n"
	}
	if more := len(r.Exceptions) - most; more > 0 {
		s += fmt.Sprintf("  and %s more; --json lists all\n", summary.Number(more))
	}
	return s
}
