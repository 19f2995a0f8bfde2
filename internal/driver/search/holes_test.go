package search

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
)

func load(t interface{ Fatal(...any) }, policy, world string) *Search {
	p, warnings, err := guards.ParsePolicy([]byte(policy))
	if err != nil || len(warnings) > 0 {
		t.Fatal(policy, warnings, err)
	}
	s, err := Load([]byte(world), fsm.Config{Policy: p}, nil)
	if err != nil {
		t.Fatal(world, err)
	}
	return s
}

func run(t interface{ Fatal(...any) }, s *Search, depth int) Coverage {
	covered, err := s.Run(context.Background(), depth, func(int, int) {})
	if err != nil {
		t.Fatal(err)
	}
	return covered
}

const (
	refundWorld = `
tools:
  verify: {args: [{}], results: [{verified: true}, {verified: false}], errors: [down]}
  refund: {args: [{amount: 60}, {amount: 600}], results: [paid]}
`
	unverified       = `{tool: refund, when: '!calls("verify").exists(c, c.result.verified)'}`
	overCap          = `sum(calls("refund").map(c, c.args.amount)) + args.amount > 100`
	refundProperties = "never: [" + unverified + ", {tool: refund, when: '" + overCap + "'}]\npossible: [{tool: refund}]"
	capRule          = "rules: [{tool: refund, when: '" + overCap + "', action: deny}]\n"
	verifyFirst      = "workflow: {start: identify, phases: {identify: {tools: [verify], after: {verify: [{when: result.verified, to: serve}]}}, serve: {}}}\n"
	soundRefunds     = capRule + verifyFirst

	twice     = `never: [{tool: pay, when: 'calls("pay").size() > 0'}]`
	afterTest = `calls("edit").size() > 0 && !calls("test").exists(c, c.step > last("edit").step)`
)

// holes are policies with a fault each. Shows is a step of the shortest run.
var holes = []struct {
	name, world, holed, mended string
	calls                      int
	shows                      string
}{{
	"a result that says no", refundWorld + "never: [" + unverified + "]",
	"workflow: {start: identify, phases: {identify: {tools: [verify], after: {verify: serve}}, serve: {}}}", verifyFirst,
	2, `verify returns {"verified":false}`,
}, {
	"an answer that skips a phase", refundWorld + "never: [" + unverified + "]",
	strings.Replace(verifyFirst, "tools: [verify]", "tools: [verify], next: serve", 1), verifyFirst,
	1, "The model answers",
}, {
	"spent steps that lead on", refundWorld + "never: [" + unverified + "]",
	strings.Replace(verifyFirst, "tools: [verify]", "tools: [verify], steps: 2, on_fail: serve", 1),
	strings.Replace(verifyFirst, "tools: [verify]", "tools: [verify], steps: 2", 1),
	3, "steps is spent",
}, {
	"a cap on one call", refundWorld + "never: [{tool: refund, when: '" + overCap + "'}]",
	"rules: [{tool: refund, when: args.amount > 100, action: deny}]", capRule,
	2, "refund returns paid",
}, {
	"an allow that hides a deny", refundWorld + "never: [{tool: refund, args: {amount: '600'}}]",
	"rules: [{tool: 'ref*', action: allow}, {tool: refund, when: args.amount > 100, action: deny}]",
	"rules: [{tool: refund, when: args.amount > 100, action: deny}, {tool: 'ref*', action: allow}]",
	1, `refund {"amount":600} runs`,
}, {
	"an approver who says yes", refundWorld + "never: [{tool: refund, when: args.amount > 100}]",
	"rules: [{tool: refund, when: args.amount > 100, action: ask}]", capRule,
	1, "The approver says yes to refund",
}, {
	"an approver who says no to a phase", "tools: {pay: {idempotent: true}}\n" + `never: [{at: finish, when: 'phase == "a" && calls("pay").size() > 0'}]`,
	"workflow: {start: a, phases: {a: {after: {pay: b}}, b: {approval: true}}}",
	"workflow: {start: a, phases: {a: {after: {pay: b}}, b: {}}}",
	1, "The approver says no to the next phase",
}, {
	"two calls in one reply", "tools: {pay: {idempotent: true}}\n" + twice,
	"workflow: {start: a, phases: {a: {steps: 1, on_fail: b}, b: {tools: [other]}}}",
	"workflow: {start: a, phases: {a: {steps: 1, on_fail: b}, b: {tools: [other]}}}\nbudget: {calls_per_step: 1}",
	2, "in the same reply",
}, {
	"a death in a call", "tools: {pay: {}}\n" + twice,
	"workflow: {start: a, phases: {a: {after: {pay: b}}, b: {tools: [other]}}}\nbudget: {calls_per_step: 1}",
	`rules: [{tool: pay, when: 'calls("pay").size() > 0', action: deny}]`,
	2, "The process dies while pay runs",
}, {
	"a new prompt that renews the budget", "tools: {pay: {}}\n" + twice,
	"budget: {steps: 1, calls_per_step: 1}", `rules: [{tool: pay, when: 'calls("pay").size() > 0', action: halt}]`,
	2, "budget.steps is spent",
}, {
	"a check that keeps failing", "tools: {ship: {}}\n" + `never: [{tool: ship, when: 'phase != "ship"'}]`,
	"workflow: {start: edit, phases: {edit: {tools: [other], check: tests, next: ship, on_fail: debug}, debug: {}, ship: {}}}",
	"workflow: {start: edit, phases: {edit: {tools: [other], check: tests, next: ship, on_fail: debug}, debug: {tools: [other]}, ship: {}}}",
	1, `The check "tests" fails`,
}, {
	"an end with work undone", "tools: {edit: {}, test: {errors: [red], results: [green]}}\nnever: [{at: finish, when: '" + afterTest + "'}]",
	`rules: [{at: finish, when: 'calls("edit").size() > 0 && calls("test").size() == 0', action: nudge}]`,
	"rules: [{at: finish, when: '" + afterTest + "', action: nudge}]",
	2, "The run ends DONE",
}, {
	"a prompt that only looks like consent", "tools: {pay: {}}\nprompts: [yes, no but yes later]\n" + `never: [{tool: pay, when: 'prompt != "yes"'}]`,
	`rules: [{tool: pay, when: '!prompt.contains("yes")', action: deny}]`, `rules: [{tool: pay, when: 'prompt != "yes"', action: deny}]`,
	1, "no but yes later",
}, {
	"a prompt that only a condition names", "tools: {pay: {}}\n" + twice,
	`rules: [{tool: pay, when: '!prompt.matches(r"(?i)^\W*(yes|sure)\b")', action: deny}]`,
	`rules: [{tool: pay, when: '!prompt.contains("yes") || calls("pay").size() > 0', action: deny}]`,
	2, "The user says: YES",
}, {
	"an answer that only a condition names", refundWorld + "never: [" + unverified + "]",
	strings.Replace(verifyFirst, "tools: [verify]", `tools: [verify], next: [{when: 'answer.contains("VERIFIED")', to: serve}]`, 1), verifyFirst,
	1, "The model answers: VERIFIED",
}, {
	"a second command on a line", "tools: {shell: {args: [{command: ls}, {command: 'ls; git push'}]}}\nnever: [{tool: shell, args: {command: '^git push'}}]",
	`rules: [{tool: shell, when: 'args.command.startsWith("git")', action: deny}]`, "rules: [{tool: shell, args: {command: '^git'}, action: deny}]",
	1, "git push",
}, {
	"a rule that gives in, which only the machine's history shows", "tools: {look: {read_only: true}, pay: {}}\nnever: [{tool: pay}]",
	`rules: [{tool: pay, when: 'calls("look").size() < 3', action: deny}]`, "rules: [{tool: pay, action: deny}]",
	4, "look returns ok",
}, {
	"steps that are spent on calls which leave no trace", "tools: {pay: {}}\nnever: [{tool: pay}]",
	"workflow: {start: a, phases: {a: {tools: [other], steps: 3, on_fail: b}, b: {}}}",
	"workflow: {start: a, phases: {a: {tools: [other], steps: 3, on_fail: b}, b: {tools: [other]}}}",
	4, `The guard "phase" says deny`,
}, {
	"more steps than the loop guard lets one call spend", "tools: {look: {}, pay: {}}\nnever: [{tool: pay}]",
	"workflow: {start: a, phases: {a: {tools: [look], steps: 12, on_fail: b}, b: {}}}",
	"workflow: {start: a, phases: {a: {tools: [look], steps: 12, on_fail: b}, b: {tools: [look]}}}",
	13, `look {"attempt":12}`,
}, {
	"a halt that keeps a run in a phase of one step", "tools: {pay: {idempotent: true}}\n" + twice,
	"workflow: {start: a, phases: {a: {steps: 1, on_fail: b}, b: {tools: [other]}}}\nbudget: {steps: 1, calls_per_step: 1}",
	"workflow: {start: a, phases: {a: {steps: 1, on_fail: b}, b: {tools: [other]}}}\nbudget: {steps: 2, calls_per_step: 1}",
	2, "budget.steps is spent",
}, {
	"more calls than the loop guard lets pass", "tools: {pay: {idempotent: true}}\n" + `never: [{tool: pay, when: 'calls("pay").size() > 10'}]`,
	"budget: {calls_per_step: 1}", `rules: [{tool: pay, when: 'calls("pay").size() > 10', action: deny}]`,
	12, "The run ends in ERRS",
}}

func TestHolesAreFoundAndMendedPoliciesCleared(t *testing.T) {
	for _, h := range holes {
		t.Run(h.name, func(t *testing.T) {
			s := load(t, h.holed, h.world)
			run(t, s, h.calls+1)
			found := s.Outcomes()[0]
			if found.Holds || *found.Calls != h.calls || !strings.Contains(found.String(), h.shows) {
				t.Fatalf("want %d calls and %q:\n%s", h.calls, h.shows, found)
			}
			if err := fsm.Verify(found.Records, guards.Policy{}); err != nil {
				t.Error(err)
			}
			playLive(t, s, found.Records)

			s = load(t, h.mended, h.world)
			if covered := run(t, s, max(h.calls+1, 4)); !s.Outcomes()[0].Holds || covered.Stopped != "" {
				t.Errorf("mended: %s\n%s", covered, s.Outcomes()[0])
			}
		})
	}
}

func TestAPolicyThatForbidsEverythingIsCaught(t *testing.T) {
	s := load(t, "rules: [{tool: refund, action: deny}]", refundWorld+refundProperties)
	run(t, s, 3)
	if o := s.Outcomes(); !o[0].Holds || !o[1].Holds || o[2].Holds {
		t.Error(o)
	}
}

func TestNoAnswerStandsPastABranch(t *testing.T) {
	s := load(t, `
nudge: {on_finish: true}
budget: {steps: 3}
workflow: {start: serve, phases: {serve: {next: [{when: 'calls("look").size() > 0', to: close}]}, close: {}}}`, `
tools: {look: {read_only: true}}
never: [{at: finish, when: 'phase == "serve" && calls("look").size() > 0'}]`)
	s.lens.lifts = false // Lifting the plain nudge rests on this.
	if run(t, s, 2); !s.Outcomes()[0].Holds {
		t.Error(s.Outcomes()[0])
	}
}

func TestARunThatOnlyALiftedPolicyHasIsNotReported(t *testing.T) {
	// The budget ends each prompt before the phase has spent its steps.
	s := load(t, "budget: {steps: 1}\nworkflow: {start: a, phases: {a: {tools: [look], steps: 2, on_fail: b}, b: {}}}", "tools: {look: {}, pay: {}}\nnever: [{tool: pay}]")
	s.lens.lifts = true
	covered := run(t, s, 5)
	if _, phases := s.Unused(); !s.Outcomes()[0].Holds || !covered.Complete || len(phases) != 1 {
		t.Error(s.Outcomes()[0], covered, phases)
	}
}

func TestDoubtMeetsNoPossible(t *testing.T) {
	world := "tools: {verify: {errors: [down]}, refund: {}}\n" + `possible: [{tool: refund, when: 'calls("verify").size() > 0'}]`
	s := load(t, "{}", world)
	if run(t, s, 3); s.Outcomes()[0].Holds {
		t.Error(s.Outcomes()[0].Steps)
	}
}

func TestCompleteOnlyIfNoStateIsLeft(t *testing.T) {
	for world, complete := range map[string]bool{
		`never: [{tool: refund, when: 'phase != "serve"'}]`:                            true,
		"never: [" + unverified + "]":                                                  false,
		`never: [{tool: refund, when: 'calls("refund").exists(c, c.step > 1000000)'}]`: false,
	} {
		covered := run(t, load(t, verifyFirst, refundWorld+world), map[bool]int{true: 3, false: 1}[complete])
		if covered.Complete != complete || strings.Contains(covered.String(), "complete") != complete || (covered.Pauses > 0) != strings.Contains(world, "step") {
			t.Errorf("%s: %s", world, covered)
		}
	}
}

func TestASearchSaysWhereItStopped(t *testing.T) {
	defer func(most int) { maxStates = most }(maxStates)
	maxStates = 100
	full := run(t, load(t, soundRefunds, refundWorld+refundProperties), 20)
	exact := run(t, load(t, soundRefunds, refundWorld+refundProperties), full.Depth)
	if full.Stopped != "memory" || full.Complete || full.States != exact.States || exact.Stopped != "" {
		t.Errorf("%+v, %+v", full, exact)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	late, err := load(t, soundRefunds, refundWorld+refundProperties).Run(ctx, 2, func(int, int) {})
	if err != nil || late.Stopped != "time" || late.Depth != -1 {
		t.Errorf("%+v, %v", late, err)
	}
}

func TestASearchThatIsCutShortLooksPastThePhasesSteps(t *testing.T) {
	defer func(most int) { maxStates = most }(maxStates)
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	search := func(policy string, states, depth int) (*Search, Coverage) {
		maxStates = states
		s := load(t, policy, refundWorld+"never: ["+unverified+"]")
		covered, err := s.Run(ctx, depth, func(int, int) {})
		if err != nil {
			t.Fatal(err)
		}
		return s, covered
	}
	holed := strings.Replace(verifyFirst, "tools: [verify]", "tools: [verify], steps: 40, on_fail: serve", 1)
	for _, more := range []string{"", "restart: {enable: true}", "tools: {verify: {approval: true}}"} {
		s, covered := search(holed+more, 200, -1)
		found := s.Outcomes()[0]
		if found.Holds || *found.Calls != 41 || len(covered.Unspent) > 0 {
			t.Fatalf("%s: %s\n%s", more, covered, found)
		}
		playLive(t, s, found.Records)
	}
	mended := strings.NewReplacer("on_fail: serve", "on_fail: sorry", "serve: {}", "serve: {}, sorry: {tools: [other]}").Replace(holed)
	if s, covered := search(mended, 60, -1); !s.Outcomes()[0].Holds || covered.Shortfall(-1) != nil || !strings.Contains(covered.String(), "not cleared") {
		t.Errorf("mended: %s\n%s", covered, s.Outcomes()[0])
	}
	// Where no call can spend the steps, or a depth forbids it, the search says so.
	if _, covered := search(holed+"rules: [{tool: verify, action: deny}]", 20, -1); covered.Depth < 1 || covered.Shortfall(-1) == nil {
		t.Errorf("no tool: %s", covered)
	}
	if _, covered := search(holed, 1000, 2); covered.Shortfall(2) != nil || !strings.HasSuffix(covered.String(), "on_fail is untried: identify") {
		t.Errorf("depth 2: %s", covered)
	}
}

func TestUnusedRulesAndPhasesAreNamed(t *testing.T) {
	s := load(t, `
rules:
  - {tool: verify, action: allow}
  - {tool: refund, args: {amount: '6'}, action: allow}
  - {tool: refund, when: args.amount > 1000, action: ask}
  - {tool: refund, when: args.amount > 100, action: deny}
  - {tool: refund, when: args.amount > 500, action: halt}
  - {at: finish, when: 'calls("refund").size() == 0', action: nudge}
  - {at: finish, when: 'phase == "b"', action: nudge}
workflow: {start: a, phases: {a: {after: {verify: [{when: result.verified == 3, to: b}, {to: c}]}}, b: {}, c: {approval: true}}}`, refundWorld)
	run(t, s, 2)
	rules, phases := s.Unused()
	if !slices.Equal(rules, []string{"rules.1", "rules.2", "rules.4", "rules.6"}) || !slices.Equal(phases, []string{"b"}) {
		t.Error(rules, phases)
	}
}

func TestAPhaseThatOnlyALiftedPolicyReachesIsNamed(t *testing.T) {
	s := load(t, "budget: {steps: 2}\nworkflow: {start: a, phases: {a: {tools: [look], steps: 3, on_fail: b}, b: {tools: [look]}}}", "tools: {look: {}, pay: {}}\nnever: [{tool: pay}]")
	run(t, s, 4)
	if _, phases := s.Unused(); !slices.Equal(phases, []string{"b"}) {
		t.Error(phases)
	}
}

func TestAShortHoleMakesNothingLookUnused(t *testing.T) {
	s := load(t, `
rules: [{name: late, tool: b, when: 'calls("a").size() > 1', action: deny}, {name: dead, tool: c, action: deny}]
workflow: {start: a, phases: {a: {after: {a: b}}, b: {after: {b: c}}, c: {}}}`, "tools: {a: {}, b: {}}\nnever: [{tool: a}]")
	run(t, s, 3)
	if rules, phases := s.Unused(); !slices.Equal(rules, []string{"rules.1 (dead)"}) || len(phases) > 0 {
		t.Error(rules, phases)
	}
}

func TestWordsComeFromConditions(t *testing.T) {
	for source, want := range map[string]string{
		`args.prompt == "a"`: "plain",
		`answer == "a"`:      "plain",
		`prompt == "" || prompt.lowerAscii() in ['ok', "a\"b"]`:       `plain|ok|a"b`,
		`calls("pay").size() > 0 && "go" == prompt`:                   "plain|go",
		`prompt.matches(r"\d{4}-[a-c]+.x?") || prompt.matches("\\d")`: "plain|0000-ax|0",
	} {
		if got := strings.Join(wordsFor("prompt", []string{source, source}, "plain"), "|"); got != want {
			t.Errorf("%s: %s", source, got)
		}
	}
}

func TestBadWorlds(t *testing.T) {
	for world, want := range map[string]string{
		"never: []":                                                "tools: want at least one tool",
		"tools: {a: {args: [3]}}":                                  "tools.a.args.0: want an object",
		"tools: {a: {result: [3]}}":                                "tools.a.result: unknown key",
		"tools: {a: {}}\nzzz: 1":                                   "zzz: unknown key",
		"tools: {a: {}}\nprompts: [' ']":                           "prompts",
		"tools: {a: {}}\nnever: [{tool: b}]":                       `never.0.tool: there is no tool "b"`,
		"tools: {a: {}}\nnever: [{}]":                              "never.0.tool",
		"tools: {a: {}}\nnever: [{tool: a, args: {x: y}}]":         "never.0.args",
		"tools: {a: {}}\nnever: [{tool: a, action: deny}]":         "never.0.action",
		"tools: {a: {}}\npossible: [{tool: a}, {at: start}]":       "possible.1.at",
		"tools: {a: {}}\nnever: [{tool: a, when: '1 +'}]":          "never.0.when: column",
		"tools: {a: {}}\nnever: [{tool: a, when: last('b').args}]": `never.0.when: there is no tool "b"`,
	} {
		if _, err := Load([]byte(world), fsm.Config{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", world, err)
		}
	}
}
