package search

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "25")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var (
	callConditions = []string{
		`calls("a").size() > 0`, `calls("b").size() > 1`, `!calls("a").exists(c, c.result == "no")`, `last("a").result == "yes"`,
		`last("*").tool == "b"`, `last("a").step > last("b").step`, `calls("*").exists(c, c.index == 2)`, `calls("a").exists(c, c.step == 2)`,
		`seen("no")`, `prompt == "two"`, `phase == "q"`, `phase == "r"`, `phase == "p" && calls("*").size() > 1`,
		`calls("a").size() > 0 && calls("b").exists(c, c.step == last("a").step)`,
	}
	limits = []string{
		"budget: {steps: 1}", "budget: {steps: 2}", "budget: {steps: 3, calls_per_step: 1}", "tools: {b: {approval: true}}",
		"loop: {enable: true, notice_after: 1, halt_after: 2}\nrepeated_tool_call_notice: {enable: false}",
		"nudge: {max: 1, max_total: 2}", "nudge: {on_finish: true, max: 1}", "restart: {enable: true, max: 1}",
	}
)

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }

func someRule(t *rapid.T, actions, finishActions []string) string {
	when := oneOf(t, "", "", "!") + "(" + oneOf(t, callConditions...) + ")"
	if rapid.IntRange(0, 2).Draw(t, "finish") == 2 {
		return fmt.Sprintf("{at: finish, when: '%s'%s}", when, oneOf(t, finishActions...))
	}
	return fmt.Sprintf("{tool: %s, when: '%s'%s}", oneOf(t, "a", "b", "'*'"), when, oneOf(t, actions...))
}

func somePolicy(t *rapid.T) string {
	var lines, rules []string
	keyOf := func(line string) string { return line[:4] }
	lines = rapid.SliceOfNDistinct(rapid.SampledFrom(limits), 0, 3, keyOf).Draw(t, "limits")
	if !strings.Contains(strings.Join(lines, ""), "budget") {
		// Phases that answers alone lead round would go through all of the default's 200 steps.
		lines = append(lines, "budget: {steps: 7}")
	}
	for range rapid.IntRange(0, 2).Draw(t, "rules") {
		rules = append(rules, someRule(t, []string{", action: deny", ", action: ask", ", action: halt", ", action: allow"}, []string{", action: nudge", ", action: halt"}))
	}
	lines = append(lines, "rules: ["+strings.Join(rules, ", ")+"]")
	if rapid.IntRange(0, 3).Draw(t, "workflow") > 0 {
		p := oneOf(t, "next: q", "after: {a: q}", `after: {a: [{when: 'result == "yes"', to: q}]}`, "on_fail: q, steps: 1", "on_fail: q, steps: 2", "on_fail: q, steps: 4", "on_fail: q, check: c")
		q := oneOf(t, "after: {b: r}", "next: r, steps: 2", "next: r, check: c, on_fail: p", "on_fail: r, steps: 3", `next: [{when: 'calls("b").size() > 0', to: r}]`)
		lines = append(lines, fmt.Sprintf("workflow: {start: p, phases: {p: {%s%s}, q: {%s%s}, r: {}}}", p, oneOf(t, "", ", tools: [a]"), q, oneOf(t, "", ", approval: true")))
	}
	return strings.Join(lines, "\n")
}

func someWorld(t *rapid.T) string {
	property := func() string { return someRule(t, []string{""}, []string{""}) }
	return fmt.Sprintf("tools: {a: {results: ['yes', 'no'], read_only: true}, b: {%s}}\n%s\nnever: [%s]\npossible: [%s, {at: finish, when: 'false'}]",
		oneOf(t, "", "idempotent: true", "idempotent: true, results: [ok], errors: [bad]"), oneOf(t, "", "", "prompts: [one, two]", "checks: [d]"), property(), property())
}

// naive plays runs under the real policy, and merges none. It notes the fewest calls with
// which each probe matches.
type naive struct {
	*Search
	t      *rapid.T
	fewest map[string]int
}

func (n naive) take(p *position, ev fsm.Event) {
	if err := n.play(p, ev); err != nil {
		n.t.Fatal(err)
	}
	for _, m := range p.matches {
		if least, known := n.fewest[m.probe.Name]; !known || p.machine.Totals().Calls < least {
			n.fewest[m.probe.Name] = p.machine.Totals().Calls
		}
	}
}

func (n naive) all(p *position, depth, pauses int) {
	for calls := 0; calls <= min(mostCalls, depth) && (calls == 0 || p.rests()); calls++ {
		count, event := n.choices(p, calls)
		for choice := range count {
			if !p.rests() || calls > 0 || p.pauses < pauses {
				next := p.clone()
				n.take(next, event(choice))
				n.all(next, depth-calls, pauses)
			}
		}
	}
}

// some goes where all cannot afford to, through many answers and prompts.
func (n naive) some(p *position, depth, pauses int, random *rand.Rand) {
	for !p.rests() || p.pauses < pauses {
		calls := 0
		if p.pending.Kind == fsm.EffectRequest {
			calls = min([]int{0, 0, 1, 1, 2}[random.IntN(5)], depth)
		}
		depth -= calls
		count, event := n.choices(p, calls)
		n.take(p, event(random.IntN(count)))
	}
}

func TestMergingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy, world := somePolicy(t), someWorld(t)
		t.Logf("%s\n---\n%s", policy, world)
		merged, plain := load(t, policy, world), load(t, policy, world)
		// A function sees all that has run, so with one the two must meet the same moments.
		var mergedMoments, plainMoments map[string]bool
		if rapid.Bool().Draw(t, "function") {
			mergedMoments, plainMoments = watchAll(merged), watchAll(plain)
		}
		depth := 2
		if merged.lens.lifts {
			depth = 3
		}
		merged.lens.pauses = min(merged.lens.pauses, 3)
		covered := run(t, merged, depth)

		n := naive{plain, t, map[string]int{}}
		start, err := plain.start(plain.config)
		if err != nil {
			t.Fatal(err)
		}
		n.all(start, 2, 2)
		n.all(start, depth, 0)
		pauses := 12
		if covered.Pauses > 0 {
			pauses = covered.Pauses
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			n.some(start.clone(), depth, pauses, random)
		}

		for _, o := range merged.Outcomes() {
			if least, found := n.fewest[o.Name]; found && (o.Calls == nil || *o.Calls > least) {
				t.Fatalf("the naive search takes %d calls for\n%s", least, o)
			}
			if o.Calls != nil {
				playLive(t, merged, o.Records)
				if err := fsm.Verify(o.Records, guards.Policy{}); err != nil {
					t.Fatal(err)
				}
			}
		}
		for _, sets := range [][2]map[string]bool{{plainMoments, mergedMoments}, {plain.reached, merged.reached}, {plain.matched, merged.matched}} {
			for item, there := range sets[0] {
				if there && !sets[1][item] {
					t.Fatalf("only the naive search meets %s", item)
				}
			}
		}
	})
}

func watchAll(s *Search) map[string]bool {
	moments := map[string]bool{}
	s.probes = append(s.probes, s.newProbe(Property{Func: func(r Run) bool {
		moments[fmt.Sprintf("%+v", r)] = true
		return false
	}}))
	var properties []Property
	for _, p := range s.probes {
		properties = append(properties, Property{Rule: p.rule})
	}
	s.lens = newLens(s.config, conditionsOf(s.config.Policy, properties), true)
	return moments
}

func TestDetailOfConditions(t *testing.T) {
	for source, want := range map[string]history.Detail{
		`calls("step_one").size() > 0`: history.Contents,
		`last("a").index == 1`:         history.Order,
		afterTest:                      history.Order,
		`last("a", {"id": f(args.id)}).step <= calls("b")[0].step`: history.Order,
		`last("a").step > 3`:                                            history.Numbers,
		`last("a").step > last("b").step + 1`:                           history.Numbers,
		`1 + last("a").step > last("b").step`:                           history.Numbers,
		`last("a")["step"] > last("b")["step"]`:                         history.Numbers,
		`calls("a").filter(c, c.step > 3)[0].step > last("b").step`:     history.Numbers,
		`cel.bind(s, last("a").step, calls("b").exists(c, c.step > s))`: history.Numbers,
	} {
		if got := detailOf(source); got != want {
			t.Errorf("%s: %d", source, got)
		}
	}
}
