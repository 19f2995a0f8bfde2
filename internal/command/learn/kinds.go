package learn

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// candidate is a rule that may be worth writing.
type candidate struct {
	kind    *kind
	tool    string // the tool that it restricts, or atFinish
	arg     string
	other   string // a second tool
	cause   string // the tool after which the other is owed
	choices string // as a list of CEL, without its brackets
}

// kind is one form of rule. Its three texts are templates for a candidate's fields.
type kind struct {
	name, when, text string
	// needsOutcomes marks a kind that says little of runs whose outcomes are unknown.
	needsOutcomes bool
	// judge is the condition in Go, which is much quicker for thousands of candidates.
	judge func(c *candidate, t *trace, m *moment) standing
}

// standing says how a moment or a run stands to a candidate.
type standing int

const (
	idle standing = iota // it does not apply
	kept
	broken
)

func keptIf(ok bool) standing {
	if ok {
		return kept
	}
	return broken
}

// onArgument judges a call by one of its arguments, if it has that.
func onArgument(keeps func(c *candidate, t *trace, m *moment, a argument) bool) func(*candidate, *trace, *moment) standing {
	return func(c *candidate, t *trace, m *moment) standing {
		a, given := m.args[c.arg]
		if m.args != nil && !given {
			return idle
		}
		return keptIf(given && keeps(c, t, m, a))
	}
}

func (t *trace) hadBefore(u use, m *moment) bool {
	return t.succeeded[u] != nil && t.succeeded[u].step < m.step
}

func (t *trace) repeats(u use, m *moment) bool {
	first := t.tried[u]
	return first != nil && first != m && first.step <= m.step
}

var (
	seen = &kind{
		name: "{tool}-{arg}-seen", when: `has(args.{arg}) && !seen(args.{arg})`,
		text:  "The argument {arg} must come from the user or from a result. Look it up, and do not make it up.",
		judge: onArgument(func(_ *candidate, _ *trace, _ *moment, a argument) bool { return a.seen }),
	}
	after = &kind{
		name: "{tool}-after-{other}", when: `calls("{other}").size() == 0`,
		text:  "Call {other} first, and read its result.",
		judge: func(c *candidate, t *trace, m *moment) standing { return keptIf(t.hadBefore(use{tool: c.other}, m)) },
	}
	afterSame = &kind{
		name: "{tool}-after-{other}-for-{arg}", when: `has(args.{arg}) && calls("{other}", {"{arg}": args.{arg}}).size() == 0`,
		text: "Call {other} with this value of {arg} first, and read its result.",
		judge: onArgument(func(c *candidate, t *trace, m *moment, a argument) bool {
			return t.hadBefore(use{c.other, c.arg, a.value}, m)
		}),
	}
	oncePer = &kind{
		name: "{tool}-once-per-{arg}", when: `has(args.{arg}) && calls("{tool}", {"{arg}": args.{arg}}).size() > 0`,
		text: "You have already called {tool} with this value of {arg}. Use that result, and go on.",
		judge: onArgument(func(c *candidate, t *trace, m *moment, a argument) bool {
			return !t.repeats(use{c.tool, c.arg, a.value}, m)
		}),
	}
	once = &kind{
		name: "{tool}-once", when: `calls("{tool}").size() > 0`, needsOutcomes: true,
		text:  "You have already called {tool}. Use that result, and go on.",
		judge: func(c *candidate, t *trace, m *moment) standing { return keptIf(!t.repeats(use{tool: c.tool}, m)) },
	}
	given = &kind{
		name: "{tool}-has-{arg}", when: `!has(args.{arg})`, needsOutcomes: true,
		text:  "Give the argument {arg}.",
		judge: func(c *candidate, _ *trace, m *moment) standing { return keptIf(m.args[c.arg].value != "") },
	}
	oneOf = &kind{
		name: "{tool}-{arg}-known", when: `has(args.{arg}) && !(args.{arg} in [{choices}]) && !seen(args.{arg})`, needsOutcomes: true,
		text: "The argument {arg} must be one of {choices}, or come from the user or from a result.",
		judge: onArgument(func(c *candidate, _ *trace, _ *moment, a argument) bool {
			return a.seen || slices.Contains(strings.Split(c.choices, ", "), a.value)
		}),
	}
	owed = &kind{
		name: "{other}-owed", when: `calls("{other}").size() == 0`,
		text:  "Call {other} before you finish.",
		judge: func(c *candidate, _ *trace, m *moment) standing { return keptIf(m.latest[c.other] != nil) },
	}
	owedFor = &kind{
		name: "{other}-owed-after-{cause}",
		when: `calls("{cause}").size() > 0 && !calls("{other}").exists(c, c.step >= last("{cause}").step)`,
		text: "You have called {cause}, so call {other} before you finish.",
		judge: func(c *candidate, _ *trace, m *moment) standing {
			if m.latest[c.cause] == nil {
				return idle
			}
			return keptIf(m.latest[c.other] != nil && m.latest[c.other].step >= m.latest[c.cause].step)
		},
	}
)

// kinds holds first those that are easiest to understand, which win a tie.
var kinds = []*kind{seen, after, afterSame, owed, owedFor, once, oncePer, given, oneOf}

var (
	toolName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/-]{0,127}$`)
	argName  = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)
	choice   = regexp.MustCompile(`^"\pL[\pL_ -]{0,39}"$`)
)

// propose yields the candidates that a moment may keep.
func propose(t *trace, m *moment, yield func(candidate)) {
	if m.tool == atFinish {
		for tool, call := range m.latest {
			yield(candidate{kind: owed, other: tool})
			for earlier, cause := range m.latest {
				if cause.step < call.step {
					yield(candidate{kind: owedFor, other: tool, cause: earlier})
				}
			}
		}
		return
	}
	yield(candidate{kind: once, tool: m.tool})
	for arg := range m.args {
		for _, k := range []*kind{seen, oncePer, given, oneOf} {
			yield(candidate{kind: k, tool: m.tool, arg: arg})
		}
	}
	for other := range t.moments {
		if t.hadBefore(use{tool: other}, m) {
			yield(candidate{kind: after, tool: m.tool, other: other})
			for arg, a := range m.args {
				if t.hadBefore(use{other, arg, a.value}, m) {
					yield(candidate{kind: afterSame, tool: m.tool, other: other, arg: arg})
				}
			}
		}
	}
}

// choicesOf lists the values that runs give an argument without having seen them, if those
// are a few words and each comes from more than one prompt. Otherwise more are likely to come.
func choicesOf(c *candidate, runs []*trace) string {
	const most = 8
	prompts := map[string]promptSet{}
	for _, t := range runs {
		for _, m := range t.moments[c.tool] {
			a, given := m.args[c.arg]
			if !given || a.seen {
				continue
			}
			if prompts[a.value] == nil {
				if len(prompts) == most || !choice.MatchString(a.value) {
					return ""
				}
				prompts[a.value] = promptSet{}
			}
			prompts[a.value][t.prompt] = true
		}
	}
	for _, of := range prompts {
		if len(of) < 2 {
			return ""
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(prompts)), ", ")
}

// isWritable reports whether c's names can stand in a glob and a condition as they are.
func (c *candidate) isWritable() bool {
	odd := func(tool string) bool { return tool != "" && !toolName.MatchString(tool) }
	reserved := slices.Contains([]string{"in", "true", "false", "null"}, c.arg)
	return !odd(c.tool) && !odd(c.other) && !odd(c.cause) && !reserved && (argName.MatchString(c.arg) || !strings.Contains(c.kind.when, "{arg}"))
}

func (c *candidate) fill(template string) string {
	return strings.NewReplacer("{tool}", c.tool, "{arg}", c.arg, "{other}", c.other, "{choices}", c.choices, "{cause}", c.cause).Replace(template)
}

// judge returns how a run stands to c, and the moment at which it first breaks it.
func (c *candidate) judge(t *trace) (standing, *moment) {
	run := idle
	for _, m := range t.moments[c.tool] {
		run = max(run, c.kind.judge(c, t, m))
		if run == broken {
			return broken, m
		}
	}
	return run, nil
}
