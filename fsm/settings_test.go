package fsm_test

import (
	"math"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// adjusting sets the settings of the second request.
func adjusting(s *llm.Settings) guards.Guard {
	return guards.OnRequest("adjust", func(v *guards.View) guards.Verdict {
		if v.Totals.Steps == 1 {
			return guards.Verdict{Action: guards.Adjust, Settings: s}
		}
		return guards.Verdict{}
	})
}

func TestSettingsForARunAndForAStep(t *testing.T) {
	model := llmtest.Script(llmtest.Call("look", ""), llmtest.Call("deploy", ""), llmtest.Say("Done."), llmtest.Say("Again."))
	guard := adjusting(&llm.Settings{Temperature: new(1.0)})
	agent := newAgent(t, model, trusting, fsm.WithGuards(guard), fsm.WithSettings(llm.Settings{Effort: "low", MaxTokens: 9}),
		fsm.WithTools(fixed("look", "seen"), fixed("deploy", "ok", tools.Approval())))
	result, err := agent.Run(t.Context(), "Go.", fsm.WithSettings(llm.Settings{Temperature: new(0.0), Effort: "high", Tool: "look"}))
	must(t, err)
	j := throughJSON(t, result.Journal.(*fsm.MemoryJournal))
	_, err = agent.Resume(t.Context(), j, fsm.WithDecision("2.1", fsm.Approve()))
	must(t, err)
	_, err = agent.Resume(t.Context(), j, fsm.WithPrompt("More."), fsm.WithSettings(llm.Settings{MaxTokens: 5}))
	must(t, err)
	for i, want := range []string{
		`{"temperature":0,"effort":"high","max_tokens":9,"tool":"look"}`,
		`{"temperature":1,"effort":"high","max_tokens":9}`,
		`{"temperature":0,"effort":"high","max_tokens":9}`,
		`{"temperature":0,"effort":"high","max_tokens":5,"tool":"look"}`,
	} {
		if got := toJSON(t, model.Requests()[i].Settings); got != want {
			t.Errorf("request %d has %s, want %s", i+1, got, want)
		}
	}
	must(t, fsm.Verify(recordsOf(t, j), guards.Policy{}, guard))
	err = fsm.Verify(recordsOf(t, j), guards.Policy{}, adjusting(&llm.Settings{Temperature: new(0.5)}))
	if err == nil || !strings.Contains(err.Error(), `{"temperature":0.5}`) {
		t.Errorf("verifying other settings: %v", err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, s := range []llm.Settings{{Temperature: new(math.NaN())}, {MaxTokens: -1}, {ToolChoice: "any"}, {Tool: "other"}} {
		agent := newAgent(t, llmtest.Script(llmtest.Call("look", "")), fsm.WithTools(fixed("look", "seen")))
		if result, err := agent.Run(t.Context(), "Go.", fsm.WithSettings(s)); err == nil || result.Steps > 0 {
			t.Errorf("the option took %+v", s)
		}
		if result, _ := agent.Run(t.Context(), "Go.", fsm.WithGuards(adjusting(&s))); result.Reason != states.Guard {
			t.Errorf("a guard set %+v, and the run ended for %q", s, result.Reason)
		}
	}
}

func TestARunGoesOnAfterAToolWasRetired(t *testing.T) {
	policy := guards.Policy{
		Tools: map[string]guards.ToolPolicy{"fax": {Approval: new(true)}},
		Rules: []guards.Rule{{Tool: "fax", Args: map[string]string{"to": "^9"}, Action: guards.RuleDeny}},
	}
	look := fsm.WithTools(fixed("look", "seen"))
	paused, err := newAgent(t, llmtest.Script(llmtest.Call("fax", "")), look, trusting, fsm.WithPolicy(policy), fsm.WithTools(fixed("fax", "sent"))).Run(t.Context(), "Go.")
	must(t, err)
	model := llmtest.Script(llmtest.Say("I cannot."), llmtest.Say("Still not."))
	if _, err := newAgent(t, model, look, fsm.WithRetiredTools("other")).Resume(t.Context(), paused.Journal); err == nil || !strings.Contains(err.Error(), `"fax"`) {
		t.Errorf("without the option: %v", err)
	}
	newer := newAgent(t, model, look, fsm.WithRetiredTools("fax"))
	for _, prompt := range []string{"", "Now?"} {
		result, err := newer.Resume(t.Context(), paused.Journal, fsm.WithPrompt(prompt))
		must(t, err)
		if r := resultsOf(result.Messages)[0]; result.State != states.Done || !r.IsError || len(model.Requests()[0].Tools) != 1 {
			t.Errorf("the run is in %s, with the result %+v", result.State, r)
		}
	}
	must(t, fsm.Verify(recordsOf(t, paused.Journal), guards.Policy{}))
}
