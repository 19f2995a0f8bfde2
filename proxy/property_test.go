package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/proc"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

type liveTool struct{ name string }

func (l liveTool) Spec() tools.Spec { return tools.Spec{Name: l.name} }

func (l liveTool) Call(_ context.Context, inv tools.Invocation) (tools.Output, error) {
	r := resultOf(l.name, string(inv.Args))
	return tools.Output{Text: r.Text, IsError: r.IsError}, nil
}

func drawScript(t *rapid.T) (turns []llmtest.Turn) {
	call := rapid.Custom(func(t *rapid.T) llm.Call {
		return llm.Call{Name: rapid.SampledFrom(clientTools).Draw(t, "tool").Name, Args: fmt.Sprintf(`{"at":%d}`, rapid.IntRange(1, 2).Draw(t, "at"))}
	})
	for range rapid.IntRange(1, 6).Draw(t, "stretches") {
		reply := llm.Reply{
			Text:  rapid.SampledFrom([]string{"", "Done.", "Now I will run look.", `{"name": "look", "arguments": {}}`}).Draw(t, "text"),
			Calls: rapid.SliceOfN(call, 0, 3).Draw(t, "calls"),
			Usage: llm.Usage{Input: 100, Output: 10},
		}
		turns = append(turns, slices.Repeat([]llmtest.Turn{{Reply: reply}}, rapid.IntRange(1, 5).Draw(t, "times"))...)
	}
	return append(turns, llmtest.Say("That is all."))
}

var safetyRules = []string{
	"", "", approval, `rules: [{tool: look, args: {at: "2"}, action: deny}, {tool: pay, args: {at: "2"}, action: halt}]`,
	"workflow: {start: a, phases: {a: {tools: [look, wait], steps: 3, on_fail: b, next: b}, b: {after: {pay: c}}, c: {approval: true}}}",
}

func decisions(records []fsm.Record) string {
	var lines []string
	for _, rec := range records {
		for _, v := range rec.Verdicts {
			v.Text = strings.Replace(v.Text, "the user denied it. Their reason: ", "", 1)
			lines = append(lines, fmt.Sprintf("step %d: %+v", rec.Step, v))
		}
	}
	return strings.Join(lines, "\n")
}

func TestVerdictsEqualTheLiveDrivers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		script := drawScript(t)
		p := policy(t, fmt.Sprintf("{nudge: {on_finish: %t}, budget: {steps: %d, calls_per_step: %d}, %s}",
			rapid.Bool().Draw(t, "on_finish"), rapid.SampledFrom([]int{25, 4}).Draw(t, "steps"),
			rapid.SampledFrom([]int{0, 0, 2}).Draw(t, "calls_per_step"), rapid.SampledFrom(safetyRules).Draw(t, "safety")))
		checks := rapid.SampledFrom([][]string{nil, nil, {"exit 0"}, {"exit 1"}}).Draw(t, "checks")

		opts := []fsm.Option{fsm.WithPolicy(envelope.WithWaitTools(p)), fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision {
			return fsm.Deny("it needs approval, and nobody gave that within 1ms.")
		})}
		for _, spec := range clientTools {
			opts = append(opts, fsm.WithTools(liveTool{spec.Name}))
		}
		for _, command := range checks {
			opts = append(opts, fsm.WithCheck(command, proc.Check("", command)))
		}
		liveModel := llmtest.Script(script...)
		agent, err := fsm.NewAgent(liveModel, opts...)
		must(t, err)
		live, _ := agent.Run(t.Context(), "Go.")
		live, _ = agent.Resume(t.Context(), live.Journal, fsm.WithPrompt("Go on."))
		records, err := live.Journal.Records(t.Context())
		must(t, err)

		r, model := scripted(t, Options{Policy: p, Checks: checks}, script...)
		c := r.client(rapid.SampledFrom(modes).Draw(t, "mode"))
		c.between = func() {
			if rapid.IntRange(0, 3).Draw(t, "restart") == 3 {
				r.restart()
			}
		}
		c.run("Go.")
		c.run("Go on.")
		runs := r.runs()
		if len(runs) != 1 {
			t.Fatalf("there are %d journals", len(runs))
		}
		want(t, "verdicts", decisions(runs[0]), decisions(records))
		want(t, "requests", len(model.Requests()), len(liveModel.Requests()))
		onlyGrew(t, model)
	})
}
