package guards

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/argument"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/states"
)

// rules holds a run to the policy's lists of rules.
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

// Needs tells the machine what to keep in the run's history.
func (g rules) Needs() (needs history.Needs) {
	for _, m := range slices.Concat(g.lists...) {
		needs = needs.With(m.when.Needs())
	}
	return needs
}

// A match is a rule that decides, with what its condition came to. The zero match is none.
type match struct {
	*matcher
	condition.Outcome
}

func (m match) is(action RuleAction) bool { return m.matcher != nil && m.Action == action }

// orStricter returns other if it is stricter than m.
func (m match) orStricter(other match) match {
	if m.matcher == nil || other.matcher != nil && slices.Index(ruleActions, other.Action) > slices.Index(ruleActions, m.Action) {
		return other
	}
	return m
}

// A trial holds one call, or one answer, to the rules.
type trial struct {
	view *View
	call *Call // nil at the finish
	// facts and outcomes spare the commands of a line the work of evaluating a condition again.
	facts    *condition.Facts
	outcomes map[*matcher]condition.Outcome
}

func (t *trial) evaluate(m *matcher) condition.Outcome {
	if m.When == "" {
		return m.when.Eval(nil)
	}
	if t.facts == nil {
		t.facts = t.view.facts(t.call)
		t.outcomes = map[*matcher]condition.Outcome{}
	}
	if _, known := t.outcomes[m]; !known {
		t.outcomes[m] = m.when.Eval(t.facts)
	}
	return t.outcomes[m]
}

// facts returns what a condition sees of the run, and of a call if c is not nil.
func (v *View) facts(c *Call) *condition.Facts {
	f := &condition.Facts{Answer: v.Step.Text, Prompt: v.History.Prompt, Phase: cmp.Or(v.Phase, v.History.Phase), Meta: v.Meta, History: v.History}
	if c != nil {
		f.Tool = c.Name
		f.Args = history.Arguments(c.Args)
		f.Result = c.Result.Text
	}
	return f
}

// first returns the first rule of a list that fits, and whose condition holds. An allow
// must hold beyond doubt, and for a restriction it is enough that it may. An ask that is
// in doubt might not have matched, so it does not hide what a later rule forbids.
func (t *trial) first(list []matcher, fits func(*matcher) bool) (found match) {
	for i := range list {
		if !fits(&list[i]) {
			continue
		}
		m := match{&list[i], t.evaluate(&list[i])}
		if m.Must || m.May && !m.is(RuleAllow) {
			found = found.orStricter(m)
		}
		if m.Must || m.May && !m.is(RuleAllow) && !m.is(RuleAsk) {
			break
		}
	}
	return found
}

// judge returns what a list says of the call. Each command of a shell line is judged by
// itself, and the strictest outcome wins. An allow needs all of them.
func (t *trial) judge(list []matcher) match {
	var whole argument.Args
	commands := []argument.Args{whole}
	if slices.ContainsFunc(list, func(m matcher) bool { return len(m.patterns) > 0 && m.isFor(t.call) }) {
		whole, commands = argument.Read(t.call.Args, t.view.Folder).Commands()
	}
	var strictest match
	allowed := true
	for _, command := range commands {
		m := t.first(list, func(m *matcher) bool { return m.isFor(t.call) && m.fits(command) })
		strictest = strictest.orStricter(m)
		allowed = allowed && m.is(RuleAllow)
	}
	// A restriction may also span commands, as "curl .*\| *sh" does.
	strictest = strictest.orStricter(t.first(list, func(m *matcher) bool {
		return m.Action != RuleAllow && len(m.patterns) > 0 && m.isFor(t.call) && m.fits(whole) && !slices.ContainsFunc(commands, m.fits)
	}))
	if strictest.is(RuleAllow) && !allowed {
		return match{}
	}
	return strictest
}

// isFor ignores the case of the tool's name, unless the rule allows.
func (m *matcher) isFor(c *Call) bool {
	if m.Action == RuleAllow {
		return text.MatchesGlob(m.Tool, c.Name)
	}
	return m.At == "" && history.Fits(m.Tool, c.Name)
}

func (m *matcher) fits(args argument.Args) bool {
	for _, p := range m.patterns {
		if m.Action == RuleAllow && !p.MustMatch(args) || m.Action != RuleAllow && !p.MayMatch(args) {
			return false
		}
	}
	return true
}

// onCall returns the strictest that any list says of a call. An earlier call of the reply
// may change the phase, so the call is judged in each one, and an allow needs all of them.
func (g rules) onCall(v *View, c *Call) match {
	strictest := g.inPhase(v, c)
	if v.Phase == "" {
		return strictest
	}
	for _, later := range g.Workflow.mayEnter(v.Phase, v.Step.Calls[:c.Index-1]) {
		view := *v
		view.Phase = later
		switch m := g.inPhase(&view, c); {
		case m.is(RuleAllow):
		case strictest.is(RuleAllow):
			strictest = m
		default:
			strictest = strictest.orStricter(m)
		}
	}
	return strictest
}

func (g rules) inPhase(v *View, c *Call) (strictest match) {
	t := trial{view: v, call: c}
	for _, list := range g.lists {
		strictest = strictest.orStricter(t.judge(list))
	}
	return strictest
}

func (g rules) judgesFinish() bool {
	return slices.ContainsFunc(slices.Concat(g.lists...), func(m matcher) bool { return m.At == atFinish })
}

// onFinish returns the strictest that any list says of a run that would end now.
func (g rules) onFinish(v *View) (strictest match) {
	t := trial{view: v}
	for _, list := range g.lists {
		strictest = strictest.orStricter(t.first(list, func(m *matcher) bool { return m.At == atFinish }))
	}
	return strictest
}

func (g rules) OnCall(v *View, c *Call) Verdict {
	m := g.onCall(v, c)
	if m.matcher == nil || m.is(RuleAllow) {
		return Verdict{}
	}
	verdict := m.verdict("this call of " + text.Name(c.Name))
	if m.is(RuleDeny) {
		verdict.Text = g.text("rule.denied") + " " + cmp.Or(m.Text, g.text("rule.advice"))
	}
	return verdict
}

// OnStop is asked after the phase guard, and so only about an answer that would end the run.
func (g rules) OnStop(v *View) Verdict {
	if !v.Step.Finishing() {
		return Verdict{}
	}
	m := g.onFinish(v)
	if m.matcher == nil {
		return Verdict{}
	}
	verdict := m.verdict("at the finish")
	verdict.Grounds = builtin.Rejected
	switch {
	case m.is(RuleHalt):
	case g.mayNudge(v, builtin.Rejected):
		verdict.Text = g.text("nudge.automatic") + "\n\n" + cmp.Or(m.Text, g.text("rule.unfinished"))
	default:
		verdict.Action = Halt
		verdict.Reason = states.Guard
		verdict.Cause = "no nudge is left, and " + verdict.Cause
	}
	return verdict
}

// verdict keeps arguments and results out of the cause, which goes into logs.
func (m match) verdict(what string) Verdict {
	v := Verdict{Action: Action(m.Action), Rule: m.Name, When: m.When, Cause: m.key, Values: valuesOf(m.Outcome)}
	if m.Name != "" {
		v.Cause += " (" + text.Name(m.Name) + ")"
	}
	v.Cause += " matches " + what
	if m.Err != nil {
		v.Cause += fmt.Sprintf(", because its condition failed (%v)", m.Err)
	}
	if m.Text != "" {
		v.Cause += ": " + m.Text
	}
	if m.is(RuleHalt) {
		v.Reason = states.Guard
		v.Escalates = true
	}
	return v
}

func valuesOf(o condition.Outcome) *[]condition.Value {
	if values := o.Values(); len(values) > 0 {
		return &values
	}
	return nil
}
