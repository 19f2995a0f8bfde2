package llmtest_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// bakery is an agent in all the respects that a change might touch.
type bakery struct {
	system, description, shelf, prompt string
	nudged                             bool
	more                               []tools.Tool
}

var recordedBakery = bakery{system: "Be brief.", description: "Look at the shelf.", shelf: "4 kg at 06:00", prompt: "Any rye?"}

func (b bakery) agent(t *testing.T, model llm.Model) *fsm.Agent {
	t.Helper()
	stock := tools.New("stock", b.description, func(context.Context, struct{}) (string, error) {
		return b.shelf, nil
	})
	policy := guards.Policy{Nudge: guards.NudgePolicy{OnFinish: &b.nudged}}
	agent, err := fsm.NewAgent(model, fsm.WithSystem(b.system), fsm.WithTools(append(b.more, stock)...), fsm.WithPolicy(policy))
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// record runs an agent once, and returns its journal as a later process finds it.
func record(t *testing.T, agent *fsm.Agent, prompt string) fsm.Journal {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.jsonl")
	j, err := journal.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = agent.Run(t.Context(), prompt, fsm.WithJournal(j))
	if err = errors.Join(err, j.Close()); err != nil {
		t.Fatal(err)
	}
	j, err = journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func playback(t *testing.T, j fsm.Journal, masks ...*regexp.Regexp) *llmtest.Model {
	t.Helper()
	model, err := llmtest.Playback(j, masks...)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestPlaybackFailsOnEachChangeThatTheModelWouldSee(t *testing.T) {
	overloaded := llmtest.Turn{Err: &llm.Error{Class: llm.Transient, Message: "overloaded", RetryAfter: 1}}
	live := llmtest.Script(overloaded, llmtest.Say(""), llmtest.Call("stock", "{}"), llmtest.Say("4 kg."))
	model := playback(t, record(t, recordedBakery.agent(t, live), recordedBakery.prompt), regexp.MustCompile(`\d\d:\d\d`))
	plan := tools.New("plan", "", func(context.Context, struct{}) (string, error) { return "", nil })
	for want, change := range map[string]func(*bakery){
		"": func(b *bakery) { b.shelf = "4 kg at 17:45" },
		`step 1 differs in the system prompt: recorded "Be brief.", now "Be kind."`:                      func(b *bakery) { b.system = "Be kind." },
		`step 1 differs in the description of stock: recorded "Look at the shelf.", now "Look."`:         func(b *bakery) { b.description = "Look." },
		`step 1 differs in the list of tools: recorded "stock", now "plan, stock"`:                       func(b *bakery) { b.more = []tools.Tool{plan} },
		`step 1 differs in a prompt: recorded "Any rye?", now "Any oats?"`:                               func(b *bakery) { b.prompt = "Any oats?" },
		`step 3 differs in the result of stock({}): recorded "4 kg at [masked]", now "5 kg at [masked]"`: func(b *bakery) { b.shelf = "5 kg at 06:00" },
		`the recording ends with step 3, but the agent asks again with a nudge`:                          func(b *bakery) { b.nudged = true },
	} {
		b := recordedBakery
		change(&b)
		result, err := b.agent(t, model).Run(t.Context(), b.prompt)
		if want == "" && (err != nil || result.Answer != "4 kg.") || want != "" && (result.State != states.Errs || !strings.Contains(result.Cause, want)) {
			t.Errorf("got %s, %v\nwant %s", result.State, err, want)
		}
	}
}

func TestAPlaybackThatEndsBeforeItsRecordingFails(t *testing.T) {
	nudged := recordedBakery
	nudged.nudged = true
	live := llmtest.Script(llmtest.Call("stock", "{}"), llmtest.Say("4 kg."))
	model := playback(t, record(t, nudged.agent(t, live), "Any rye?"))
	if _, err := nudged.agent(t, model).Run(t.Context(), "Any rye?"); err != nil {
		t.Error(err)
	}
	result, _ := recordedBakery.agent(t, model).Run(t.Context(), "Any rye?")
	if result.State != states.Errs || !strings.Contains(result.Cause, "ends with step 2, but the recording goes on") {
		t.Errorf("got %s: %s", result.State, result.Cause)
	}
}

func TestPlaybackServesSubAgents(t *testing.T) {
	manager := func(model llm.Model, shelf string) *fsm.Agent {
		helper, top := recordedBakery, recordedBakery
		helper.system, helper.shelf = "Count.", shelf
		top.more = []tools.Tool{helper.agent(t, model).AsTool("helper", "Counts.")}
		return top.agent(t, model)
	}
	live := llmtest.Script(llmtest.Call("helper", `{"task":"Count rye."}`), llmtest.Call("stock", "{}"), llmtest.Say("4"), llmtest.Say("4 kg."))
	model := playback(t, record(t, manager(live, "4 kg"), "Any rye?"))
	if result, err := manager(model, "4 kg").Run(t.Context(), "Any rye?"); err != nil || result.Answer != "4 kg." || len(model.Requests()) != 4 {
		t.Errorf("got %q, %v after %d requests", result.Answer, err, len(model.Requests()))
	}
	if result, _ := manager(model, "5 kg").Run(t.Context(), "Any rye?"); !strings.Contains(result.Cause, "step 2 of the sub-agent 1.1 differs in the result of stock") {
		t.Errorf("got %s: %s", result.State, result.Cause)
	}
}

func TestPlaybackGivesEqualTasksTheirOwnAnswers(t *testing.T) {
	manager := func(model llm.Model) *fsm.Agent {
		top := recordedBakery
		top.more = []tools.Tool{recordedBakery.agent(t, model).AsTool("helper", "Counts.")}
		return top.agent(t, model)
	}
	count := llmtest.Call("helper", `{"task":"Count rye."}`)
	live := llmtest.Script(count, llmtest.Say("4"), count, llmtest.Say("5"), llmtest.Say("4 or 5 kg."))
	model := playback(t, record(t, manager(live), "Any rye?"))
	for range 2 {
		if result, err := manager(model).Run(t.Context(), "Any rye?"); err != nil || result.Answer != "4 or 5 kg." {
			t.Errorf("got %q, %v", result.Answer, err)
		}
	}
}

func TestPlaybackServesSummaries(t *testing.T) {
	for _, words := range []int{3, 2000} { // a long summary is cut
		summaries := 0
		live := llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
			if len(req.Tools) == 0 {
				summaries++
				return llm.Reply{Text: strings.Repeat("rye ", words)}, nil
			}
			if len(req.Messages) > 6 && summaries == 0 {
				return llm.Reply{}, &llm.Error{Class: llm.ContextFull, Message: "too long"}
			}
			return llm.Reply{Text: fmt.Sprint("Noted ", len(req.Messages))}, nil
		})
		chat := func(model llm.Model, j fsm.Journal) {
			agent := recordedBakery.agent(t, model)
			_, err := agent.Run(t.Context(), "Hello.", fsm.WithJournal(j))
			for i := 0; i < 4 && err == nil; i++ {
				_, err = agent.Resume(t.Context(), j, fsm.WithPrompt(strings.Repeat(fmt.Sprint(i, " kg of rye. "), 60)))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		recording := new(fsm.MemoryJournal)
		chat(live, recording)
		if summaries == 0 {
			t.Fatal("the recorded run needed no summary")
		}
		chat(playback(t, recording), new(fsm.MemoryJournal))
	}
}

func TestPlaybackNeedsAReply(t *testing.T) {
	if _, err := llmtest.Playback(new(fsm.MemoryJournal)); err == nil {
		t.Error("an empty journal was taken")
	}
}
