package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func (r *rig) closedAs(id string, want enums.WorkflowExecutionStatus) {
	r.t.Helper()
	about, err := r.Temporal.DescribeWorkflow(r.ctx, id, "")
	must(r.t, err)
	equal(r.t, "the workflow of "+id, about.Status, want)
}

// delegate returns an agent that hands its task to sub, and then answers.
func delegate(t *testing.T, sub *fsm.Agent, opts ...fsm.Option) *fsm.Agent {
	model := script(llmtest.Call("helper", `{"task":"Do it."}`), llmtest.Say("Delegated."))
	return newAgent(t, model, append(opts, fsm.WithTools(sub.AsTool("helper", "")))...)
}

func TestSubAgentsAsLocally(t *testing.T) {
	r := newRig(t)
	deploy := llm.Call{Name: "deploy"}
	bottom := newAgent(t, script(llmtest.Calls(deploy, deploy), llmtest.Say("Deployed.")),
		fsm.WithTools(tool{spec: tools.Spec{Name: "deploy", Approval: true}}), fsm.WithPolicy(guards.Policy{Language: "ru"}))
	agent := delegate(t, delegate(t, bottom), fsm.WithPolicy(guards.Policy{Repeat: guards.RepeatPolicy{Threshold: 2}}))
	r.serve(agent)

	id := r.start("Ship it.")
	local, err := agent.Run(r.ctx, "Ship it.", fsm.WithRunID(id))
	must(t, err)
	equal(t, "paused", summary(r.rest(id).Result), summary(local))

	refused(t, r.Approve(r.ctx, id, "1.1"), `no call "1.1" is waiting`)
	must(t, r.Deny(r.ctx, id, "not twice", "1.1/1.1/1.2"))
	refused(t, r.Approve(r.ctx, id, "1.1/1.1/1.2"), "is waiting")
	local, err = agent.Resume(r.ctx, local.Journal, fsm.WithDecision("1.1/1.1/1.2", fsm.Deny("not twice")))
	must(t, err)
	equal(t, "paused again", summary(r.rest(id).Result), summary(local))

	must(t, r.Approve(r.ctx, id, "1.1/1.1/1.1"))
	local, err = agent.Resume(r.ctx, local.Journal, fsm.WithDecision("1.1/1.1/1.1", fsm.Approve()))
	must(t, err)
	equal(t, "ended", summary(r.rest(id).Result), summary(local))

	j := local.Journal
	for _, id := range []string{id, id + "-1.1", id + "-1.1-1.1"} {
		want, err := fsm.Inspect(r.ctx, j)
		must(t, err)
		got, err := fsm.Inspect(r.ctx, r.store.Journal(id))
		must(t, err)
		equal(t, "the config of "+id, asJSON(t, got.Config), asJSON(t, want.Config))
		equal(t, "the messages of "+id, asJSON(t, got.Messages), asJSON(t, want.Messages))
		r.closedAs(id, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
		j, err = j.Child(r.ctx, 1, 1)
		must(t, err)
	}
	refused(t, r.Prompt(r.ctx, id+"-1.1", "Go on."), "is a sub-agent")

	// A client in another language is refused by the worker.
	_, err = r.Temporal.SignalWithStartWorkflow(r.ctx, id+"-1.1", promptSignal, "Go on.",
		client.StartWorkflowOptions{ID: id + "-1.1", TaskQueue: r.taskQueue()}, workflowName, input{Resume: true})
	must(t, err)
	_, err = r.Wait(r.ctx, id+"-1.1")
	refused(t, err, "is a sub-agent")
}

func TestSubAgentThatFailsOrIsRefused(t *testing.T) {
	r := newRig(t)
	failing := newAgent(t, script(llmtest.Fail(llm.BadKey, "no key")))
	agent := delegate(t, delegate(t, failing))
	r.serve(agent)
	for depth, want := range map[int]string{1: "may be nested only 1 deep", 2: "stopped before it finished (model_error: its model failed)"} {
		id, err := r.Start(r.ctx, Request{Prompt: "Go.", Policy: guards.Policy{Budget: guards.Budget{Depth: depth}}})
		must(t, err)
		equal(t, "state", r.rest(id).State, states.Done)
		if result := firstResult(r.records(id + "-1.1")); !result.IsError || !strings.Contains(result.Text, want) {
			t.Errorf("got %+v, want %q", result, want)
		}
	}
}

func firstResult(records []fsm.Record) *llm.Result {
	return records[slices.IndexFunc(records, func(rec fsm.Record) bool { return rec.Result != nil })].Result
}

func TestCancel(t *testing.T) {
	r, g := newRig(t), newGate()
	sub := newAgent(t, script(llmtest.Calls(llm.Call{Name: "slow"}, llm.Call{Name: "slow"}), llmtest.Say("Done.")),
		fsm.WithTools(tool{tools.Spec{Name: "slow"}, g.call}))
	r.serve(delegate(t, sub))
	id := r.start("Go.")
	r.await(g.entered)
	must(t, r.Temporal.CancelWorkflow(r.ctx, id, ""))
	equal(t, "reason", r.rest(id).Reason, states.Cancelled)
	for id, want := range map[string]string{id: "configure prompt reply start cancel", id + "-1.1": "configure prompt reply start result cancel"} {
		equal(t, "records", kinds(r.records(id)), want)
		r.closedAs(id, enums.WORKFLOW_EXECUTION_STATUS_CANCELED)
	}
	below, err := fsm.Inspect(r.ctx, r.store.Journal(id+"-1.1"))
	must(t, err)
	equal(t, "results", asJSON(t, below.Messages[2].Results), `[{"text":"The run was cancelled during this call, which may have done part of its work.","is_error":true},`+
		`{"text":"This call was not run: the run stopped first (cancelled).","is_error":true}]`)

	must(t, r.Prompt(r.ctx, id, ""))
	equal(t, "resumed", r.rest(id).Answer, "Delegated.")
	equal(t, "the sub-agent went on", r.records(id)[6].Result.Text, "Done.")
}

func TestCancelWhileASubAgentWaits(t *testing.T) {
	r := newRig(t)
	r.serve(delegate(t, newAgent(t, script(llmtest.Call("deploy", "")), fsm.WithTools(tool{spec: tools.Spec{Name: "deploy", Approval: true}}))))
	id := r.start("Go.")
	equal(t, "waiting", len(r.rest(id).Waiting), 1)
	must(t, r.Temporal.CancelWorkflow(r.ctx, id, ""))
	equal(t, "reason", r.rest(id).Reason, states.Cancelled)
	equal(t, "the sub-agent", kinds(r.records(id+"-1.1")), "configure prompt reply cancel")
}

func TestTerminatedSubAgent(t *testing.T) {
	r, g := newRig(t), newGate()
	r.serve(delegate(t, newAgent(t, script(llmtest.Call("slow", "")), fsm.WithTools(tool{tools.Spec{Name: "slow"}, g.call}))))
	id := r.start("Go.")
	r.await(g.entered)
	refused(t, r.Steer(r.ctx, id+"-1.1", "Hurry."), "go on with its parent, "+id)
	refused(t, r.Prompt(r.ctx, id+"-1.1", "Hurry."), "go on with its parent, "+id)
	must(t, r.Temporal.TerminateWorkflow(r.ctx, id+"-1.1", "", "stuck"))
	equal(t, "state", r.rest(id).State, states.Done)
	equal(t, "the sub-agent", kinds(r.records(id+"-1.1")), "configure prompt reply start cancel")
}

func TestFailureIsNoSuccess(t *testing.T) {
	r := newRig(t)
	r.serve(newAgent(t, script(llmtest.Turn{Err: &llm.Error{Class: llm.BadKey, Message: "no key", Hint: "set one"}})))
	id := r.start("Go.")
	status, err := r.Wait(r.ctx, id)
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Hint != "set one" || status.Reason != states.ModelError {
		t.Errorf("got %+v, %v", status, err)
	}
	r.closedAs(id, enums.WORKFLOW_EXECUTION_STATUS_FAILED)
}

func TestBadRequests(t *testing.T) {
	r := newRig(t)
	agent := newAgent(t, script(llmtest.Say("Hello.")))
	r.serve(agent)
	for want, req := range map[string]Request{
		"the prompt is empty": {Prompt: " \n"},
		"letters, digits":     {Prompt: "Go.", ID: "../up"},
		"at most":             {Prompt: strings.Repeat("\x01", 100_000)},
		"only the worker":     {Prompt: "Go.", Policy: guards.Policy{Nudge: guards.NudgePolicy{RulesFile: "rules.md"}}},
		"budget.steps":        {Prompt: "Go.", Policy: guards.Policy{Budget: guards.Budget{Steps: -5}}},
	} {
		_, err := r.Start(r.ctx, req)
		refused(t, err, want)
	}
	must(t, r.Prompt(r.ctx, r.TaskQueue+"-unknown", "Go on."))
	_, err := r.Wait(r.ctx, r.TaskQueue+"-unknown")
	refused(t, err, "the store holds no run")
	id, err := r.Start(r.ctx, Request{ID: r.TaskQueue + "-unknown", Prompt: "Go."})
	must(t, err)
	equal(t, "the run under a refused id", r.rest(id).State, states.Done)

	_, err = agent.Run(r.ctx, "Hi.", fsm.WithJournal(r.store.Journal(r.TaskQueue)))
	must(t, err)
	_, err = r.Start(r.ctx, Request{ID: r.TaskQueue, Prompt: "Go."})
	must(t, err)
	_, err = r.Wait(r.ctx, r.TaskQueue)
	refused(t, err, "already holds a run")
}

func TestOwnGuardsApproverAndObserver(t *testing.T) {
	r := newRig(t)
	var mu sync.Mutex
	var seen []fsm.Record
	open := 0
	own := guards.OnResult("redact", func(v *guards.View, _ *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Replace, Text: "hidden from " + v.Meta["user"]}
	})
	r.serve(newAgent(t, script(llmtest.Call("peek", ""), llmtest.Say("Done.")),
		fsm.WithTools(tool{spec: tools.Spec{Name: "peek", Approval: true}}), fsm.WithGuards(own),
		fsm.WithApprover(func(context.Context, fsm.Waiting) fsm.Decision { return fsm.Approve() }),
		fsm.WithObserver(func(_ context.Context, o fsm.Observation) {
			mu.Lock()
			defer mu.Unlock()
			switch o.Kind {
			case fsm.ObserveBegin:
				open++
			case fsm.ObserveEnd:
				open--
			case fsm.ObserveRecord:
				seen = append(seen, *o.Record)
			}
		})))
	id, err := r.Start(r.ctx, Request{Prompt: "Go.", Meta: map[string]string{"user": "guest"}})
	must(t, err)
	result := r.rest(id)
	whole, err := fsm.Inspect(r.ctx, r.store.Journal(id))
	must(t, err)
	equal(t, "result", summary(result.Result), summary(whole))
	equal(t, "what the model saw", whole.Messages[2].Results[0].Text, "hidden from guest")
	mu.Lock()
	defer mu.Unlock()
	equal(t, "observed", scenario.Trace(seen), scenario.Trace(r.records(id)))
	equal(t, "begun and not ended", open, 0)
}

func TestWorkflowThatIsResetRepeatsNothing(t *testing.T) {
	r := newRig(t)
	var ran atomic.Int64
	r.serve(newAgent(t, script(llmtest.Call("write", ""), llmtest.Say("Written.")), fsm.WithTools(tool{tools.Spec{Name: "write"},
		func(context.Context, tools.Invocation) (string, error) { return fmt.Sprint(ran.Add(1)), nil }})))
	id := r.start("Go.")
	want := summary(r.rest(id).Result)
	var tasks []int64
	for _, event := range r.histories(id)[0].Events {
		if event.EventType == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			tasks = append(tasks, event.EventId)
		}
	}
	_, err := r.Temporal.ResetWorkflowExecution(r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: id}, WorkflowTaskFinishEventId: tasks[2], RequestId: id,
	})
	must(t, err)
	equal(t, "result", summary(r.rest(id).Result), want)
	equal(t, "side effects", ran.Load(), 1)
}

func TestPolicyIsReadForEachRun(t *testing.T) {
	r := newRig(t)
	var threshold atomic.Int64
	r.serve(newAgent(t, script(llmtest.Say("Hello.")), fsm.WithPolicy(guards.Policy{Repeat: guards.RepeatPolicy{Threshold: 9}})), func(o *Options) {
		o.Policy = func() (p guards.Policy, err error) {
			switch p.Repeat.Threshold = int(threshold.Load()); p.Repeat.Threshold {
			case 0:
				err = errors.New("line 3: token hunter2")
			case 97:
				p.Budget.Cost = 1
			case 98:
				p.Tools = map[string]guards.ToolPolicy{"absent": {Approval: new(true)}}
			case 99:
				p.Nudge.RulesFile = "missing.md"
			}
			return p, err
		}
	})
	for _, tick := range []struct{ set, want, warnings int }{{0, 9, 1}, {5, 5, 0}, {0, 5, 1}, {97, 5, 1}, {98, 5, 1}, {99, 5, 1}, {7, 7, 0}} {
		threshold.Store(int64(tick.set))
		id := r.start("Go.")
		equal(t, "warnings", len(r.rest(id).Warnings), tick.warnings)
		equal(t, "threshold", r.records(id)[0].Config.Policy.Repeat.Threshold, tick.want)
		if strings.Contains(r.histories(id)[0].String(), "hunter2") {
			t.Error("the history quotes the config")
		}
	}
}

func TestASafetyRuleThatCannotActIsRefused(t *testing.T) {
	r := newRig(t)
	r.serve(newAgent(t, script(llmtest.Call("deploy", ""), llmtest.Say("Live.")), fsm.WithTools(tool{spec: tools.Spec{Name: "deploy"}})))
	for want, policy := range map[string]guards.Policy{
		"budget.prices has no price": {Budget: guards.Budget{Cost: 1}},
		`there is no tool "deplyo"`:  {Tools: map[string]guards.ToolPolicy{"deplyo": {Approval: new(true)}}},
	} {
		id, err := r.Start(r.ctx, Request{Prompt: "Go.", Policy: policy})
		must(t, err)
		if _, err := r.Wait(r.ctx, id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		equal(t, "records", kinds(r.records(id)), "")
	}
}

func TestGracefulStopLosesNothing(t *testing.T) {
	r, write, read := newRig(t), newGate(), newGate()
	model := llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if replies(req) > 0 {
			return llm.Reply{Text: req.Messages[2].Results[0].Text}, nil
		}
		return llm.Reply{Calls: []llm.Call{{Name: req.Messages[0].Text}}}, nil
	})
	broken := make(chan struct{}, 1)
	agent := newAgent(t, model, fsm.WithTools(tool{tools.Spec{Name: "write"}, write.call},
		tool{tools.Spec{Name: "read", ReadOnly: true}, func(ctx context.Context, inv tools.Invocation) (text string, err error) {
			if text, err = read.call(ctx, inv); err != nil {
				broken <- struct{}{}
			}
			return text, err
		}}))
	stop := r.serve(agent)
	writer, reader := r.start("write"), r.start("read")
	r.await(write.entered)
	r.await(read.entered)
	go stop()
	// The read is handed back once the grace is over; the side effect outlasts it.
	r.await(broken)
	close(write.open)
	close(read.open)
	stop()
	r.serve(agent)
	for _, id := range []string{writer, reader} {
		equal(t, "answer", r.rest(id).Answer, "through")
	}
	equal(t, "more side effects", len(write.entered), 0)
	equal(t, "the reader", kinds(r.records(reader)), "configure prompt reply result reply")
}
