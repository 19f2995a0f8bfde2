package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func policyOf(t tb, yaml string) fsm.Option {
	p, _, err := guards.ParsePolicy([]byte(yaml))
	must(t, err)
	return fsm.WithPolicy(p)
}

var workflowGen = rapid.Custom(func(t *rapid.T) guards.Workflow {
	names := []string{"a", "b", "c", "d"}[:rapid.IntRange(1, 4).Draw(t, "phases")]
	maybe := rapid.SampledFrom(append([]string{"", ""}, names...))
	w := guards.Workflow{Start: "a", Phases: map[string]guards.Phase{}}
	for i, name := range names {
		p := guards.Phase{
			Tools:     rapid.SliceOfN(rapid.SampledFrom([]string{"read", "write", "p*", "send"}), 0, 3).Draw(t, "tools"),
			Steps:     rapid.IntRange(0, 3).Draw(t, "steps"),
			OnFail:    maybe.Draw(t, "on_fail"),
			Approval:  new(rapid.IntRange(0, 3).Draw(t, "approval") == 3),
			HideTools: new(rapid.Bool().Draw(t, "hide")),
			Check:     rapid.SampledFrom([]string{"", "passes", "fails"}).Draw(t, "check"),
		}
		if i+1 < len(names) {
			p.Next = names[i+1]
		}
		if target := maybe.Draw(t, "after"); target != "" {
			p.After = map[string]string{rapid.SampledFrom([]string{"r*", "*t*", "*"}).Draw(t, "after tool"): target}
		}
		w.Phases[name] = p
	}
	return w
})

func mayUse(p guards.Phase, tool string) bool {
	return len(p.Tools) == 0 || slices.Contains(p.Tools, tool) || slices.Contains(p.Tools, "p*") && strings.HasPrefix(tool, "p")
}

func TestRandomWorkflows(t *testing.T) {
	entered := 0
	checkTimes(t, 2, func(t *rapid.T) {
		w := crashWorld(t)
		w.HasTools = true
		w.Policy.Workflow = workflowGen.Draw(t, "workflow")
		denyAt := rapid.IntRange(0, 8).Draw(t, "deny at")
		opts := []fsm.Option{
			fsm.WithApprover(func(_ context.Context, w fsm.Waiting) fsm.Decision {
				if w.ID == fmt.Sprintf("%d.0", denyAt) {
					return fsm.Deny("not now")
				}
				return fsm.Approve()
			}),
		}
		p := &play{world: w}
		result, err := p.agent(t).Run(context.Background(), "go", opts...)
		mustEnd(t, result, err)
		records := recordsOf(t, result.Journal)
		must(t, fsm.Verify(records, guards.Policy{}, w))

		// A call is held to the phase in which it runs, and to any that its reply enters first.
		m, phases := fsm.NewMachine(), w.Policy.Workflow.Phases
		var calls []llm.Call
		var ran []int
		for _, rec := range records {
			if rec.Kind == fsm.EventReply {
				calls, ran = rec.Reply.Calls, nil
			}
			if rec.Kind == fsm.EventResult {
				if ran = append(ran, rec.Index); !mayUse(phases[m.Phase()], calls[rec.Index-1].Name) {
					t.Fatalf("call %d.%d ran in the phase %q", rec.Step, rec.Index, m.Phase())
				}
			}
			for _, v := range rec.Verdicts {
				if v.Action == guards.Enter {
					entered++
					if on := phases[v.Phase].Approval; *on && rec.Kind != fsm.EventApproval {
						t.Fatalf("record %d enters %q without approval", rec.Seq, v.Phase)
					}
				}
				for _, index := range ran {
					if v.Phase != "" && v.Index > 0 && index > v.Index && !mayUse(phases[v.Phase], calls[index-1].Name) {
						t.Fatalf("call %d.%d ran after its reply had led to %q", rec.Step, index, v.Phase)
					}
				}
			}
			must(t, m.Apply(throughJSON(t, rec)))
		}
		if result.State == states.Done && phases[result.Phase].Next != "" {
			t.Fatalf("the run is DONE in the phase %q", result.Phase)
		}

		for kept := 2; kept < len(records); kept++ {
			if kind := records[kept-1].Kind; kind == fsm.EventStart || kind == fsm.EventNote {
				continue // The call's outcome would be unknown, and the run another.
			}
			j := new(fsm.MemoryJournal)
			for _, rec := range records[:kept] {
				must(t, j.Append(context.Background(), rec))
			}
			resumed, _ := (&play{world: w}).from(records[:kept]).agent(t).Resume(context.Background(), stored(t, j), opts...)
			if resumed.Phase != result.Phase || toJSON(t, resumed.Messages) != toJSON(t, result.Messages) {
				t.Fatalf("resumed after %d records, the run ends in %q and not %q", kept, resumed.Phase, result.Phase)
			}
		}
	})
	if entered == 0 {
		t.Error("no run entered a phase")
	}
}

const bugFix = `
workflow:
  start: plan
  phases:
    plan: {prompt: Find the cause., tools: [read], hide_tools: true, steps: 3, next: edit}
    edit: {prompt: Make the change., tools: [read, write], check: tests, on_fail: plan, next: ship}
    ship: {approval: true, tools: [push]}
`

func bugFixer(t tb, model llm.Model, tests error, opts ...fsm.Option) *fsm.Agent {
	return newAgent(t, model, append([]fsm.Option{
		policyOf(t, bugFix), fsm.WithTools(fixed("read", "x"), fixed("write", "ok"), fixed("push", "ok")),
		fsm.WithCheck("tests", func(context.Context, string) error { return tests }),
	}, opts...)...)
}

func TestPhasesInALine(t *testing.T) {
	script := byHistory(llmtest.Call("write", ""), llmtest.Say("a plan"), llmtest.Call("write", `{"n":1}`), llmtest.Say("changed"), llmtest.Call("push", ""), llmtest.Say("shipped"))
	var shown []int
	agent := bugFixer(t, llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		shown = append(shown, len(req.Tools))
		return script.Complete(ctx, req)
	}), nil)
	paused, err := agent.Run(t.Context(), "go")
	if err != nil || paused.Phase != "edit" || toJSON(t, paused.Waiting) != `[{"id":"4.0","tool":"","args":"","cause":"the phase \"ship\" needs approval","phase":"ship"}]` {
		t.Fatalf("got %+v, %v", paused, err)
	}
	if denial := resultsOf(paused.Messages)[0]; !denial.IsError || !strings.HasSuffix(denial.Text, "You may use: read.") || !strings.Contains(paused.Messages[1].Text, "Find the cause.") {
		t.Errorf("the history is %s", toJSON(t, paused.Messages))
	}
	_, err = agent.Resume(t.Context(), paused.Journal, fsm.WithPrompt("skip that"))
	wantError(t, err, "the prompt was not sent")

	denied, _ := agent.Resume(t.Context(), stored(t, paused.Journal), fsm.WithDecision("4.0", fsm.Deny("not today")))
	if denied.Phase != "edit" || denied.Cause != `entering the phase "ship" was denied: not today` {
		t.Errorf("got %+v", denied)
	}
	result, err := agent.Resume(t.Context(), stored(t, paused.Journal), fsm.WithDecision("4.0", fsm.Approve().By("release team")))
	if err != nil || result.Phase != "ship" || result.Final != "shipped" || result.Nudges != 0 || fmt.Sprint(shown) != "[1 1 3 3 3 3]" {
		t.Errorf("got %+v, %v, with %v tools shown", result, err, shown)
	}
	if !strings.Contains(toJSON(t, result.Journal), `"by":"release team"`) {
		t.Error("the journal does not say who approved")
	}

	// A denied run asks the model again, and does not send it its own answer last.
	again, err := agent.Resume(t.Context(), denied.Journal)
	if err != nil || len(again.Waiting) != 1 {
		t.Errorf("got %+v, %v", again, err)
	}
}

func TestAFailingPhase(t *testing.T) {
	result, _ := bugFixer(t, byHistory(llmtest.Say("done")), errors.New("it is red"), steps(5)).Run(t.Context(), "go")
	var entered []string
	for _, rec := range recordsOf(t, result.Journal) {
		for _, v := range rec.Verdicts {
			entered = append(entered, string(v.Action)+v.Phase)
		}
	}
	if got := strings.Join(entered, " "); got != "enterplan enteredit nudge nudge enterplan enteredit halt" || result.Reason != states.Budget {
		t.Errorf("got %s, and %+v", got, result)
	}
	result, _ = bugFixer(t, byHistory(llmtest.Call("read", "")), nil).Run(t.Context(), "go")
	if result.Cause != "workflow.phases.plan.steps is spent: 3" || result.Steps != 3 {
		t.Errorf("with its steps spent: %+v", result)
	}
	result, _ = bugFixer(t, byHistory(llmtest.Say("done")), errors.New("it is red"), steps(guards.NoLimit)).Run(t.Context(), "go")
	if result.Reason != states.Loop {
		t.Errorf("with no budget: %s", result.Reason)
	}
}

func TestTheOtherGuardsKnowWhereAPhaseEnds(t *testing.T) {
	done, read, broken := llmtest.Say("done"), llmtest.Call("read", ""), llmtest.Call("write", "")
	write := tools.New("write", "", func(context.Context, struct{}) (string, error) { return "", errors.New("the disk is full") }, tools.Idempotent())
	const line = "a: {next: b}, b: {next: c}, c: {next: d}, d: {next: e}, e: {next: f}, f: {}"
	for name, c := range map[string]struct {
		phases string
		model  llm.Model
		want   string // the reason, the phase, the nudges and the notices
	}{
		"an answer at the last step":     {"a: {steps: 2, next: b}, b: {}", byHistory(broken, done), "completed b 0 0"},
		"a red check at the last step":   {"a: {steps: 1, check: red}", byHistory(done), "check_failed a 0 0"},
		"a failure in an earlier phase":  {line, byHistory(broken, done), "completed f 1 0"},
		"one call in each phase":         {line, llmtest.Script(slices.Repeat([]llmtest.Turn{read, done}, 6)...), "completed f 0 0"},
		"one call in phases that circle": {"a: {after: {read: b}}, b: {after: {read: a}}", byHistory(read), "loop b 0 4"},
	} {
		result, _ := newAgent(t, c.model, policyOf(t, "workflow: {start: a, phases: {"+c.phases+"}}"), fsm.WithTools(fixed("read", "x"), write),
			fsm.WithCheck("red", func(context.Context, string) error {
				if strings.Contains(c.phases, "red") {
					return errors.New("it is red")
				}
				return nil
			})).Run(t.Context(), "go")
		if got := fmt.Sprint(result.Reason, " ", result.Phase, " ", result.Nudges, result.Notices); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAWorkflowIsCheckedBeforeItRuns(t *testing.T) {
	for yaml, want := range map[string]string{
		"workflow: {phases: {a: {}}}":                                       "workflow.start: want the name",
		"workflow: {start: b, phases: {a: {}}}":                             `workflow.start: there is no phase "b"`,
		"workflow: {start: a, phases: {a: {next: b}}}":                      `workflow.phases.a.next: there is no phase "b"`,
		"workflow: {start: a, phases: {a: {after: {read: b}}}}":             `workflow.phases.a.after.read: there is no phase "b"`,
		"workflow: {start: a, phases: {a: {}, b: {}}}":                      "workflow.phases.b: the phase cannot be reached",
		"workflow: {start: a, phases: {a: {next: b}, b: {next: a}}}":        "workflow.phases.a: the run cannot end",
		"workflow: {start: a, phases: {a: {tools: [raed]}}}":                `workflow.phases.a.tools: there is no tool "raed" (the nearest is read)`,
		"workflow: {start: a, phases: {a: {after: {x: a}}}}":                `workflow.phases.a.after: there is no tool "x"`,
		"workflow: {start: a, phases: {a: {tools: [x], after: {read: a}}}}": "is not among the phase's tools",
		"workflow: {start: a, phases: {a: {check: tests}}}":                 `workflow.phases.a.check: the agent has no check "tests"`,
		"rules: [{tool: raed, action: deny}]":                               `rules.0.tool: there is no tool "raed"`,
		"rules: [{tool: read, args: {pth: x}, action: ask}]":                `has the argument "pth"`,
		"rules: [{tool: read, args: {path: '('}, action: allow}]":           "rules.0.args.path: error parsing",
		"rules: [{tool: read}]":                                             "rules.0.action: want",
		"rules: [{action: deny}]":                                           "rules.0.tool: want",
	} {
		read := tools.New("read", "", func(context.Context, struct {
			Path string `json:"path"`
		}) (string, error) {
			return "", nil
		})
		_, err := newAgent(t, byHistory(llmtest.Say("done")), fsm.WithTools(read)).Run(t.Context(), "go", policyOf(t, yaml))
		wantError(t, err, want)
	}
}
