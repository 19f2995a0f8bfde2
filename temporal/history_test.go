package temporal

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

var store = flag.String("store-history", "", "write the histories of TestWholeHistoryReplays* to ../fixtures/temporal, under this name")

func replay(t *testing.T, id string, h *history.History) {
	t.Helper()
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	must(t, replayer.ReplayWorkflowHistoryWithOptions(silent, h, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: id},
	}))
}

// The replayer has no agent, and so none of the guards that these runs had.
func TestStoredHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("../fixtures/temporal/*.json")
	must(t, err)
	if len(paths) == 0 {
		t.Fatal("there are no stored histories")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		h, err := client.HistoryFromJSON(strings.NewReader(string(data)), client.HistoryJSONOptions{})
		must(t, err)
		replay(t, h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId(), h)
	}
}

// The run has a timer, every kind of call, an update, a signal and a cancellation.
func TestWholeHistoryReplays(t *testing.T) {
	r := newRig(t)
	deploy := tool{spec: tools.Spec{Name: "deploy", Approval: true}}
	sub := newAgent(t, script(llmtest.Call("deploy", ""), llmtest.Say("Deployed.")), fsm.WithTools(deploy))
	model := llmtest.Script(llmtest.Fail(llm.Transient, "busy"),
		llmtest.Calls(llm.Call{Name: "look"}, llm.Call{Name: "write"}, llm.Call{Name: "helper", Args: `{"task":"Deploy."}`}),
		llmtest.Call("deploy", ""))
	remark := guards.OnResult("remark", func(*guards.View, *guards.Call) guards.Verdict {
		return guards.Verdict{Action: guards.Notice, Text: "Noted."}
	})
	r.serve(newAgent(t, model, fsm.WithGuards(remark), fsm.WithTools(
		deploy, tool{spec: tools.Spec{Name: "look", ReadOnly: true}}, tool{spec: tools.Spec{Name: "write"}}, sub.AsTool("helper", ""),
	)), func(o *Options) { o.Worker.Identity = "worker" })
	id := r.start("Go.")
	r.rest(id)
	must(t, r.Prompt(r.ctx, id, "And then deploy."))
	must(t, r.Approve(r.ctx, id, "1.3/1.1"))
	r.rest(id)
	must(t, r.Temporal.CancelWorkflow(r.ctx, id, ""))
	r.rest(id)
	equal(t, "records", kinds(r.records(id)), "configure prompt error reply result start result start result prompt reply cancel")
	r.replayAndStore("run", id)
	r.replayAndStore("sub-agent", id+"-1.3")
}

// replayAndStore replays a workflow's latest history, and stores it if the flag says so.
func (r *rig) replayAndStore(name, id string) {
	h := r.histories(id)[0]
	if replay(r.t, id, h); *store != "" {
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
		must(r.t, err)
		must(r.t, os.WriteFile(fmt.Sprintf("../fixtures/temporal/%s-%s.json", *store, name), append(data, '\n'), 0o600))
	}
}

// The run has a summary, a restart, a phase that needs approval, a message and a timeout.
func TestWholeHistoryReplaysWithPhases(t *testing.T) {
	r := newRig(t)
	look := llmtest.Call("look", "")
	turns := llmtest.Script(llmtest.Say("Hello."), llmtest.Say("Noted."), llmtest.Fail(llm.ContextFull, "too long"), llmtest.Say("The gist."),
		look, look, look, look, look, look, llmtest.Call("verify", ""), llmtest.Say("Stall."))
	model := llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		reply, err := turns.Complete(ctx, req)
		if reply.Text == "Stall." {
			return llm.Reply{}, &llm.Error{Class: llm.Transient, Message: "busy", RetryAfter: time.Minute}
		}
		return reply, err
	})
	policy := guards.Policy{Restart: guards.RestartPolicy{Enable: new(true)}, Workflow: guards.Workflow{Start: "identify", Phases: map[string]guards.Phase{
		"identify": {After: map[string]string{"verify": "serve"}}, "serve": {Approval: new(true)},
	}}}
	agent := func(limit time.Duration) *fsm.Agent {
		policy.Budget.Time = limit
		return newAgent(t, model, fsm.WithPolicy(policy), fsm.WithTools(tool{spec: tools.Spec{Name: "look", ReadOnly: true}}, tool{spec: tools.Spec{Name: "verify"}}))
	}
	worker := func(o *Options) { o.Worker.Identity = "worker" }
	stop := r.serve(agent(0), worker)
	id := r.start("Hello.")
	for _, prompt := range []string{strings.Repeat("Note this. ", 200), "Well?"} {
		r.rest(id)
		must(t, r.Prompt(r.ctx, id, prompt))
	}
	waiting := r.rest(id).Waiting
	must(t, r.Steer(r.ctx, id, "Be quick."))
	stop()

	// The limit comes with a newer worker, and is set by what a slow machine has spent.
	machine := fsm.NewMachine()
	for _, rec := range r.records(id) {
		must(t, machine.Apply(rec))
	}
	r.serve(agent(machine.Totals().Elapsed+3*time.Second), worker)
	must(t, r.Approve(r.ctx, id, ids(waiting)...))
	status := r.rest(id)
	equal(t, "the end", fmt.Sprint(status.Phase, " ", status.Reason), "serve budget")
	for _, want := range []string{`"kind":"summary"`, `"action":"restart"`, `"kind":"steer"`} {
		equal(t, want, strings.Contains(asJSON(t, r.records(id)), want), true)
	}
	r.replayAndStore("phases", id)
}

func TestHugeRepliesStayOutOfTheHistory(t *testing.T) {
	r := newRig(t)
	huge := strings.Repeat("<\x01雨", 600_000)
	args := asJSON(t, map[string]string{"text": huge})
	crowd := make([]llm.Call, maxCalls+1)
	for i := range crowd {
		crowd[i].Name = strings.Repeat("\x01", 200)
	}
	model := llmtest.Script(
		llmtest.Calls(llm.Call{Name: "write", Args: args}, llm.Call{Name: "write", Args: `{"text":"short"}`}),
		llmtest.Calls(crowd...), llmtest.Calls(crowd[1:]...), llmtest.Say(huge))
	r.serve(newAgent(t, model, fsm.WithSystem(huge), fsm.WithTools(tool{tools.Spec{Name: "write", Approval: true},
		func(_ context.Context, inv tools.Invocation) (string, error) { return fmt.Sprint(len(inv.Args)), nil }})))
	id := r.start("Go.")
	waiting := r.rest(id).Waiting
	equal(t, "the clipped arguments say so", strings.Contains(waiting[0].Args, "characters omitted"), true)
	equal(t, "short arguments", waiting[1].Args, `{"text":"short"}`)
	must(t, r.Steer(r.ctx, id, "Take care."))
	for !strings.HasSuffix(kinds(r.records(id)), "steer") {
		r.rest(id)
	}
	time.Sleep(300 * time.Millisecond) // for the workflow to hear of it
	equal(t, "clipped, after a message", r.rest(id).Clipped, true)
	must(t, r.Approve(r.ctx, id, ids(waiting)...))
	status := r.rest(id)
	equal(t, "end", fmt.Sprint(status.State, status.Clipped), fmt.Sprint(states.Done, true))

	whole, err := fsm.Inspect(r.ctx, r.store.Journal(id))
	must(t, err)
	equal(t, "the journal's answer", whole.Final, huge)
	equal(t, "the tool's arguments", whole.Messages[2].Results[0].Text, fmt.Sprint(len(args)))
	equal(t, "records", kinds(r.records(id)), "configure prompt reply steer approval approval start result start result error reply reply")
	for _, event := range r.histories(id)[0].Events {
		if event.Size() > 1<<20 {
			t.Errorf("event %d has %d bytes", event.EventId, event.Size())
		}
	}
}

func TestContinueAsNewLosesNoPrompt(t *testing.T) {
	r := newRig(t)
	const steps = 140
	model := llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if n := replies(req); n < steps {
			return llm.Reply{Calls: []llm.Call{{Name: "look", Args: fmt.Sprintf(`{"page":%d}`, n)}}}, nil
		}
		return llm.Reply{Text: "Done."}, nil
	})
	looked := make(chan struct{}, 2*steps)
	r.serve(newAgent(t, model, fsm.WithTools(tool{tools.Spec{Name: "look", ReadOnly: true}, func(context.Context, tools.Invocation) (string, error) {
		looked <- struct{}{}
		return "a page", nil
	}})))
	id := r.start("0")
	sent := []string{"0"}
	for range steps - 10 {
		r.await(looked)
		sent = append(sent, fmt.Sprint(len(sent)))
		must(t, r.Prompt(r.ctx, id, sent[len(sent)-1]))
	}
	equal(t, "state", r.rest(id).State, states.Done)
	var got []string
	for _, rec := range r.records(id) {
		if rec.Kind == fsm.EventPrompt {
			got = append(got, rec.Text)
		}
	}
	equal(t, "prompts", fmt.Sprint(got), fmt.Sprint(sent))
	chain := r.histories(id)
	if len(chain) < 2 {
		t.Errorf("the run had %d executions", len(chain))
	}
	for _, h := range chain {
		replay(t, id, h)
	}
}
