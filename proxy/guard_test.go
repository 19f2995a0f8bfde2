package proxy

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestALoopIsWarnedAndHaltedUntilANewPrompt(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{}, append(slices.Repeat([]llmtest.Turn{look}, 7), llmtest.Say("Done."))...)
		c := r.client(m)
		c.between = r.restart
		wantIn(t, c.run("Go."), halted, "(loop)", "look")
		want(t, "calls", len(c.ran), 6)
		want(t, "notices", strings.Count(lastSeen(model), "\n\n"+notice), 3)

		c.history = c.history[:len(c.history)-1]
		again, err := c.work()
		must(t, err)
		wantIn(t, again, halted)
		want(t, "requests", len(model.Requests()), 6)

		want(t, "answer", c.run("Try again."), "Done.")
		onlyGrew(t, model)
		want(t, "verdicts", r.verdicts(), "3 notice, 4 notice, 5 notice, 6 notice, 6 halt")
		want(t, "warnings", r.warned(), "")
	})
}

func TestAFailingCheckSendsTheModelBack(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Checks: []string{failsOnce}, Dir: t.TempDir()}, llmtest.Say("Done."), look, llmtest.Say("Fixed."))
		c := r.client(m)
		c.between = r.restart
		want(t, "answer", c.run("Go."), "Fixed.")
		want(t, "joined text", c.history[1].Text, "Done.")
		want(t, "joined calls", len(c.history[1].Calls), 1)
		wantIn(t, lastSeen(model), "assistant: Done.\nuser: ", "two tests fail")
		onlyGrew(t, model)
		want(t, "verdicts", r.verdicts(), "1 nudge")
	})
}

func TestTwoTextsAreJoinedAndSplitAgain(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Checks: []string{failsOnce}, Dir: t.TempDir()}, llmtest.Say("Done."), llmtest.Say("Really."), llmtest.Say("Welcome."))
		c := r.client(m)
		c.between = r.restart
		answer := c.run("Go.")
		want(t, "answer", strings.Join(strings.Fields(answer), " "), "Done. Really.")
		want(t, "answer", c.run("Thanks."), "Welcome.")
		wantIn(t, lastSeen(model), "assistant: Really.\nuser: Thanks.")
		onlyGrew(t, model)
		want(t, "verdicts", r.verdicts(), "1 nudge")
	})
}

func TestACheckThatNeverPassesHalts(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Checks: []string{"false"}}, llmtest.Say("A."), llmtest.Say("B."), llmtest.Say("C."), look)
		c := r.client(m)
		wantIn(t, c.run("Go."), "A.", "B.", "C.", halted, "(check_failed)")
		c.say("Go on.").steps(1)
		want(t, "calls", len(c.ran), 1)
		onlyGrew(t, model)
		want(t, "verdicts", r.verdicts(), "1 nudge, 2 nudge, 3 halt")
	})
}

func TestAHaltCanBeAnError(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		status := map[string]int{"chat": 400, "responses": 400, "messages": 402, "gemini": 400, "ollama": 400}[m.api]
		for _, last := range []llmtest.Turn{look, llmtest.Say("Done.")} {
			r, model := scripted(t, Options{Checks: []string{"false"}}, look, last)
			c := r.haltingWithError().client(m)
			_, err := c.say("Go.").work()
			if err == nil {
				t.Fatal("there was no error")
			}
			wantIn(t, err.Error(), halted)
			asked := len(model.Requests())
			_, err = c.ask()
			failure, _ := errors.AsType[*llm.Error](err)
			if failure == nil || failure.Status != status || len(model.Requests()) != asked {
				t.Errorf("the retry gave %v after %d more requests", err, len(model.Requests())-asked)
			}
		}
	})
}

func TestOnlyWhatCanBeMendedIsNudged(t *testing.T) {
	typed := map[string]openai.Option{
		"chat":      openai.WithExtraBody("response_format", json.RawMessage(`{"type":"json_object"}`)),
		"responses": openai.WithExtraBody("text", json.RawMessage(`{"format":{"type":"json_schema","name":"a","schema":{}}}`)),
		"messages":  openai.WithExtraBody("output_format", json.RawMessage(`{"type":"json_schema","schema":{}}`)),
		"gemini":    openai.WithExtraBody("generationConfig", json.RawMessage(`{"responseMimeType":"application/json"}`)),
		"ollama":    openai.WithExtraBody("format", json.RawMessage(`"json"`)),
	}
	inEachMode(t, func(t *testing.T, m mode) {
		eager := Options{Checks: []string{"false"}, Policy: policy(t, "nudge: {on_finish: true}")}
		r, model := scripted(t, eager, llmtest.Say(`{"a":1}`))
		want(t, "typed answer", r.client(m, typed[m.api]).run("Go."), `{"a":1}`)
		want(t, "its verdicts", r.verdicts(), "1 halt")
		want(t, "summary", r.client(m).run("CRITICAL: Respond with TEXT ONLY. Sum it up."), `{"a":1}`)
		want(t, "summary", r.client(m, openai.WithHeader("x-codex-turn-metadata", `{"request_kind":"compaction"}`)).run("Sum."), `{"a":1}`)
		_, err := r.client(m).model.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "A title?"}}})
		must(t, err)
		want(t, "requests", len(model.Requests()), 4)

		r, model = scripted(t, Options{}, llmtest.Say("Done."))
		r.client(m).run("Go.")
		want(t, "requests by default", len(model.Requests()), 1)
		r, model = scripted(t, Options{Policy: eager.Policy}, llmtest.Say("Done."))
		r.client(m).run("Go.")
		want(t, "requests with on_finish", len(model.Requests()), 3)
	})
}

func TestAnEmptyReplyIsNudged(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{}, llmtest.Turn{}, look, llmtest.Say("Done."))
		want(t, "answer", r.client(m).run("Go."), "Done.")
		onlyGrew(t, model)
	})
}

func TestAFailedNudgeCostsOnlyAnAnswerThatACheckRejected(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		turns := []llmtest.Turn{llmtest.Say("Done."), llmtest.Fail(llm.Transient, "overloaded")}
		r, _ := scripted(t, Options{Policy: policy(t, "nudge: {on_finish: true}")}, turns...)
		want(t, "answer", r.client(m).run("Go."), "Done.")
		wantIn(t, r.warned(), "overloaded")

		r, _ = scripted(t, Options{Checks: []string{"false"}}, turns...)
		if answer, err := r.client(m).say("Go.").work(); err == nil || !strings.Contains(err.Error(), "overloaded") {
			t.Errorf("got %q, %v", answer, err)
		}
	})
}

func TestWatchingChangesNothing(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		o := Options{Watch: true, Checks: []string{"false"}, Policy: policy(t, "tools: {pay: {approval: true}}")}
		r, model := scripted(t, o, append(slices.Repeat([]llmtest.Turn{look}, 7), llmtest.Call("pay", "{}"), llmtest.Say("Done."))...)
		c := r.client(m)
		want(t, "answer", c.run("Go."), "Done.")
		want(t, "the model's view", lastSeen(model), strings.Join(outline(c.history[:len(c.history)-1]), "\n"))
		wantIn(t, r.verdicts(), "3 notice", "6 halt", "8 ask", "9 nudge")
	})
}

func TestWaitingIsNoLoop(t *testing.T) {
	r, _ := scripted(t, Options{}, llmtest.Call("wait", "{}"))
	want(t, "answer", r.client(modes[0]).run("Go."), "still going")
	want(t, "verdicts", r.verdicts(), "")
}

func TestACallThatNeedsApprovalNeverReachesTheClient(t *testing.T) {
	pay, first, second := llm.Call{Name: "pay", Args: "{}"}, llm.Call{Name: "look", Args: `{"at":1}`}, llm.Call{Name: "look", Args: `{"at":2}`}
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Policy: policy(t, "tools: {pay: {approval: true}}")},
			llmtest.Turn{Reply: llm.Reply{Text: "First this.", Calls: []llm.Call{first, pay, second}}},
			llmtest.Turn{Reply: llm.Reply{Text: "Paying.", Calls: []llm.Call{pay}}},
			llmtest.Calls(pay, first), llmtest.Say("Done."))
		c := r.client(m)
		c.between = r.restart
		want(t, "answer", c.run("Go."), "Done.")
		want(t, "calls", strings.Join(c.ran, " "), `look{"at":1} look{"at":2} look{"at":1}`)
		wantIn(t, lastSeen(model), "result: ran look{\"at\":1}\nresult: This call was not run", "Paying.\ncall: pay{}\nresult: This call was not run")
		onlyGrew(t, model)
		want(t, "journals", len(r.runs()), 1)
	})
}

func TestAModelThatInsistsOnADeniedCallIsHalted(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Policy: policy(t, "tools: {pay: {approval: true}}")}, llmtest.Call("pay", "{}"))
		c := r.client(m)
		wantIn(t, c.run("Go."), halted, "(loop)")
		wantIn(t, c.run("Again."), halted)
		want(t, "calls", len(c.ran), 0)
		onlyGrew(t, model)
	})
}

func TestOwnGuardsAreObeyed(t *testing.T) {
	clamp := guards.OnCall("clamp", func(_ *guards.View, c *guards.Call) guards.Verdict {
		switch c.Name {
		case "pay":
			return guards.Verdict{Action: guards.Rewrite, Args: `{"sum":10}`}
		case "fail":
			return guards.Verdict{Action: guards.Halt, Cause: "not that one"}
		}
		return guards.Verdict{}
	})
	redact := guards.OnResult("redact", func(*guards.View, *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: "[hidden]"}
	})
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Guards: []guards.Guard{clamp, redact}}, llmtest.Call("pay", `{"sum":999}`), llmtest.Call("fail", "{}"), llmtest.Say("Done."))
		c := r.client(m)
		wantIn(t, c.run("Go."), halted, "not that one")
		want(t, "answer", c.run("Go on."), "Done.")
		want(t, "calls", strings.Join(c.ran, " "), `pay{"sum":10}`)
		wantIn(t, lastSeen(model), "call: pay{\"sum\":999}\nresult: [hidden]")
		onlyGrew(t, model)
	})
}

func TestBudgets(t *testing.T) {
	costly := look
	costly.Reply.Usage = llm.Usage{Input: 90, Output: 10}
	inEachMode(t, func(t *testing.T, m mode) {
		r, _ := scripted(t, Options{Policy: policy(t, "budget: {tokens: 200}")}, costly)
		c := r.client(m)
		wantIn(t, c.run("Go."), "budget.tokens is spent: 200 of 200")
		wantIn(t, c.run("Go on."), "budget.tokens is spent")
	})
	r, _ := scripted(t, Options{Policy: policy(t, "budget: {cost: 1, prices: {other: {input: 1}}}")}, costly)
	if _, err := r.client(modes[0]).say("Go.").work(); err == nil || !strings.Contains(err.Error(), "no price") {
		t.Errorf("a model without a price gave %v", err)
	}
}

const workflow = `workflow:
  start: plan
  phases:
    plan: {prompt: Find the cause., tools: [look], next: verify}
    verify: {prompt: Ask who it is., tools: [look, wait], after: {wait: refund}, hide_tools: true}
    refund: {prompt: Pay it back., check: "` + failsOnce + `"}`

func TestPhasesHold(t *testing.T) {
	pay := llmtest.Call("pay", "{}")
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Policy: policy(t, workflow), Dir: t.TempDir()},
			pay, look, llmtest.Say("Found."), pay, llmtest.Call("wait", "{}"), pay, llmtest.Say("Paid."), llmtest.Say("Really."))
		c := r.client(m)
		c.between = r.restart
		wantIn(t, c.run("Go."), "Paid.", "Really.")
		want(t, "calls", strings.Join(c.ran, " "), `look{"at":1} wait{} pay{}`)
		want(t, "verdicts", r.verdicts(), "0 enter, 1 deny, 3 enter, 4 deny, 5 enter, 7 nudge")
		wantIn(t, lastSeen(model), "Find the cause.", "Ask who it is.", "Pay it back.", "two tests fail")
		onlyGrew(t, model)
		for i, req := range model.Requests() {
			want(t, "tools are hidden", len(req.Tools) == 2, (i == 3 || i == 4) && m.api != "messages")
		}
	})
}

func TestAnAnswerFromElsewhereEndsNoPhase(t *testing.T) {
	r, _ := scripted(t, Options{Policy: policy(t, workflow)}, llmtest.Call("wait", "{}"), look)
	c := r.client(modes[0]).say("Hello.")
	c.history = append(c.history, llm.Message{Role: llm.Assistant, Text: "Hello."})
	want(t, "calls", strings.Join(c.say("Go.").steps(1).ran, " "), `look{"at":1}`)
}

func TestAPhaseThatNeedsApprovalHalts(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		r, _ := scripted(t, Options{Policy: policy(t, "workflow: {start: a, phases: {a: {next: b}, b: {approval: true}}}")}, llmtest.Say("Planned."))
		wantIn(t, r.client(m).run("Go."), "Planned.", halted, `entering the phase "b" was denied`)
	})
}

func TestRulesHold(t *testing.T) {
	const rules = `rules: [{tool: pay, args: {sum: "1"}, action: allow}, {tool: pay, action: ask},
	  {tool: look, action: deny, text: Leave it.}, {tool: fail, action: halt}]`
	inEachMode(t, func(t *testing.T, m mode) {
		r, model := scripted(t, Options{Policy: policy(t, rules)},
			llmtest.Call("pay", `{"sum":10}`), look, llmtest.Call("pay", `{"sum":1}`), llmtest.Calls(llm.Call{Name: "wait"}, llm.Call{Name: "fail"}))
		c := r.client(m)
		wantIn(t, c.run("Go."), halted, "rules.3")
		want(t, "calls", strings.Join(c.ran, " "), `pay{"sum":1}`)
		wantIn(t, lastSeen(model), "needs approval", "Leave it.")
	})
}

func TestANudgeOnEvidenceCanRequireACall(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		written := llmtest.Say(`<tool_call>{"name": "look", "arguments": {}}</tool_call>`)
		r, model := scripted(t, Options{Policy: policy(t, "nudge: {require_call: true}")}, written, look, llmtest.Say("Done."))
		want(t, "answer", r.client(m).run("Go."), "Done.")
		for i, req := range model.Requests() {
			want(t, "a call is required", req.Settings.ToolChoice == llm.CallRequired, i == 1 && m.api != "messages" && m.api != "ollama")
		}
	})
}

func TestALoopThatAPlainNudgeStirsUpIsNoHalt(t *testing.T) {
	r, _ := scripted(t, Options{Policy: policy(t, "nudge: {on_finish: true}")}, llmtest.Say("Done."), look)
	wantIn(t, r.haltingWithError().client(modes[0]).run("Go."), "that answer stands")
}
