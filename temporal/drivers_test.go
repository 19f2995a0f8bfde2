package temporal

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// decorated wraps a tool, as logging would.
type decorated struct{ tools.Tool }

func (d decorated) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	out, err := d.Tool.Call(ctx, inv)
	out.Text = "> " + out.Text
	return out, err
}

func randomRule(random *rand.Rand) guards.Rule {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	name := func() string { return pick("look", "write", "deploy", "*") }
	when := pick(`calls(%q).size() > 1`, `calls(%q) == []`, `last(%q).result.endsWith("ran")`, `last(%q).step > 2`, `seen("%s ran")`, `(prompt == "More." || seen(%q))`)
	rule := guards.Rule{Tool: name(), When: fmt.Sprintf(when, name()), Action: guards.RuleAction(pick("allow", "ask", "deny", "deny", "nudge"))}
	if rule.Action == guards.RuleNudge {
		rule.Tool, rule.At = "", "finish"
	}
	return rule
}

func randomAgent(t *testing.T, random *rand.Rand) *fsm.Agent {
	calls := []llm.Call{{Name: "look"}, {Name: "write"}, {Name: "deploy"}, {Name: "deploy"}, {Name: "helper", Args: `{"task":"Do it."}`}, {Name: "unknown"}}
	var turns []llmtest.Turn
	for range 8 {
		switch random.IntN(8) {
		case 0:
			turns = append(turns, llmtest.Say("Done."))
		case 1:
			turns = append(turns, llmtest.Say("Really done."))
		default:
			turns = append(turns, llmtest.Calls([]llm.Call{calls[random.IntN(len(calls))], calls[random.IntN(len(calls))]}[:1+random.IntN(2)]...))
		}
	}
	turns = append(turns, llmtest.Turn{Err: &llm.Error{Class: llm.Transient, Message: "busy", RetryAfter: time.Millisecond}})
	policy := guards.Policy{Budget: guards.Budget{Steps: 3 + random.IntN(5)}, Retry: guards.RetryPolicy{Max: 1}}
	if random.IntN(2) == 0 {
		policy.Workflow = guards.Workflow{Start: "a", Phases: map[string]guards.Phase{
			"a": {Tools: []string{"look", "deploy", "helper"}, Next: "b", After: map[string]string{"look": "b"}},
			"b": {Prompt: "Go on.", Approval: new(true), Steps: 2, OnFail: "a", Check: "tests"},
		}}
	}
	for range random.IntN(3) {
		policy.Rules = append(policy.Rules, randomRule(random))
	}
	if a, ok := policy.Workflow.Phases["a"]; ok && random.IntN(2) == 0 {
		a.Next, a.NextWhen = "", []guards.Branch{{When: randomRule(random).When, To: "b"}}
		a.After, a.AfterWhen = nil, map[string][]guards.Branch{"look": {{When: `result == "look ran" && ` + randomRule(random).When, To: "b"}}}
		policy.Workflow.Phases["a"] = a
	}
	haltAt := random.IntN(6)
	halt := guards.OnResult("halt", func(v *guards.View, _ *guards.Call) guards.Verdict {
		if v.Totals.Steps == haltAt {
			return guards.Verdict{Action: guards.Halt}
		}
		return guards.Verdict{State: fmt.Sprint(v.Totals.Steps)}
	})
	deploy := tool{spec: tools.Spec{Name: "deploy", Approval: true}}
	sub := newAgent(t, script(llmtest.Call("deploy", ""), llmtest.Say("Deployed.")), fsm.WithTools(deploy))
	return newAgent(t, script(turns...), fsm.WithPolicy(policy), fsm.WithGuards(halt),
		fsm.WithCheck("tests", func(_ context.Context, reply string) error {
			if reply == "Done." {
				return errors.New("not yet")
			}
			return nil
		}),
		fsm.WithTools(deploy, tool{spec: tools.Spec{Name: "look", ReadOnly: true}}, tool{spec: tools.Spec{Name: "write"}}, decorated{sub.AsTool("helper", "")}))
}

// Each seed gives an agent and a user who approves, denies, prompts and cancels.
func TestRandomEventsGiveBothDriversTheSameRun(t *testing.T) {
	devserver.Temporal(t)
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 1))
			agent := randomAgent(t, random)
			r.serve(agent)
			id, j := r.start("Go."), new(fsm.MemoryJournal)
			live, _ := agent.Run(r.ctx, "Go.", fsm.WithRunID(id), fsm.WithJournal(j))
			for act := 0; ; act++ {
				status := r.rest(id)
				records, err := j.Records(r.ctx)
				must(t, err)
				equal(t, "the result", summary(status.Result)+status.Phase, summary(live)+live.Phase)
				equal(t, "the records", kinds(r.records(id))+scenario.Trace(r.records(id)), kinds(records)+scenario.Trace(records))
				if act == 6 || t.Failed() {
					return
				}
				switch choice := random.IntN(6); {
				case len(live.Waiting) == 0:
					prompt := []string{"", "More."}[choice%2]
					must(t, r.Prompt(r.ctx, id, prompt))
					live, _ = agent.Resume(r.ctx, j, fsm.WithPrompt(prompt))
				case choice == 0:
					must(t, r.Temporal.CancelWorkflow(r.ctx, id, ""))
					s := agent.Session(j)
					must(t, errors.Join(s.Load(records), s.Cancel(r.ctx)))
					live = s.Result()
				case choice == 1:
					must(t, r.Deny(r.ctx, id, "no", live.Waiting[0].ID))
					live, _ = agent.Resume(r.ctx, j, fsm.WithDecision(live.Waiting[0].ID, fsm.Deny("no")))
				default:
					must(t, r.Prompt(r.ctx, id, "")) // It does nothing to a run that waits.
					must(t, r.Approve(r.ctx, id, live.Waiting[0].ID))
					live, _ = agent.Resume(r.ctx, j, fsm.WithDecision(live.Waiting[0].ID, fsm.Approve()))
				}
			}
		})
	}
}

func TestAnEmptyPromptToAPausedRunUndoesNoLaterHalt(t *testing.T) {
	r := newRig(t)
	halt := guards.OnResult("halt", func(*guards.View, *guards.Call) guards.Verdict { return guards.Verdict{Action: guards.Halt} })
	r.serve(newAgent(t, script(llmtest.Call("deploy", ""), llmtest.Say("Done.")), fsm.WithGuards(halt), fsm.WithTools(tool{spec: tools.Spec{Name: "deploy", Approval: true}})))
	id := r.start("Go.")
	r.rest(id)
	must(t, r.Prompt(r.ctx, id, ""))
	must(t, r.Approve(r.ctx, id, "1.1"))
	equal(t, "reason", r.rest(id).Reason, states.Guard)
}

func TestCancelNeedsNothingOfTheAgent(t *testing.T) {
	r := newRig(t)
	guard := fsm.WithGuards(guards.OnResult("mine", func(*guards.View, *guards.Call) guards.Verdict { return guards.Verdict{} }))
	sub := newAgent(t, script(llmtest.Call("deploy", "")), guard, fsm.WithTools(tool{spec: tools.Spec{Name: "deploy", Approval: true}}))
	stop := r.serve(delegate(t, sub, guard))
	id := r.start("Go.")
	r.rest(id)
	stop()
	r.serve(newAgent(t, script(llmtest.Say("Done."))))
	must(t, r.Prompt(r.ctx, id, "And then this."))
	must(t, r.Temporal.CancelWorkflow(r.ctx, id, ""))
	equal(t, "reason", r.rest(id).Reason, states.Cancelled)
	equal(t, "the sub-agent", kinds(r.records(id+"-1.1")), "configure prompt reply cancel")
	r.closedAs(id, enums.WORKFLOW_EXECUTION_STATUS_CANCELED)
}

func TestANewerWorkersRuleReachesAnOpenCall(t *testing.T) {
	model, store := script(llmtest.Call("write", "")), Folder(t.TempDir())
	write := fsm.WithTools(tool{spec: tools.Spec{Name: "write"}})
	older := newActivities(newAgent(t, model, write), store)
	older.reports(t, promptActivity, 0, "configure prompt")
	older.reports(t, requestActivity, 2, "reply")
	ask := fsm.WithPolicy(guards.Policy{Tools: map[string]guards.ToolPolicy{"write": {Approval: new(true)}}})
	newActivities(newAgent(t, model, write, ask), store).reports(t, actActivity, 3, "configure")
	older.reports(t, approveActivity, 4, "")
}

func TestARequestCannotNameACommand(t *testing.T) {
	workflow := guards.Workflow{Start: "a", Phases: map[string]guards.Phase{"a": {Check: "touch x"}}}
	refused(t, (&Request{Prompt: "Go.", Policy: guards.Policy{Workflow: workflow}}).check(), "only the worker can set it")
}
