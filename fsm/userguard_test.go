package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func TestAGuardsStateOutlivesPromptsAndProcesses(t *testing.T) {
	once := guards.OnCall("once", func(v *guards.View, _ *guards.Call) guards.Verdict {
		if v.State == "paid" {
			return guards.Verdict{Action: guards.Deny}
		}
		return guards.Verdict{State: "paid"}
	})
	var paid []string
	model := byHistory(llmtest.Call("pay", ""), llmtest.Say("done"), llmtest.Call("pay", ""), llmtest.Say("done"))
	agent := newAgent(t, model, trusting, fsm.WithTools(counted("pay", &paid)), fsm.WithGuards(once))
	first, err := agent.Run(t.Context(), "pay")
	must(t, err)
	result, err := agent.Resume(t.Context(), stored(t, first.Journal), fsm.WithPrompt("again"))
	if must(t, err); len(paid) != 1 {
		t.Errorf("paid %d times", len(paid))
	}
	must(t, agent.Verify(t.Context(), result.Journal))

	hoard := guards.OnStop("hoard", func(*guards.View) guards.Verdict { return guards.Verdict{State: strings.Repeat("x", 5000)} })
	_, err = agent.Run(t.Context(), "go", fsm.WithGuards(hoard))
	wantError(t, err, "its state has 5000 bytes")
}

func TestRewrittenArgumentsAreValidatedAndJudged(t *testing.T) {
	for _, c := range []struct{ guard, approver, shown, paid string }{
		{`{"amount":100}`, "", `{"amount":100}`, `{"amount":100}`},
		{`{"amount":[]}`, "", "", ""},
		{`{"amount":666}`, "", "", ""},
		{`{"amount":100}`, `{"amount":5}`, `{"amount":100}`, `{"amount":5}`},
		{`{"amount":100}`, `{"amount":99990}`, `{"amount":100}`, `{"amount":100}`},
		{`{"amount":100}`, `{"amount":[]}`, `{"amount":100}`, ""},
		{`{"amount":100}`, `{"amount":666}`, `{"amount":100}`, ""},
	} {
		var shown, paid string
		pay := funcTool{
			tools.Spec{Name: "pay", Approval: true, Schema: []byte(`{"type":"object","properties":{"amount":{"type":"integer"}}}`)},
			func(_ context.Context, inv tools.Invocation) (tools.Output, error) {
				paid += string(inv.Args) + strings.TrimPrefix(inv.Meta["user"], "7")
				return tools.Output{IsError: inv.Meta["user"] != "7"}, nil
			},
		}
		clamp := guards.OnCall("clamp", func(_ *guards.View, call *guards.Call) guards.Verdict {
			if !strings.Contains(call.Args, "9999") {
				return guards.Verdict{}
			}
			return guards.Verdict{Action: guards.Rewrite, Args: c.guard}
		})
		agent := newAgent(t, byHistory(llmtest.Call("pay", `{"amount":9999}`), llmtest.Say("done")), fsm.WithMeta("user", "7"),
			fsm.WithTools(pay), fsm.WithGuards(clamp), policyOf(t, "{nudge: {enable: false}, rules: [{tool: pay, args: {amount: '666'}, action: deny}]}"),
			fsm.WithApprover(func(_ context.Context, w fsm.Waiting) fsm.Decision {
				shown += w.Args
				return fsm.Approve().WithArgs(c.approver)
			}))
		result, err := agent.Run(t.Context(), "go")
		if err != nil || shown != c.shown || paid != c.paid || resultsOf(result.Messages)[0].IsError != (c.paid == "") {
			t.Errorf("%+v: shown %q, paid %q, %v", c, shown, paid, err)
		}
		must(t, agent.Verify(t.Context(), stored(t, result.Journal)))
	}
}

func TestAJudge(t *testing.T) {
	outage := errors.New("the judge is down")
	var reviews []string
	agent := newAgent(t, byHistory(llmtest.Say("five"), llmtest.Say("four")), fsm.WithJudge("judge", func(_ context.Context, r fsm.Review) (fsm.Judgement, error) {
		reviews = append(reviews, fmt.Sprint(r.Prompt, " ", r.Reply, " ", len(r.History)))
		return fsm.Judgement{Passed: r.Reply == "four", Feedback: "count again", Usage: llm.Usage{Input: 10}}, outage
	}))
	down, _ := agent.Run(t.Context(), "2+2")
	if down.Reason != states.ModelError || down.Nudges != 0 || !strings.Contains(down.Cause, "the judge is down") {
		t.Fatalf("got %+v", down)
	}
	outage = nil
	result, err := agent.Resume(t.Context(), down.Journal)
	if err != nil || result.Usage.Input != 30 || fmt.Sprint(reviews) != "[2+2 five 1 2+2 five 1 2+2 four 3]" || !strings.Contains(result.Messages[2].Text, "count again") {
		t.Errorf("got %+v, %v, after %q", result, err, reviews)
	}
}

func TestACloneGoesItsOwnWay(t *testing.T) {
	result, _ := newAgent(t, byHistory(llmtest.Call("read", "")), fsm.WithTools(fixed("read", "x"))).Run(t.Context(), "go")
	records, m := recordsOf(t, result.Journal), fsm.NewMachine()
	for _, rec := range records {
		clone, before := m.Clone(), toJSON(t, m)
		must(t, clone.Apply(rec))
		if toJSON(t, m) != before {
			t.Fatalf("record %d changed the original", rec.Seq)
		}
		if must(t, m.Apply(rec)); toJSON(t, m) != toJSON(t, clone) {
			t.Fatalf("after record %d the clone differs", rec.Seq)
		}
	}
}
