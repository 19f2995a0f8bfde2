package temporal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

func TestSteeringARunThatWaitsAndOneThatWorks(t *testing.T) {
	r, g := newRig(t), newGate()
	r.serve(newAgent(t, script(llmtest.Call("deploy", ""), llmtest.Say("Done.")), fsm.WithTools(tool{tools.Spec{Name: "deploy", Approval: true}, g.call})))
	id := r.start("Go.")
	r.rest(id)
	must(t, r.Steer(r.ctx, id, "First."))
	for !strings.HasSuffix(kinds(r.records(id)), "steer") {
		equal(t, "waiting", len(r.rest(id).Waiting), 1)
	}
	if wrong, ok := errors.AsType[*fsm.NotWaitingError](r.Approve(r.ctx, id, "1.1", "9.9")); !ok || wrong.ID != "9.9" {
		t.Errorf("approving no call: %v", wrong)
	}
	must(t, r.Approve(r.ctx, id, "1.1"))
	r.await(g.entered)
	must(t, r.Temporal.SignalWorkflow(r.ctx, id, "", steerSignal, "Second.")) // as the manual has it
	close(g.open)
	equal(t, "state", r.rest(id).State, states.Done)

	result, err := fsm.Inspect(r.ctx, r.store.Journal(id))
	must(t, err)
	var texts []string
	for _, msg := range result.Messages[2:] {
		texts = append(texts, string(msg.Role)+" "+msg.Text)
	}
	equal(t, "history", strings.Join(texts, ", "), "tool , user First., user Second., assistant Done.")
	must(t, fsm.Verify(r.records(id), guards.Policy{}))
	equal(t, "a late message", errors.Is(r.Steer(r.ctx, id, "Late."), fsm.ErrNotRunning), true)
	equal(t, "a late approval", errors.As(r.Approve(r.ctx, id, "1.1"), new(*fsm.NotWaitingError)), true)
}

func TestAMessageThatCrossesTheAnswerRefillsNoBudget(t *testing.T) {
	for steps, want := range map[int]string{1: "budget: One.", 2: "completed: One.\n\nTwo."} {
		t.Run(want, func(t *testing.T) {
			r, g := newRig(t), newGate()
			r.serve(newAgent(t, llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
				_, err := g.call(ctx, tools.Invocation{})
				return llm.Reply{Text: []string{"One.", "Two."}[replies(req)]}, err
			}), fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: steps}})))
			id := r.start("Go.")
			r.await(g.entered)
			must(t, r.Steer(r.ctx, id, "And?"))
			close(g.open)
			status := r.rest(id)
			equal(t, "the end", fmt.Sprintf("%s: %s", status.Reason, status.Answer), want)
		})
	}
}

func TestAFullContextIsSummarised(t *testing.T) {
	r := newRig(t)
	r.serve(newAgent(t, llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Messages) > 4 && !strings.Contains(asJSON(t, req.Messages), "The gist.") {
			return llm.Reply{}, &llm.Error{Class: llm.ContextFull, Message: "too long"}
		}
		if req.System != "" {
			return llm.Reply{Text: "The gist."}, nil
		}
		return llm.Reply{Text: "Noted."}, nil
	})))
	id := r.start("Hello.")
	for _, prompt := range []string{strings.Repeat("private ", 200), "Well?"} {
		r.rest(id)
		must(t, r.Prompt(r.ctx, id, prompt))
	}
	equal(t, "answer", r.rest(id).Answer, "Noted.")
	equal(t, "records", kinds(r.records(id)), "configure prompt reply prompt reply prompt error summary reply")
}

func TestWhatIsRedactedReachesNeitherTheStoreNorTheHistory(t *testing.T) {
	// A parallel test may not call t.Setenv, and no other test knows this name.
	must(t, os.Setenv("SERVICE_TOKEN", "tok-0123456789abcdef"))
	const private = "tok-0123456789abcdef ann@example.test"
	r := newRig(t)
	r.Redactor = strings.NewReplacer("ann@example.test", "[address]").Replace
	look := tools.New("look", "", func(context.Context, struct{}) (string, error) { return private, nil }, tools.Approval())
	r.serve(newAgent(t, script(llmtest.Call("look", ""), llmtest.Say("Done.")), fsm.WithTools(look), fsm.WithRedactor(r.Redactor)))
	id := r.start(private)
	r.rest(id)
	must(t, r.Steer(r.ctx, id, private))
	must(t, r.Approve(r.ctx, id, "1.1"))
	equal(t, "state", r.rest(id).State, states.Done)
	stored := asJSON(t, r.records(id))
	equal(t, "redacted texts", strings.Count(stored, "[masked secret SERVICE_TOKEN] [address]"), 3)
	for events := r.Temporal.GetWorkflowHistory(r.ctx, id, "", false, 0); events.HasNext(); {
		event, err := events.Next()
		must(t, err)
		stored += event.String()
	}
	equal(t, "a leak", strings.Contains(stored, "ann@") || strings.Contains(stored, "tok-0123"), false)
}
