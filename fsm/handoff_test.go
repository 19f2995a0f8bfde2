package fsm_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// decorated wraps a tool as logging or metrics would, and marks its results.
type decorated struct {
	tools.Tool
	mark string
}

func (d decorated) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	out, err := d.Tool.Call(ctx, inv)
	return tools.Output{Text: d.mark + out.Text, IsError: out.IsError}, err
}

func bossOf(t tb, helper tools.Tool, opts ...fsm.Option) *fsm.Agent {
	model := byHistory(llmtest.Call("helper", `{"task":"help"}`), llmtest.Say("done"))
	return newAgent(t, model, append(opts, trusting, fsm.WithTools(helper))...)
}

func TestAWrappedSubAgentIsAsAnUnwrappedOne(t *testing.T) {
	checkTimes(t, 1, func(t *rapid.T) {
		w := crashWorld(t)
		room := rapid.IntRange(2, 20).Draw(t, "records before the crash")
		play := func(wrap func(tools.Tool) tools.Tool) (lines []string) {
			p := &play{world: w}
			boss := bossOf(t, wrap(p.agent(t).AsTool("helper", "")))
			j := new(fsm.MemoryJournal)
			result, err := boss.Run(context.Background(), "go", fsm.WithJournal(dying{j, new(room)}), fsm.WithRunID("top"))
			if errors.Is(err, fsm.ErrJournal) {
				result, err = boss.Resume(context.Background(), j)
			}
			mustEnd(t, result, err)
			child, err := j.Child(context.Background(), 1, 1)
			must(t, err)
			return append(timeless(t, slices.Concat(recordsOf(t, j), recordsOf(t, child))), toJSON(t, len(p.ran)))
		}
		plain := play(func(tool tools.Tool) tools.Tool { return tool })
		if wrapped := play(func(tool tools.Tool) tools.Tool { return decorated{Tool: tool} }); !slices.Equal(plain, wrapped) {
			t.Fatal(cmp.Diff(plain, wrapped))
		}
	})
}

func payer(t tb, paid *[]string) tools.Tool {
	return newAgent(t, byHistory(llmtest.Call("pay", ""), llmtest.Say("paid")), fsm.WithTools(counted("pay", paid))).AsTool("helper", "")
}

func TestAWrappedSubAgentKeepsItsParentsRulesAndItsWrapper(t *testing.T) {
	var paid []string
	boss := bossOf(t, decorated{payer(t, &paid), "> "}, fsm.WithPolicy(guards.Policy{Tools: map[string]guards.ToolPolicy{"pay": {Approval: new(true)}}}))
	paused, err := boss.Run(t.Context(), "go")
	if err != nil || len(paused.Waiting) != 1 || len(paid) > 0 {
		t.Fatalf("got %+v, %v", paused, err)
	}
	result, err := boss.Resume(t.Context(), stored(t, paused.Journal), fsm.WithDecision("1.1/1.1", fsm.Approve()))
	if err != nil || len(paid) != 1 || resultsOf(result.Messages)[0].Text != "> paid" {
		t.Errorf("paid %d times, %+v, %v", len(paid), result, err)
	}
}

func TestASubAgentWhoseJournalIsGoneDoesNotRunAgain(t *testing.T) {
	var paid []string
	boss := bossOf(t, payer(t, &paid))
	whole, err := boss.Run(t.Context(), "go")
	must(t, err)
	j := new(fsm.MemoryJournal)
	for _, rec := range recordsOf(t, whole.Journal)[:4] { // up to the call's start
		must(t, j.Append(t.Context(), rec))
	}
	result, err := boss.Resume(t.Context(), j)
	if err != nil || len(paid) != 1 || !strings.Contains(resultsOf(result.Messages)[0].Text, "outcome of this call is unknown") {
		t.Errorf("paid %d times, %+v, %v", len(paid), result, err)
	}
}

func TestACancelledSubAgentGoesOnUnlessTheUserMovesOn(t *testing.T) {
	for prompt, want := range map[string]string{"": "paid", "never mind": "The sub-agent stopped before it finished (cancelled"} {
		ctx, cancel := context.WithCancel(t.Context())
		script := byHistory(costing(10, llmtest.Call("pay", "")), llmtest.Say("paid"))
		var paid, later []string
		child := newAgent(t, llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
			if len(paid) > 0 {
				cancel()
			}
			reply, _ := script.Complete(ctx, req)
			return reply, ctx.Err()
		}), fsm.WithTools(counted("pay", &paid)))
		model := byHistory(llmtest.Calls(llm.Call{Name: "helper", Args: `{"task":"help"}`}, llm.Call{Name: "later"}), llmtest.Say("done"))
		boss := newAgent(t, model, trusting, fsm.WithTools(child.AsTool("helper", ""), counted("later", &later)))
		stopped, err := boss.Run(ctx, "go")
		if stopped.Reason != states.Cancelled || !errors.Is(err, context.Canceled) {
			t.Fatalf("got %+v, %v", stopped, err)
		}
		result, err := boss.Resume(t.Context(), stored(t, stopped.Journal), fsm.WithPrompt(prompt))
		must(t, err)
		if got := resultsOf(result.Messages)[0].Text; !strings.HasPrefix(got, want) || len(paid) != 1 || result.Usage.Input != 10 || (len(later) == 1) != (prompt == "") {
			t.Errorf("after the prompt %q: %q, paid %d times, %+v", prompt, got, len(paid), result)
		}
		must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}))
	}
}

// The run is cancelled at each of its records, and taken up again with and without new
// text. One crash comes at each record of all that.
func TestACancelledSubAgentSurvivesACrashAnywhere(t *testing.T) {
	crashes, suspensions := 0, 0
	play := func(cancelAt, room int, prompt string) (crashed bool) {
		var paid, later []string
		model := byHistory(llmtest.Calls(llm.Call{Name: "helper", Args: `{"task":"help"}`}, llm.Call{Name: "later"}), llmtest.Say("done"), llmtest.Say("done"))
		boss := newAgent(t, model, trusting, fsm.WithTools(payer(t, &paid), counted("later", &later)))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		seen := 0
		cancelling := fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			if o.Kind == fsm.ObserveRecord {
				seen++
			}
			if seen == cancelAt {
				cancel()
			}
		})
		j := new(fsm.MemoryJournal)
		mortal := dying{j, &room}
		_, err := boss.Run(ctx, "go", fsm.WithJournal(mortal), cancelling)
		if !errors.Is(err, fsm.ErrJournal) {
			_, err = boss.Resume(t.Context(), mortal, fsm.WithPrompt(prompt))
		}
		if !errors.Is(err, fsm.ErrJournal) {
			must(t, err)
			return false
		}
		result, err := boss.Resume(t.Context(), stored(t, j), fsm.WithPrompt(prompt))
		if err != nil || result.State != states.Done || len(paid) > 1 || len(later) > 1 {
			t.Fatalf("cancelled at record %d, with the prompt %q: paid %d times, %+v, %v", cancelAt, prompt, len(paid), result, err)
		}
		records := recordsOf(t, result.Journal)
		must(t, fsm.Verify(records, guards.Policy{}))
		if has(records, fsm.EventCancel, 1, 1) {
			suspensions++
		}
		return true
	}
	for cancelAt := 3; cancelAt <= 14; cancelAt++ {
		for _, prompt := range []string{"", "never mind"} {
			for room := 2; play(cancelAt, room, prompt); room++ {
				crashes++
			}
		}
	}
	if suspensions == 0 {
		t.Error("no cancellation left a sub-agent's call open")
	}
	t.Logf("%d crashes, %d of them in runs with a suspended sub-agent", crashes, suspensions)
}

func TestRulesAndMarkedGuardsReachSubAgents(t *testing.T) {
	deny := guards.OnCall("no pay", func(_ *guards.View, c *guards.Call) guards.Verdict {
		if c.Name == "pay" {
			return guards.Verdict{Action: guards.Deny}
		}
		return guards.Verdict{}
	})
	rules := func(action guards.RuleAction) fsm.Option {
		return fsm.WithPolicy(guards.Policy{Rules: []guards.Rule{{Tool: "pay", Action: action}}})
	}
	for name, c := range map[string]struct {
		parent, child fsm.Option
		paid          int
	}{
		"a plain guard":          {fsm.WithGuards(deny), trusting, 1},
		"a marked guard":         {fsm.WithInheritedGuards(deny), trusting, 0},
		"the parent's rule":      {rules(guards.RuleDeny), trusting, 0},
		"over the child's allow": {rules(guards.RuleDeny), rules(guards.RuleAllow), 0},
		"the child's own rule":   {rules(guards.RuleAllow), rules(guards.RuleDeny), 0},
	} {
		var paid []string
		child := newAgent(t, byHistory(llmtest.Call("pay", ""), llmtest.Say("paid")), fsm.WithTools(counted("pay", &paid)), c.child)
		result, err := parentOf(t, parentOf(t, child), c.parent).Run(t.Context(), "go")
		if err != nil || len(paid) != c.paid {
			t.Errorf("%s: paid %d times, %+v, %v", name, len(paid), result, err)
		}
	}
}
