package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func TestNudgeKeepsTheAnswer(t *testing.T) {
	model := llmtest.Script(llmtest.Call("read", ""), llmtest.Say("It is 42."), llmtest.Say("All done."))
	result, err := newAgent(t, model, nudging, fsm.WithTools(fixed("read", "x"))).Run(t.Context(), "go")
	must(t, err)
	if result.Answer != "It is 42.\n\nAll done.\n\nAll done." || result.Final != "All done." || result.Nudges != 2 {
		t.Errorf("got %+v", result)
	}
	nudge := throughJSON(t, result.Messages)[4]
	if nudge.Role != llm.User || !nudge.Automatic || !strings.Contains(nudge.Text, "grants no permission") {
		t.Errorf("the nudge is %+v", nudge)
	}
}

func TestRulesAndChecksReachTheModel(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "rules.md")
	must(t, os.WriteFile(rules, []byte("\xef\xbb\xbfTests pass.\r\nDocs too.\r\n"), 0o600))
	model := llmtest.Script(llmtest.Say("done"))
	_, err := newAgent(t, model, fsm.WithSystem("Be brief."), fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{RulesFile: rules}}),
		fsm.WithCheck("good", func(context.Context, string) error { return nil }),
		fsm.WithCheck("bad", func(context.Context, string) error { panic("{check} went wrong") }),
	).Run(t.Context(), "go")
	if ended, ok := errors.AsType[*fsm.Error](err); !ok || ended.Reason != states.CheckFailed {
		t.Fatalf("the error is %v", err)
	}
	req := model.Requests()[1]
	if req.System != "Be brief.\n\n# Completion rules\n\nTests pass.\nDocs too." || !strings.Contains(req.Messages[2].Text, "{check} went wrong") {
		t.Errorf("the request is %+v", req)
	}
}

func TestBadSetupsAreRefused(t *testing.T) {
	noop := func(context.Context, string) (string, error) { return "", nil }
	allow := func(*guards.View) guards.Verdict { return guards.Verdict{} }
	for want, opt := range map[string]fsm.Option{
		"the model is nil":        fsm.WithFallbacks(nil),
		"two tools":               fsm.WithTools(fixed("a", ""), fixed("a", "")),
		"providers take names":    fsm.WithTools(fixed("a.b", "")),
		"must be a JSON object":   fsm.WithTools(tools.New("a", "", noop)),
		"has no JSON Schema":      fsm.WithTools(tools.New("a", "", func(context.Context, struct{ C chan int }) (string, error) { return "", nil })),
		"the schema is not valid": fsm.WithTools(funcTool{spec: tools.Spec{Name: "a", Schema: []byte(`{"$ref":"file:///schema.json"}`)}}),
		"empty or taken":          fsm.WithGuards(guards.OnStop("loop", allow)),
		"has no hook":             fsm.WithGuards(t),
		"budget.steps":            fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: -5}}),
		"nudge.rules_file":        fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{RulesFile: "no such file"}}),
		"for one run":             fsm.WithJournal(new(fsm.MemoryJournal)),
	} {
		if _, err := fsm.NewAgent(llmtest.Script(), opt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	open := []llm.Message{{Role: llm.User, Text: "hi"}, {Role: llm.Assistant, Calls: []llm.Call{{Name: "a"}}}}
	if _, err := newAgent(t, llmtest.Script()).Run(t.Context(), "go", fsm.WithHistory(open)); err == nil {
		t.Error("a history with an open call was taken")
	}
}

func TestWhatTheModelIsToldOfABadCall(t *testing.T) {
	type input struct {
		City string `json:"city"`
	}
	weather := tools.New("weather", "", func(_ context.Context, in input) (string, error) {
		if in.City == "long" {
			return strings.Repeat("я", 60_000), nil
		}
		panic("oops")
	})
	calls := []llm.Call{{Name: "wether"}, {Name: "weather", Args: `{"town":"x","b":1}`}, {Name: "weather", Args: `{"city":`},
		{Name: "weather", Args: `{"city":"x"}`}, {Name: "weather", Args: `{"city":"long"}`}}
	result, err := newAgent(t, llmtest.Script(llmtest.Calls(calls...), llmtest.Say("done")), trusting, fsm.WithTools(weather)).Run(t.Context(), "go")
	must(t, err)
	results := resultsOf(result.Messages)
	for i, want := range []string{
		`This call was not run: there is no tool named "wether". The tools are: weather.`,
		`This call was not run: the arguments are invalid (additional properties 'b', 'town' not allowed; missing property 'city'). Correct them and call again. They were: {"town":"x","b":1}`,
		`This call was not run: the arguments are invalid (not valid JSON: unexpected end of JSON input). Correct them and call again. They were: {"city":`,
		`The tool crashed: oops`,
	} {
		if results[i].Text != want || !results[i].IsError {
			t.Errorf("result %d is %+v", i+1, results[i])
		}
	}
	if long := results[4].Text; len([]rune(long)) > 50_000 || !strings.Contains(long, "я\n[... 10036 characters omitted ...]\nя") {
		t.Errorf("the long result has %d characters", len([]rune(long)))
	}
}

// These tests run on synctest's clock, where time passes only while all wait.

func TestReadOnlyCallsRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(context.Context, struct{}) (string, error) { time.Sleep(time.Second); return "ok", nil }
		var calls []llm.Call
		for _, name := range strings.Fields("r r r w w r r r r r r r r r") {
			calls = append(calls, llm.Call{Name: name})
		}
		agent := newAgent(t, llmtest.Script(llmtest.Calls(calls...), llmtest.Say("done")), trusting,
			fsm.WithTools(tools.New("r", "", slow, tools.ReadOnly()), tools.New("w", "", slow)))
		start := time.Now()
		_, err := agent.Run(t.Context(), "go")
		// Three reads, each write alone, eight reads, and the ninth.
		if rounds := time.Since(start); err != nil || rounds != 5*time.Second {
			t.Errorf("it took %v, error %v", rounds, err)
		}
	})
}

func waitForEnd(ctx context.Context, _ struct{}) (string, error) {
	<-ctx.Done()
	return "so far", ctx.Err()
}

func TestTimeoutsAndTheTimeBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := newAgent(t, llmtest.Script(llmtest.Call("hang", "")), fsm.WithTools(tools.New("hang", "", waitForEnd, tools.Approval())),
			fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Time: 3 * time.Minute}}),
			fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { time.Sleep(time.Hour); return fsm.Approve() }))
		result, _ := agent.Run(t.Context(), "go")
		if result.Cause != "budget.time is spent: 4m0s of 3m0s" || !strings.HasPrefix(resultsOf(result.Messages)[0].Text, "The call timed out after 2m0s") {
			t.Errorf("got %+v", result)
		}
	})
}

func TestCancelAnswersOpenCallsAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := llmtest.Script(llmtest.Calls(llm.Call{Name: "hang"}, llm.Call{Name: "next"}), llmtest.Say("done"))
		agent := newAgent(t, model, trusting, fsm.WithTools(tools.New("hang", "", waitForEnd), fixed("next", "ran")))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		result, err := agent.Run(ctx, "go")
		results := resultsOf(result.Messages)
		if !errors.Is(err, context.DeadlineExceeded) || result.Reason != states.Cancelled ||
			!strings.HasSuffix(results[0].Text, "part of its work.\nso far") || !strings.Contains(results[1].Text, "was not run") {
			t.Fatalf("got %+v, %v", result, err)
		}
		if result, err = agent.Resume(t.Context(), result.Journal); err != nil || result.Final != "done" {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestRetryDelaysAndFallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delays []time.Duration
		last, cause := time.Now(), errors.New("reset by peer")
		failing := func(after time.Duration) llm.Model {
			return llm.ModelFunc(func(context.Context, llm.Request) (llm.Reply, error) {
				delays, last = append(delays, time.Since(last)/time.Millisecond), time.Now()
				return llm.Reply{}, &llm.Error{Class: llm.Transient, Message: "down", RetryAfter: after, Err: cause}
			})
		}
		agent := newAgent(t, failing(0), fsm.WithFallbacks(failing(time.Hour), failing(45*time.Second)),
			fsm.WithPolicy(guards.Policy{Retry: guards.RetryPolicy{Max: 7}}))
		_, err := agent.Run(t.Context(), "go")
		want := []time.Duration{0, 500, 1000, 2000, 4000, 8000, 16000, 30000, 0, 0, 45000, 45000, 45000, 45000, 45000, 45000, 45000}
		if !cmp.Equal(delays, want) || !errors.Is(err, cause) {
			t.Errorf("the delays are %d, the error %v", delays, err)
		}
	})
}

type priced struct{ llm.Model }

func (priced) Describe() llm.ModelInfo { return llm.ModelInfo{Name: "m"} }

func TestCostBudget(t *testing.T) {
	turn := llmtest.Call("read", "")
	turn.Reply.Usage = llm.Usage{Input: 1_000_000, CacheRead: 500_000, CacheWrite: 100_000, Output: 100_000}
	budget := guards.Budget{Cost: 3, Prices: map[string]guards.Price{"m": {Input: 2, CacheRead: 0.2, Output: 10}}}
	result, _ := newAgent(t, priced{llmtest.Script(turn)}, fsm.WithPolicy(guards.Policy{Budget: budget})).Run(t.Context(), "go")
	if result.Reason != states.Budget || result.Steps != 2 || math.Abs(result.Usage.Cost-4.2) > 1e-9 {
		t.Errorf("got %+v", result)
	}
}

func TestACostLimitNeedsEveryPrice(t *testing.T) {
	limit := fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Cost: 1}})
	prices := fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Prices: map[string]guards.Price{"m": {Input: 1}}}})
	agent := parentOf(t, newAgent(t, priced{byHistory(llmtest.Say("done"))}, limit))
	_, err := agent.Run(t.Context(), "go")
	wantError(t, err, `sub-agent "helper": budget.cost is set, but budget.prices has no price for the model "m"`)
	_, err = agent.Run(t.Context(), "go", prices)
	must(t, err)
	_, err = agent.Run(t.Context(), "go", prices, limit)
	wantError(t, err, `no price for the model ""`)
}

func TestAnApprovalRuleNeedsItsTool(t *testing.T) {
	ask := func(name string, approval bool) fsm.Option {
		return fsm.WithPolicy(guards.Policy{Tools: map[string]guards.ToolPolicy{name: {Approval: &approval}}})
	}
	deploy := fsm.WithTools(tools.New("deploy", "", func(context.Context, struct{}) (string, error) { return "live", nil }))
	model := byHistory(llmtest.Say("done"))
	const misspelt = `tools.deplyo.approval: there is no tool "deplyo" (the nearest is deploy)`

	agent := parentOf(t, newAgent(t, model, deploy))
	_, err := agent.Run(t.Context(), "go", ask("deplyo", true))
	wantError(t, err, misspelt)
	_, err = parentOf(t, newAgent(t, model, deploy, ask("deplyo", true))).Run(t.Context(), "go")
	wantError(t, err, misspelt)

	// One rule is for the sub-agent's tool, and one for a tool that only its parent has.
	result, err := agent.Run(t.Context(), "go", ask("deploy", true), ask("helper", true), ask("absent", false),
		fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() }))
	must(t, err)
	_, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("more"), ask("deplyo", true))
	wantError(t, err, misspelt)

	agent = newAgent(t, model, ask("deploy", true))
	_, err = agent.Run(t.Context(), "go")
	wantError(t, err, `there is no tool "deploy"`)
	_, err = agent.Run(t.Context(), "go", deploy)
	must(t, err)
}

func TestAnyOtherStopIsAnOrdinaryOne(t *testing.T) {
	if _, err := newAgent(t, llmtest.Script(llmtest.Turn{Reply: llm.Reply{Text: "Hello.", Stop: "stop"}})).Run(t.Context(), "go"); err != nil {
		t.Error(err)
	}
}

func TestCompactionStubsTheRequestAndNotTheJournal(t *testing.T) {
	long := strings.Repeat("x", 1000)
	first := llmtest.Call("read", `{"n":1}`)
	first.Reply.Payload = &llm.Payload{API: "a", Data: []byte(`1`)}
	model := llmtest.Script(first, llmtest.Call("read", `{"n":2}`), llmtest.Fail(llm.ContextFull, "too long"), llmtest.Say("done"))
	result, err := newAgent(t, model, trusting, fsm.WithTools(fixed("read", long))).Run(t.Context(), "go")
	must(t, err)
	before, after := model.Requests()[2].Messages, model.Requests()[3].Messages
	want := []llm.Result{{Text: "[This result of 1000 characters was removed to free context.]"}, {Text: long}}
	if !cmp.Equal(resultsOf(after), want) || !after[1].Payload.Stale {
		t.Errorf("after compaction: %s", toJSON(t, after))
	}
	if resultsOf(before)[0].Text != long || before[1].Payload.Stale || strings.Count(toJSON(t, result.Journal), long) != 2 {
		t.Error("compaction changed an earlier request, or the journal")
	}
}

func TestTypedAnswer(t *testing.T) {
	type tree struct {
		Name     string `json:"name"`
		Children []tree `json:"children,omitempty"`
	}
	model := llmtest.Script(llmtest.Say("An oak."), llmtest.Say(`{"children":[{"name":1}]}`), llmtest.Say("```json\n{\"name\":\"oak\",\"children\":[{\"name\":\"acorn\"}]}\n```"))
	got, result, err := fsm.RunAs[tree](t.Context(), newAgent(t, model), "go")
	if err != nil || !cmp.Equal(got, tree{"oak", []tree{{Name: "acorn"}}}) || result.Nudges != 2 {
		t.Fatalf("got %+v, %+v, %v", got, result, err)
	}
	if req := model.Requests()[2]; !strings.Contains(req.System, `"children"`) || !strings.Contains(req.Messages[4].Text, "children.0.name: got number, want string") {
		t.Errorf("the request is %+v", req)
	}
	if again, _, err := fsm.ResumeAs[tree](t.Context(), newAgent(t, model), result.Journal); err != nil || !cmp.Equal(again, got) {
		t.Errorf("resumed: %+v, %v", again, err)
	}
}

func TestObserverMarksNudgedAndDiscardedText(t *testing.T) {
	broken := llmtest.Turn{Reply: llm.Reply{Text: "Hal"}, Err: &llm.Error{Class: llm.Transient, Message: "cut", RetryAfter: 1}}
	var seen []string
	agent := newAgent(t, llmtest.Script(broken, llmtest.Say("Hello"), llmtest.Say("Done")), fsm.WithTools(fixed("a", "")),
		nudging, fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{Max: 1}}),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind != fsm.ObserveRecord && o.Kind != fsm.ObserveEffect {
				seen = append(seen, fmt.Sprintf("%s %d %s %t", o.Kind, o.Step, o.Text, o.AfterNudge))
			}
		}))
	_, err := agent.Run(t.Context(), "go")
	want := []string{"begin 0  false", "text 1 Hal false", "discard 1  false", "text 1 Hello false", "text 2 Done true", "end 2  false"}
	if diff := cmp.Diff(want, seen); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestWithoutJournal(t *testing.T) {
	helper := newAgent(t, byHistory(llmtest.Call("read", "")), fsm.WithTools(fixed("read", "x")))
	agent := parentOf(t, helper, fsm.WithoutJournal())
	result, err := agent.Run(t.Context(), "go")
	kept, _ := agent.Run(t.Context(), "go", fsm.WithJournal(new(fsm.MemoryJournal)))
	if err != nil || !cmp.Equal(result.Messages, kept.Messages) || len(recordsOf(t, kept.Journal)) == 0 {
		t.Errorf("got %+v, %v", result, err)
	}
	_, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("more"))
	wantError(t, err, "holds no run")
}

func TestConcurrentRunsKeepTheirOwnOptions(t *testing.T) {
	echo := llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Messages) == 3 {
			return llm.Reply{Calls: []llm.Call{{Name: "own"}}}, nil
		}
		return llm.Reply{Text: req.System + req.Messages[0].Text + req.Messages[4].Results[0].Content()}, nil
	})
	tenant := guards.OnResult("tenant", func(v *guards.View, _ *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Notice, Text: v.Meta["tenant"]}
	})
	agent := newAgent(t, echo, trusting, fsm.WithTools(fixed("shared", "")), fsm.WithGuards(tenant), fsm.WithMeta("app", "test"))
	var runs sync.WaitGroup
	for i := range 50 {
		runs.Go(func() {
			id := fmt.Sprint(i)
			history := []llm.Message{{Role: llm.User, Text: id}, {Role: llm.Assistant, Text: "ok"}}
			result, err := agent.Run(t.Context(), "go", fsm.WithSystem(id), fsm.WithTools(fixed("own", id)), fsm.WithMeta("tenant", id), fsm.WithHistory(history))
			if err != nil || result.Final != id+id+id+"\n\n"+id {
				t.Errorf("run %s: %q, %v", id, result.Final, err)
			}
		})
	}
	runs.Wait()
}

func TestAModelForOneRun(t *testing.T) {
	agent := newAgent(t, llmtest.Script(llmtest.Say("own")))
	other, err := agent.Run(t.Context(), "go", fsm.WithModel(llmtest.Script(llmtest.Say("other"))))
	must(t, err)
	own, err := agent.Run(t.Context(), "go")
	must(t, err)
	if other.Final != "other" || own.Final != "own" {
		t.Errorf("got %q, and then %q", other.Final, own.Final)
	}
}

func TestARequestGuardHaltsBeforeTheModelIsAsked(t *testing.T) {
	model := llmtest.Script(llmtest.Say("done"))
	closed := guards.OnRequest("closed", func(v *guards.View) guards.Verdict {
		return guards.Verdict{Action: guards.Halt, Cause: "not now: " + v.Prompt}
	})
	result, _ := newAgent(t, model, fsm.WithGuards(closed)).Run(t.Context(), "go")
	if result.Reason != states.Guard || result.Cause != "not now: go" || len(model.Requests()) != 0 {
		t.Errorf("got %+v after %d requests", result, len(model.Requests()))
	}
}
