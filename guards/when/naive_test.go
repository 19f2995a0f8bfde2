package when_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// This file has random rules, and says what they mean without CEL, an index or any state:
// for each verdict it reads the run's records again from the first.

type truth int

const (
	no truth = iota
	fails
	yes
)

func truthOf(b bool) truth { return map[bool]truth{true: yes}[b] }

type deed struct {
	Tool   string
	ID     string
	Amount float64

	step   int
	result string
	doubt  bool
}

// A past is what a condition may look at.
type past struct {
	deeds  []deed
	turns  []string
	prompt string
}

func (p past) of(tool, id string) []deed {
	return slices.DeleteFunc(slices.Clone(p.deeds), func(d deed) bool { return tool != "*" && d.Tool != tool || id != "" && d.ID != id })
}

func (p past) seen(id string) bool {
	has := func(text string) bool {
		return slices.Contains(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(` ":,.{}`, r) }), id)
	}
	return slices.ContainsFunc(p.turns, has) || slices.ContainsFunc(p.deeds, func(d deed) bool { return !d.doubt && d.ID != id && has(d.result) })
}

type naiveCondition struct {
	source string
	holds  func(p past, call deed) truth
}

var (
	toolNames = []string{"look", "pay", "send"}
	ids       = []string{"a1", "b2", "c3", "a11"}
)

// resultOf is every driver's tool.
func resultOf(tool, args string) llm.Result {
	d := deedOf(tool, args)
	next := ids[(slices.Index(ids, d.ID)+1)%len(ids)]
	if d.Amount == 3 {
		return llm.Result{Text: "Error: try " + next, IsError: true}
	}
	return llm.Result{Text: fmt.Sprintf(`{"id":%q,"ok":%v,"next":%q}`, d.ID, d.Amount < 2, strings.ToUpper(next))}
}

func deedOf(tool, args string) deed {
	d := deed{Tool: tool}
	_ = json.Unmarshal([]byte(args), &d)
	return d
}

func drawCondition(t *rapid.T, onCall bool, depth int) naiveCondition {
	tool := rapid.SampledFrom(append([]string{"*"}, toolNames...)).Draw(t, "of")
	n := rapid.IntRange(0, 3).Draw(t, "n")
	fixed := rapid.SampledFrom(ids).Draw(t, "id")
	id, idOf := fmt.Sprintf("%q", fixed), func(deed) string { return fixed }
	if onCall && n != 0 {
		id, idOf = "args.id", func(call deed) string { return call.ID }
	}
	choices := []naiveCondition{
		{fmt.Sprintf(`calls(%q).size() > %d`, tool, n), func(p past, _ deed) truth { return truthOf(len(p.of(tool, "")) > n) }},
		{fmt.Sprintf(`calls(%q, {"id": %s}) != []`, tool, id), func(p past, c deed) truth { return truthOf(len(p.of(tool, idOf(c))) > 0) }},
		{fmt.Sprintf(`seen(%s)`, id), func(p past, c deed) truth { return truthOf(p.seen(idOf(c))) }},
		{`prompt.contains("b2")`, func(p past, _ deed) truth { return truthOf(strings.Contains(p.prompt, "b2")) }},
		{fmt.Sprintf(`sum(calls(%q).map(c, c.args.amount)) > %d`, tool, n), func(p past, _ deed) truth {
			total := 0.0
			for _, d := range p.of(tool, "") {
				total += d.Amount
			}
			return truthOf(total > float64(n))
		}},
		{fmt.Sprintf(`last(%q, {"id": %s}).result.ok`, tool, id), func(p past, c deed) truth {
			found := p.of(tool, idOf(c))
			if len(found) == 0 || found[len(found)-1].doubt {
				return fails
			}
			return truthOf(strings.Contains(found[len(found)-1].result, "true"))
		}},
		{fmt.Sprintf(`last(%q).step > last("look").step`, tool), func(p past, _ deed) truth {
			a, b := p.of(tool, ""), p.of("look", "")
			if len(a) == 0 || len(b) == 0 {
				return fails
			}
			return truthOf(a[len(a)-1].step > b[len(b)-1].step)
		}},
	}
	if depth > 0 {
		a, b := drawCondition(t, onCall, depth-1), drawCondition(t, onCall, depth-1)
		choices = append(choices,
			naiveCondition{"!(" + a.source + ")", func(p past, c deed) truth { return yes - a.holds(p, c) }},
			naiveCondition{"(" + a.source + " && " + b.source + ")", func(p past, c deed) truth { return min(a.holds(p, c), b.holds(p, c)) }},
			naiveCondition{"(" + a.source + " || " + b.source + ")", func(p past, c deed) truth { return max(a.holds(p, c), b.holds(p, c)) }})
	}
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "kind")]
}

type naiveRule struct {
	guards.Rule
	naiveCondition
}

type naiveRules []naiveRule

func drawRules(t *rapid.T) (rules naiveRules) {
	for i := range rapid.IntRange(1, 4).Draw(t, "rules") {
		r := guards.Rule{Name: fmt.Sprint("r", i), Action: rapid.SampledFrom([]guards.RuleAction{"deny", "ask", "allow", "nudge"}).Draw(t, "action")}
		if r.Action == guards.RuleNudge {
			r.At = "finish"
		} else {
			r.Tool = rapid.SampledFrom(append([]string{"*"}, toolNames...)).Draw(t, "tool")
		}
		c := drawCondition(t, r.At == "", 1)
		r.When = c.source
		rules = append(rules, naiveRule{r, c})
	}
	return rules
}

// policy turns off the guards that would speak before the rules.
func (rules naiveRules) policy() guards.Policy {
	p := guards.Policy{Repeat: guards.RepeatPolicy{Enable: new(false)}, Nudge: guards.NudgePolicy{Max: 1}}
	for _, r := range rules {
		p.Rules = append(p.Rules, r.Rule)
	}
	return p
}

// decide returns the name of the rule that restricts a call, or the finish if it has no tool.
func (rules naiveRules) decide(with past, call deed) (name string) {
	without := with
	without.deeds = slices.DeleteFunc(slices.Clone(with.deeds), func(d deed) bool { return d.doubt })
	for _, r := range rules {
		if r.Tool != call.Tool && (r.Tool != "*" || call.Tool == "") {
			continue
		}
		a, b := r.holds(with, call), r.holds(without, call)
		surely := min(a, b) == yes
		switch {
		case max(a, b) == no:
		case r.Action == guards.RuleAllow && surely:
			return name
		case r.Action == guards.RuleAsk && surely:
			return cmp.Or(name, r.Name)
		case r.Action == guards.RuleAsk:
			name = cmp.Or(name, r.Name)
		case r.Action != guards.RuleAllow:
			return r.Name
		}
	}
	return name
}

func reread(records []fsm.Record) (p past) {
	var calls []llm.Call
	for _, rec := range records {
		switch rec.Kind {
		case fsm.EventConfigure:
			p.turns = append(p.turns, rec.Config.System)
		case fsm.EventPrompt:
			p.turns = append(p.turns, rec.Text)
			p.prompt = cmp.Or(rec.Text, p.prompt)
		case fsm.EventReply:
			calls = rec.Reply.Calls
		case fsm.EventResult, fsm.EventLost:
			d := deedOf(calls[rec.Index-1].Name, calls[rec.Index-1].Args)
			d.step, d.doubt = rec.Step, rec.Kind == fsm.EventLost || rec.Missing
			if !d.doubt {
				d.result = rec.Result.Text
			}
			if d.doubt || !rec.Result.IsError {
				p.deeds = append(p.deeds, d)
			}
		}
	}
	return p
}

// check holds each reply of a run to the naive meaning of the rules.
func (rules naiveRules) check(t *rapid.T, driver string, records []fsm.Record) {
	for i, rec := range records {
		if rec.Kind != fsm.EventReply {
			continue
		}
		p := reread(records[:i])
		want, got := map[int]string{}, map[int]string{}
		denied := map[int]bool{}
		for _, v := range rec.Verdicts {
			if v.Guard == "rule" {
				got[v.Index] = v.Rule
				denied[v.Index] = v.Action == guards.Deny && !v.Ignored
			}
		}
		if len(rec.Reply.Calls) == 0 {
			want[0] = rules.decide(p, deed{})
		}
		for j, call := range rec.Reply.Calls {
			d := deedOf(call.Name, call.Args)
			want[j+1] = rules.decide(p, d)
			if d.step, d.doubt = rec.Step, true; !denied[j+1] {
				p.deeds = append(p.deeds, d)
			}
		}
		for index, name := range want {
			if got[index] != name {
				t.Fatalf("%s, %d.%d: the rule %q spoke, want %q\n%s", driver, rec.Step, index, got[index], name, must(json.Marshal(rules.policy())))
			}
		}
	}
}
