package learn

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// candidate is a rule that may be worth writing.
type candidate struct {
	kind *kind
	scope
	other   string // a second tool, or the argument that must be given
	choices string // as a list of CEL, without its brackets
}

// A scope names the moments to which a rule applies.
type scope struct {
	tool  string // the tool that it restricts, or atFinish
	arg   string // if it is set, only the calls that have this argument
	cause string // if it is set, only the answers after a call of this tool
}

// kind is one form of rule. Its three texts are templates for a candidate's fields.
// To spare thousands of candidates the time that CEL takes, the [tracer] has each condition in Go.
type kind struct {
	name, when, text string
	// needsOutcomes marks a kind that says little of runs whose outcomes are unknown.
	needsOutcomes bool
}

var (
	seen = &kind{
		name: "{tool}-{arg}-seen", when: `has(args.{arg}) && !seen(args.{arg})`,
		text: "The argument {arg} must come from the user or from a result. Look it up, and do not make it up.",
	}
	after = &kind{
		name: "{tool}-after-{other}", when: `calls("{other}").size() == 0`,
		text: "Call {other} first, and read its result.",
	}
	afterSame = &kind{
		name: "{tool}-after-{other}-for-{arg}", when: `has(args.{arg}) && calls("{other}", {"{arg}": args.{arg}}).size() == 0`,
		text: "Call {other} with this value of {arg} first, and read its result.",
	}
	oncePer = &kind{
		name: "{tool}-once-per-{arg}", when: `has(args.{arg}) && calls("{tool}", {"{arg}": args.{arg}}).size() > 0`,
		text: "You have already called {tool} with this value of {arg}. Use that result, and go on.",
	}
	once = &kind{
		name: "{tool}-once", when: `calls("{tool}").size() > 0`, needsOutcomes: true,
		text: "You have already called {tool}. Use that result, and go on.",
	}
	given = &kind{
		name: "{tool}-has-{other}", when: `!has(args.{other})`, needsOutcomes: true,
		text: "Give the argument {other}.",
	}
	oneOf = &kind{
		name: "{tool}-{arg}-known", when: `has(args.{arg}) && !(args.{arg} in [{choices}]) && !seen(args.{arg})`, needsOutcomes: true,
		text: "The argument {arg} must be one of {choices}, or come from the user or from a result.",
	}
	owed = &kind{
		name: "{other}-owed", when: `calls("{other}").size() == 0`,
		text: "Call {other} before you finish.",
	}
	owedFor = &kind{
		name: "{other}-owed-after-{cause}",
		when: `calls("{cause}").size() > 0 && !calls("{other}").exists(c, c.step >= last("{cause}").step)`,
		text: "You have called {cause}, so call {other} before you finish.",
	}
)

// kinds holds first those that are easiest to understand, which win a tie.
var kinds = []*kind{seen, after, afterSame, owed, owedFor, once, oncePer, given, oneOf}

// No pattern here counts its letters, which would cost every command milliseconds at its start.
var choice = regexp.MustCompile(`^"\pL[\pL_ -]*"$`)

const longestChoice = 42 // with its quotes

// choicesOf lists the values that runs give an argument without having seen them, if those
// are a few words and each comes from more than one prompt. Otherwise more are likely to come.
func choicesOf(s scope, runs []*trace) string {
	const most = 8
	prompts := map[string]promptSet{}
	for _, t := range runs {
		for _, m := range t.moments[s] {
			a := m.args[s.arg]
			if a.seen {
				continue
			}
			if prompts[a.value] == nil {
				if len(prompts) == most || utf8.RuneCountInString(a.value) > longestChoice || !choice.MatchString(a.value) {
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

func (c *candidate) fill(template string) string {
	return strings.NewReplacer("{tool}", c.tool, "{arg}", c.arg, "{other}", c.other, "{choices}", c.choices, "{cause}", c.cause).Replace(template)
}

// brokenAt returns a moment of a run that breaks c, or nil.
func (c *candidate) brokenAt(t *trace) *moment {
	for _, m := range t.moments[c.scope][t.kept[*c]:] {
		// Choices are known only once all runs have been read, so no trace has counted them.
		if a := m.args[c.arg]; c.kind != oneOf || !a.seen && !slices.Contains(strings.Split(c.choices, ", "), a.value) {
			return m
		}
	}
	if c.arg != "" {
		return t.unreadable[c.tool] // The condition fails, and so matches.
	}
	return nil
}
