package guards

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// Rule says what happens to the calls that it matches. Of a policy's rules, the
// first that matches a call decides.
type Rule struct {
	Tool string `json:"tool"` // a name or a glob
	// Args are regular expressions, by the argument's name. All must match. They meet
	// the decoded value, and a path also in its cleaned form. For [RuleAllow] each must
	// match the whole value, and for the other actions any part of it.
	Args   map[string]string `json:"args"`
	Action RuleAction        `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny,enum=halt"`
	// Text is what the model is told of a denial, and people of the other actions.
	Text string `json:"text"`
}

// RuleAction is what a [Rule] does.
type RuleAction string

// The actions of a rule, from the mildest to the strictest.
const (
	RuleAllow RuleAction = "allow" // waive the tool's own approval, and no other
	RuleAsk   RuleAction = "ask"
	RuleDeny  RuleAction = "deny"
	RuleHalt  RuleAction = "halt"
)

var ruleActions = []RuleAction{RuleAllow, RuleAsk, RuleDeny, RuleHalt}

// ruleList is a list of rules that hold beside a policy's own.
type ruleList struct {
	Rules []Rule `json:"rules"`
}

// RuleLists returns the lists of rules of a resolved policy, one for each layer that had
// any. Each list is matched by itself, and the strictest outcome wins.
func (p Policy) RuleLists() [][]Rule {
	var lists [][]Rule
	if len(p.Rules) > 0 {
		lists = append(lists, p.Rules)
	}
	for _, list := range p.moreRules {
		lists = append(lists, list.Rules)
	}
	return lists
}

// WithoutRules returns p with no list of rules, for a caller that means to replace them.
func (p Policy) WithoutRules() Policy {
	p.Rules = nil
	p.moreRules = nil
	return p
}

// addRules lets a list hold beside those that p has.
func (p *Policy) addRules(list []Rule) {
	isSame := func(have []Rule) bool { return slices.EqualFunc(have, list, sameRule) }
	if len(p.Rules) == 0 {
		p.Rules = list
	} else if !slices.ContainsFunc(p.RuleLists(), isSame) {
		p.moreRules = append(slices.Clip(p.moreRules), ruleList{list})
	}
}

func sameRule(a, b Rule) bool {
	return a.Tool == b.Tool && a.Action == b.Action && a.Text == b.Text && maps.Equal(a.Args, b.Args)
}

// matcher is a rule with its patterns compiled.
type matcher struct {
	Rule
	key      string // where it stands in the config
	patterns map[string]*regexp.Regexp
}

func compileRules(list []Rule) ([]matcher, error) {
	matchers := make([]matcher, len(list))
	for i, r := range list {
		m := matcher{Rule: r, key: fmt.Sprintf("rules.%d", i), patterns: map[string]*regexp.Regexp{}}
		if err := checkGlob(r.Tool); err != nil {
			return nil, fmt.Errorf("%s.tool: %w", m.key, err)
		}
		if !slices.Contains(ruleActions, r.Action) {
			return nil, fmt.Errorf("%s.action: want allow, ask, deny or halt, found %q", m.key, r.Action)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Args)) {
			pattern, err := regexp.Compile(r.Args[name])
			if err == nil && r.Action == RuleAllow {
				pattern, err = regexp.Compile(`\A(?:` + r.Args[name] + `)\z`)
			}
			if err != nil {
				return nil, fmt.Errorf("%s.args.%s: %w", m.key, text.Name(name), err)
			}
			m.patterns[name] = pattern
		}
		matchers[i] = m
	}
	return matchers, nil
}

// matches errs on the safe side. A rule that allows needs every meaning of every
// value of an argument to match, and the others need only one reading of one value.
// Arguments that cannot be read match every rule but those that allow.
func (m *matcher) matches(c *Call) bool {
	if !text.MatchesGlob(m.Tool, c.Name) {
		return false
	}
	for name, pattern := range m.patterns {
		values, readable := argument.Values(c.Args, name)
		var matched bool
		if m.Action == RuleAllow {
			misses := func(meaning string) bool { return !pattern.MatchString(meaning) }
			doubtful := func(value argument.Value) bool { return slices.ContainsFunc(value.Meanings(), misses) }
			matched = len(values) > 0 && !slices.ContainsFunc(values, doubtful)
		} else {
			hits := func(value argument.Value) bool { return slices.ContainsFunc(value.Readings(), pattern.MatchString) }
			matched = !readable || slices.ContainsFunc(values, hits)
		}
		if !matched {
			return false
		}
	}
	return true
}

// firstMatch returns the rule that decides on a call, or nil.
func firstMatch(list []matcher, c *Call) *matcher {
	for i := range list {
		if list[i].matches(c) {
			return &list[i]
		}
	}
	return nil
}

// rules holds calls to the policy's lists of rules.
type rules struct {
	*Policy
	lists [][]matcher
}

func newRules(p *Policy) rules {
	g := rules{Policy: p}
	for _, list := range p.RuleLists() {
		matchers, _ := compileRules(list) // Resolve has refused a bad rule.
		g.lists = append(g.lists, matchers)
	}
	return g
}

func (rules) Name() string { return "rule" }

func (g rules) OnCall(_ *View, c *Call) Verdict {
	strictest := &matcher{Rule: Rule{Action: RuleAllow}}
	for _, list := range g.lists {
		m := firstMatch(list, c)
		if m != nil && slices.Index(ruleActions, m.Action) > slices.Index(ruleActions, strictest.Action) {
			strictest = m
		}
	}
	if strictest.Action == RuleAllow {
		return Verdict{}
	}
	cause := fmt.Sprintf("%s matches this call of %s", strictest.key, text.Name(c.Name))
	if strictest.Text != "" {
		cause += ": " + strictest.Text
	}
	switch strictest.Action {
	case RuleAsk:
		return Verdict{Action: Ask, Cause: cause}
	case RuleDeny:
		return Verdict{Action: Deny, Cause: cause, Text: g.text("rule.denied") + " " + cmp.Or(strictest.Text, g.text("rule.advice"))}
	}
	return Verdict{Action: Halt, Reason: states.Guard, Cause: cause, Escalates: true}
}

// waives reports whether a list allows a call. If another is stricter, OnCall has said so.
func (g rules) waives(c *Call) bool {
	return slices.ContainsFunc(g.lists, func(list []matcher) bool {
		m := firstMatch(list, c)
		return m != nil && m.Action == RuleAllow
	})
}
