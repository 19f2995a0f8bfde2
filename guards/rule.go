package guards

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Rule says what happens to the calls that it matches, or to a run that would end. Of a
// list of rules, the first that matches decides.
type Rule struct {
	// Name, if there is one, stands in causes and findings.
	Name string `json:"name"`
	// At is "finish" for a rule about the end of a run, which has no Tool and no Args.
	At   string `json:"at" jsonschema:"enum=finish"`
	Tool string `json:"tool"` // a name or a glob
	// Args are regular expressions, by the argument's name. All must match. They meet the
	// decoded value, each spelling of a path, and each command of a shell line. For
	// [RuleAllow] each must match the whole value, and for the other actions any part of it.
	Args map[string]string `json:"args"`
	// When is a condition in CEL, which must hold too. It needs package guards/when.
	When   string     `json:"when"`
	Action RuleAction `json:"action" jsonschema:"enum=allow,enum=ask,enum=deny,enum=nudge,enum=halt"`
	// Text is what the model is told of a denial or a nudge, and people of the other actions.
	Text string `json:"text"`
}

// RuleAction is what a [Rule] does.
type RuleAction string

// The actions of a rule, from the mildest to the strictest.
const (
	RuleAllow RuleAction = "allow" // waive the tool's own approval, and no other
	RuleAsk   RuleAction = "ask"
	RuleDeny  RuleAction = "deny"
	RuleNudge RuleAction = "nudge" // only at the finish
	RuleHalt  RuleAction = "halt"
)

var ruleActions = []RuleAction{RuleAllow, RuleAsk, RuleDeny, RuleNudge, RuleHalt}

const atFinish = "finish"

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
	return bytes.Equal(settings.JSON(a, false), settings.JSON(b, false))
}

// ForSubAgent returns what binds the sub-agents of a run under p. The workflow and the
// rules at the finish do not, since they are about the whole job.
func (p Policy) ForSubAgent() Policy {
	inherited := p.WithoutRules()
	inherited.Workflow = Workflow{}
	for _, list := range p.RuleLists() {
		if list = slices.DeleteFunc(slices.Clone(list), func(r Rule) bool { return r.At == atFinish }); len(list) > 0 {
			inherited.addRules(list)
		}
	}
	return inherited
}

// matcher is a rule with its patterns and its condition compiled.
type matcher struct {
	Rule
	key      string // where it stands in the config
	patterns []argument.Pattern
	when     condition.Condition
}

func compileRules(list []Rule) ([]matcher, error) {
	matchers := make([]matcher, len(list))
	for i, r := range list {
		m := &matchers[i]
		*m = matcher{Rule: r, key: fmt.Sprintf("rules.%d", i)}
		if err := cmp.Or(r.check(), m.compile()); err != nil && r.Name != "" {
			return nil, fmt.Errorf("%s.%w (in the rule %q)", m.key, err, r.Name)
		} else if err != nil {
			return nil, fmt.Errorf("%s.%w", m.key, err)
		}
	}
	return matchers, nil
}

func (r Rule) check() error {
	switch {
	case r.At == atFinish && (r.Tool != "" || len(r.Args) > 0):
		return errors.New("at: a rule at the finish is about no call, so it has no tool and no args")
	case r.At == atFinish && r.Action != RuleNudge && r.Action != RuleHalt:
		return fmt.Errorf("action: want nudge or halt at the finish, found %q", r.Action)
	case r.At == atFinish:
		return nil
	case r.At != "":
		return fmt.Errorf("at: want finish, found %q", r.At)
	case !text.IsGlob(r.Tool):
		return fmt.Errorf("tool: %w", checkGlob(r.Tool))
	case r.Action == RuleNudge || !slices.Contains(ruleActions, r.Action):
		return fmt.Errorf("action: want allow, ask, deny or halt, found %q", r.Action)
	}
	return nil
}

func (m *matcher) compile() (err error) {
	for _, name := range slices.Sorted(maps.Keys(m.Args)) {
		pattern, err := argument.Compile(name, m.Args[name])
		if err != nil {
			return fmt.Errorf("args.%s: %w", text.Name(name), err)
		}
		m.patterns = append(m.patterns, pattern)
	}
	scope := condition.OnCall
	if m.At == atFinish {
		scope = condition.OnAnswer
	}
	if m.when, err = condition.Compile(m.When, scope); err != nil {
		return fmt.Errorf("when: %w", err)
	}
	return nil
}
