package fsm_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// These tests are about the places where two features meet.

const planThenEdit = "workflow: {start: plan, phases: {plan: {next: edit}, edit: {prompt: Edit.}}}"

const approvedEdit = "workflow: {start: plan, phases: {plan: {next: edit}, edit: {approval: true}}}"

func TestACancelWhileAPhaseWaitsKeepsTheAnswerThatLedThere(t *testing.T) {
	model := llmtest.Script(llmtest.Say("the plan"), llmtest.Say("edited"))
	agent := newAgent(t, model, policyOf(t, approvedEdit))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped, _ := agent.Run(ctx, "go", fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision {
		cancel()
		return fsm.Decision{}
	}))
	if stopped.Reason != states.Cancelled {
		t.Fatalf("got %+v", stopped)
	}
	result, err := agent.Resume(t.Context(), stopped.Journal, fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() }))
	if history := toJSON(t, model.Requests()[1].Messages); err != nil || result.Phase != "edit" || !strings.Contains(history, "the plan") {
		t.Errorf("%v: the phase %q begins with %s", err, result.Phase, history)
	}
}

func TestARestartKeepsWhatEarlierPhasesFound(t *testing.T) {
	model := llmtest.Script(llmtest.Say("the plan"), llmtest.Say("a bad try"), llmtest.Say("right"))
	result, err := newAgent(t, model, wantsWord("right"), fsm.WithPolicy(restartAtOnce), policyOf(t, planThenEdit)).Run(t.Context(), "Go.")
	history := toJSON(t, result.Messages)
	if err != nil || !strings.Contains(history, "the plan") || strings.Contains(history, "a bad try") || strings.Count(history, "Edit.") != 1 {
		t.Errorf("%v: %s", err, history)
	}
}

func TestARestartQuotesOnlyACheckThatTheModelMayRead(t *testing.T) {
	withhold := guards.OnResult("withhold", func(_ *guards.View, c *guards.Call) guards.Verdict {
		if c.Check {
			return guards.Verdict{Action: guards.Halt}
		}
		return guards.Verdict{}
	})
	check := fsm.WithCheck("tests", func(context.Context, string) error { return errors.New("hunter2") })
	judge := fsm.WithJudge("judge", func(context.Context, fsm.Review) (fsm.Judgement, error) {
		return fsm.Judgement{}, errors.New("hunter2")
	})
	for name, opts := range map[string][]fsm.Option{"withheld": {check, fsm.WithGuards(withhold)}, "outage": {judge}} {
		opts = append(opts, fsm.WithPolicy(restartAtOnce), fsm.WithTools(fixed("read", "x", tools.ReadOnly())))
		stopped, _ := newAgent(t, byHistory(llmtest.Say("done")), opts...).Run(t.Context(), "go")
		result, _ := newAgent(t, byHistory(llmtest.Call("read", "")), opts...).Resume(t.Context(), stopped.Journal)
		if history := toJSON(t, result.Messages); result.Reason != states.Loop || strings.Contains(history, "hunter2") {
			t.Errorf("%s: the run ended for %q, after %s", name, result.Reason, history)
		}
	}
}

func TestARestartQuotesNoCheckThatHasPassedSince(t *testing.T) {
	model := llmtest.Script(llmtest.Say("wrong"), llmtest.Say("right"), llmtest.Call("read", ""))
	policy := policyOf(t, "{restart: {enable: true}, workflow: {start: a, phases: {a: {check: the check, next: b}, b: {}}}}")
	result, _ := newAgent(t, model, policy, wantsWord("right"), fsm.WithTools(fixed("read", "x", tools.ReadOnly()))).Run(t.Context(), "go")
	if history := toJSON(t, result.Messages); result.Reason != states.Loop || strings.Count(history, "b.txt is wrong") != 1 {
		t.Errorf("the run ended for %q, after %s", result.Reason, history)
	}
}

func TestANewerAgentsApprovalOfAPhaseHoldsForAnOlderRun(t *testing.T) {
	model := byHistory(llmtest.Call("send", ""), llmtest.Say("done"))
	send := fsm.WithTools(fixed("send", "sent", tools.Approval()))
	paused, err := newAgent(t, model, send, policyOf(t, planThenEdit)).Run(t.Context(), "go")
	must(t, err)
	result, err := newAgent(t, model, send, policyOf(t, approvedEdit)).Resume(t.Context(), paused.Journal, fsm.WithDecision("1.1", fsm.Approve()))
	if err != nil || len(result.Waiting) != 1 || result.Waiting[0].Phase != "edit" || result.Config.Policy.Workflow.Phases["edit"].Prompt != "Edit." {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestANewerAgentsNarrowerPhaseHoldsForAnOlderRun(t *testing.T) {
	for _, c := range []struct {
		old, newer string
		runs       int
	}{
		{"[]", "[look]", 0}, {"[look, send]", "[look]", 0}, {"['*']", "[look]", 0},
		{"[look, send]", "[]", 1}, {"[send]", "[look, send]", 1},
	} {
		var sent []string
		agent := func(allowed string) *fsm.Agent {
			policy := "{tools: {send: {approval: true}}, workflow: {start: a, phases: {a: {tools: " + allowed + "}}}}"
			return newAgent(t, byHistory(llmtest.Call("send", ""), llmtest.Say("done")), fsm.WithTools(counted("send", &sent), fixed("look", "")), policyOf(t, policy))
		}
		paused, err := agent(c.old).Run(t.Context(), "go")
		must(t, err)
		_, err = agent(c.newer).Resume(t.Context(), paused.Journal, fsm.WithDecision("1.1", fsm.Approve()))
		if err != nil || len(sent) != c.runs {
			t.Errorf("%s, then %s: the call ran %d times, %v", c.old, c.newer, len(sent), err)
		}
	}
}

func TestAResumeWarnsOfTheRulesThatItDrops(t *testing.T) {
	agent := newAgent(t, byHistory(llmtest.Say("done")), trusting, fsm.WithTools(fixed("pay", ""), fixed("send", "")))
	first, err := agent.Run(t.Context(), "go", policyOf(t, "rules: [{tool: pay, action: deny}]"))
	must(t, err)
	for yaml, want := range map[string]int{
		"budget: {steps: 5}":                                            0,
		"rules: [{tool: send, action: ask}]":                            1,
		"rules: [{tool: send, action: ask}, {tool: pay, action: deny}]": 0,
	} {
		result, err := agent.Resume(t.Context(), stored(t, first.Journal), fsm.WithPrompt("more"), policyOf(t, yaml))
		if err != nil || len(result.Warnings) != want {
			t.Errorf("%s: %v, %v", yaml, result.Warnings, err)
		}
	}
}

// payments is a tool that needs approval, and keeps the arguments that it ran with.
func payments(paid *[]string) fsm.Option {
	pay := counted("pay", paid).(funcTool)
	pay.spec = tools.Spec{Name: "pay", Approval: true, Schema: []byte(`{"type":"object","properties":{"amount":{"type":"integer"}}}`)}
	return fsm.WithTools(pay)
}

func approvesWith(args string) fsm.Option {
	return fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve().WithArgs(args) })
}

func TestAnApproversArgumentsAreValidatedAlsoAfterAMend(t *testing.T) {
	var paid []string
	model := byHistory(llmtest.Call("pay", `{"amount":"9"}`), llmtest.Say("done"))
	_, err := newAgent(t, model, trusting, payments(&paid), approvesWith(`{"amount":"5"}`)).Run(t.Context(), "go")
	if err != nil || toJSON(t, paid) != toJSON(t, []string{`{"amount":5}`}) {
		t.Errorf("paid %q, %v", paid, err)
	}
}

func TestAHaltOnAnApproversArgumentsEndsTheAsking(t *testing.T) {
	var paid []string
	model := byHistory(llmtest.Calls(llm.Call{Name: "pay", Args: `{"amount":1}`}, llm.Call{Name: "pay", Args: `{"amount":2}`}))
	rule := policyOf(t, "rules: [{tool: pay, args: {amount: '666'}, action: halt}]")
	result, err := newAgent(t, model, rule, payments(&paid), approvesWith(`{"amount":666}`)).Run(t.Context(), "go")
	if mustEnd(t, result, err); result.Reason != states.Guard || len(paid) > 0 {
		t.Errorf("paid %q, %+v", paid, result)
	}
}

func TestADecisionSettlesOneQuestion(t *testing.T) {
	var paid []string
	model := byHistory(llmtest.Call("pay", `{"amount":1}`), llmtest.Say("done"))
	agent := newAgent(t, model, trusting, payments(&paid), policyOf(t, "rules: [{tool: pay, args: {amount: '666'}, action: ask}]"))
	paused, err := agent.Run(t.Context(), "go")
	must(t, err)
	result, err := agent.Resume(t.Context(), paused.Journal, fsm.WithDecision("1.1", fsm.Approve().WithArgs(`{"amount":666}`)))
	if err != nil || len(paid) > 0 || len(result.Waiting) != 1 {
		t.Errorf("paid %q, with %+v waiting, %v", paid, result.Waiting, err)
	}
}

func TestARestartKnowsACallByTheArgumentsThatItRanWith(t *testing.T) {
	var paid []string
	model := llmtest.Script(llmtest.Call("pay", `{"amount":"5"}`), llmtest.Say("wrong"), llmtest.Call("pay", `{"amount":5}`), llmtest.Say("right"))
	unasked := policyOf(t, "tools: {pay: {approval: false}}")
	result, err := newAgent(t, model, payments(&paid), unasked, wantsWord("right"), fsm.WithPolicy(restartAtOnce)).Run(t.Context(), "go")
	if err != nil || len(paid) != 1 || len(result.Waiting) != 1 {
		t.Errorf("paid %q, %v", paid, err)
	}
}

func TestARestartDoesNotSendASubAgentOutTwiceUnasked(t *testing.T) {
	var paid []string
	payer := newAgent(t, byHistory(llmtest.Call("pay", ""), llmtest.Say("paid")), fsm.WithTools(counted("pay", &paid)))
	model := byHistory(llmtest.Call("payer", `{"task":"Pay."}`), llmtest.Say("wrong"))
	result, err := newAgent(t, model, fsm.WithTools(payer.AsTool("payer", "")), wantsWord("right"), fsm.WithPolicy(restartAtOnce)).Run(t.Context(), "go")
	if err != nil || len(paid) != 1 || len(result.Waiting) != 1 {
		t.Errorf("paid %q, %v", paid, err)
	}
}

func TestAnAnswerOutlastsEvidenceAndACommand(t *testing.T) {
	shell := tools.New("shell", "", func(context.Context, struct {
		Command string `json:"command"`
	}) (string, error) {
		return "ok", nil
	})
	model := byHistory(llmtest.Say("It is line 7. Let me check."), llmtest.Call("shell", `{"command":"make test"}`), llmtest.Say("Nothing to add."))
	result, err := newAgent(t, model, fsm.WithTools(shell)).Run(t.Context(), "go")
	if err != nil || !strings.Contains(result.Answer, "line 7") {
		t.Errorf("got %q, %v", result.Answer, err)
	}
}

func TestAnUnknownToolRevealsNoHiddenOnes(t *testing.T) {
	hiding := policyOf(t, "workflow: {start: a, phases: {a: {tools: [read], hide_tools: true}}}")
	model := byHistory(llmtest.Call("open", ""), llmtest.Say("done"))
	result, _ := newAgent(t, model, fsm.WithTools(fixed("read", "x"), fixed("push", "ok")), hiding).Run(t.Context(), "go")
	if denial := resultsOf(result.Messages)[0].Text; !strings.HasSuffix(denial, "The tools are: read.") {
		t.Errorf("got %q", denial)
	}
}

func TestASubAgentHandsOverNoHalfOfASecret(t *testing.T) {
	const line = "key=SECRET0123456789ABCDEF\n"
	redact := guards.OnResult("redact", func(_ *guards.View, c *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: strings.ReplaceAll(c.Result.Text, line[:len(line)-1], "[gone]")}
	})
	for pad := range len(line) {
		file := strings.Repeat("-", pad) + strings.Repeat(line, 100)
		scout := newAgent(t, byHistory(llmtest.Call("read", "")), fsm.WithTools(fixed("read", file)), steps(1))
		result, err := bossOf(t, scout.AsTool("helper", ""), fsm.WithGuards(redact)).Run(t.Context(), "go")
		must(t, err)
		if got := resultsOf(result.Messages)[0].Text; strings.Contains(got, "SECRET") || strings.Contains(got, "ABCDEF") || !strings.Contains(got, "[gone]") {
			t.Fatalf("the parent reads %q", got)
		}
	}
}
