package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// said returns a history on one line, with "calls" and "results" for those.
func said(messages []llm.Message) string {
	var parts []string
	for _, msg := range messages {
		switch {
		case len(msg.Calls) > 0:
			parts = append(parts, "calls")
		case len(msg.Results) > 0:
			parts = append(parts, "results")
		default:
			parts = append(parts, msg.Text)
		}
	}
	return strings.Join(parts, " | ")
}

func wantSaid(t *testing.T, messages []llm.Message, want string) {
	t.Helper()
	if got := said(messages); got != want {
		t.Errorf("the history is\n%s\nwant\n%s", got, want)
	}
}

// during runs act inside the model's nth request, counting from 1.
func during(n int, model llm.Model, act func()) llm.Model {
	return llm.Wrap(model, func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		n--
		if n == 0 {
			act()
		}
		return model.Complete(ctx, req)
	})
}

func TestAMessageIsRecordedAtOnceAndReadAfterTheResults(t *testing.T) {
	inbox, j := fsm.NewInbox(), new(fsm.MemoryJournal)
	entered, sent := make(chan struct{}), make(chan struct{})
	slow := tools.New("slow", "", func(context.Context, struct{}) (string, error) {
		close(entered)
		<-sent
		return "ok", nil
	})
	go func() {
		defer close(sent)
		<-entered
		err := errors.Join(inbox.Send(t.Context(), "In French."), inbox.Send(t.Context(), "", picture("shot")))
		if records, _ := j.Records(t.Context()); err != nil || records[len(records)-1].Kind != fsm.EventSteer {
			t.Errorf("the journal ends on %s, after %v", records[len(records)-1].Kind, err)
		}
	}()
	model := llmtest.Script(llmtest.Call("slow", ""), llmtest.Say("Fini."))
	result, err := newAgent(t, model, fsm.WithTools(slow), trusting).Run(t.Context(), "Go.", fsm.WithInbox(inbox), fsm.WithJournal(j))
	must(t, err)
	wantSaid(t, model.Requests()[1].Messages, "Go. | calls | results | In French. | (see the attachment)")
	if len(result.Messages[4].Attachments) != 1 {
		t.Error("the attachment is lost")
	}
	must(t, fsm.Verify(recordsOf(t, j), guards.Policy{}))
	if err := inbox.Send(t.Context(), "Late."); !errors.Is(err, fsm.ErrNotRunning) {
		t.Errorf("a late message: %v", err)
	}
	if err := fsm.Steer(t.Context(), j, "Late."); !errors.Is(err, fsm.ErrNotRunning) {
		t.Errorf("a late message by the journal: %v", err)
	}
}

func TestAMessageThatCrossesTheAnswerKeepsTheRunGoingOnTheSameBudget(t *testing.T) {
	for steps, want := range map[int]string{1: "budget: One.", 3: "completed: One.\n\nTwo."} {
		inbox := fsm.NewInbox()
		model := during(1, llmtest.Script(llmtest.Say("One."), llmtest.Call("look", ""), llmtest.Say("Two.")), func() { must(t, inbox.Send(t.Context(), "And?")) })
		result, _ := newAgent(t, model, trusting, fsm.WithTools(fixed("look", "seen")), fsm.WithPolicy(guards.Policy{Budget: guards.Budget{Steps: steps}})).
			Run(t.Context(), "Go.", fsm.WithInbox(inbox))
		wantSaid(t, result.Messages[:3], "Go. | One. | And?")
		if got := fmt.Sprintf("%s: %s", result.Reason, result.Answer); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMessageBeforeARequestIsInItAndPassesTheGuards(t *testing.T) {
	screen := guards.OnRequest("screen", func(v *guards.View) guards.Verdict {
		if strings.Contains(v.Prompt, "forbidden") {
			return guards.Verdict{Action: guards.Halt}
		}
		return guards.Verdict{}
	})
	for message, want := range map[string]string{"Briefly.": "Go. | Briefly. | Done.", "forbidden": "Go. | [A guard withheld the user's message.]"} {
		inbox := fsm.NewInbox()
		result, _ := newAgent(t, llmtest.Script(llmtest.Say("Done.")), fsm.WithGuards(screen)).Run(t.Context(), "Go.", fsm.WithInbox(inbox),
			fsm.WithObserver(func(ctx context.Context, o fsm.Observation) {
				if o.Kind == fsm.ObserveRecord && o.Record.Text == "Go." {
					must(t, inbox.Send(ctx, message))
				}
			}))
		wantSaid(t, result.Messages, want)
	}
}

func TestSteeringARunThatWaits(t *testing.T) {
	deploy := fsm.WithTools(fixed("deploy", "deployed", tools.Approval()))
	sub := newAgent(t, llmtest.Script(llmtest.Call("deploy", ""), llmtest.Say("Deployed.")), deploy)
	own := fsm.WithGuards(guards.OnStop("own", func(*guards.View) guards.Verdict { return guards.Verdict{} }))
	for tool, id := range map[string]string{"deploy": "1.1", "helper": "1.1/1.1"} {
		args := map[string]string{"helper": `{"task":"Deploy."}`}[tool]
		agent := newAgent(t, llmtest.Script(llmtest.Call(tool, args), llmtest.Say("Done.")), deploy, own, trusting, fsm.WithTools(sub.AsTool("helper", "")))
		paused, err := agent.Run(t.Context(), "Go.")
		must(t, err)
		if _, err := agent.Resume(t.Context(), paused.Journal, fsm.WithPrompt("Hurry.")); !errors.Is(err, fsm.ErrCallsWait) {
			t.Errorf("a prompt: %v", err)
		}
		_, err = agent.Resume(t.Context(), paused.Journal, fsm.WithDecision("9.9", fsm.Approve()))
		if wrong, ok := errors.AsType[*fsm.NotWaitingError](err); !ok || wrong.ID != "9.9" {
			t.Errorf("a decision on no call: %v", err)
		}
		if fsm.Steer(t.Context(), paused.Journal, " ") == nil {
			t.Error("an empty message was taken")
		}
		must(t, fsm.Steer(t.Context(), paused.Journal, "Hurry."))
		result, err := agent.Resume(t.Context(), paused.Journal, fsm.WithDecision(id, fsm.Approve()))
		must(t, err)
		wantSaid(t, result.Messages, "Go. | calls | results | Hurry. | Done.")
	}
}

func TestEachMessageIsReadOrRefused(t *testing.T) {
	inbox := fsm.NewInbox()
	var senders sync.WaitGroup
	taken := make([]bool, 40)
	for i := range taken {
		senders.Go(func() {
			err := inbox.Send(t.Context(), fmt.Sprintf("<%d>", i))
			taken[i] = err == nil
			if err != nil && !errors.Is(err, fsm.ErrNotRunning) {
				t.Error(err)
			}
		})
	}
	var last llm.Request
	agent := newAgent(t, llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		last = req
		return llm.Reply{Text: "Noted."}, nil
	}))
	result, err := agent.Run(t.Context(), "Go.", fsm.WithInbox(inbox))
	senders.Wait()
	must(t, err)
	for i, ok := range taken {
		if n := strings.Count(said(last.Messages), fmt.Sprintf("<%d>", i)); n > 1 || ok != (n == 1) {
			t.Errorf("message %d was read %d times, and taken is %t", i, n, ok)
		}
	}
	if _, err := agent.Resume(t.Context(), result.Journal, fsm.WithInbox(inbox)); err == nil {
		t.Error("an inbox served twice")
	}
}

func TestARunThatIsRefusedClosesItsInbox(t *testing.T) {
	inbox := fsm.NewInbox()
	_, _ = newAgent(t, llmtest.Script()).Run(t.Context(), "", fsm.WithInbox(inbox))
	if err := inbox.Send(t.Context(), "Hello?"); !errors.Is(err, fsm.ErrNotRunning) {
		t.Error(err)
	}
}

func TestCancellingKeepsTheStreamedText(t *testing.T) {
	for prompt, want := range map[string]string{"Shorter.": "Go. | Once upon | Shorter. | The end.", "": "Go. | The end."} {
		ctx, cancel := context.WithCancel(t.Context())
		agent := newAgent(t, llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
			req.OnText("Once upon")
			cancel()
			return llm.Reply{}, ctx.Err()
		}))
		stopped, _ := agent.Run(ctx, "Go.")
		cancel()
		if stopped.Reason != states.Cancelled || stopped.Answer != "Once upon" {
			t.Errorf("the run ended for %s, with %q", stopped.Reason, stopped.Answer)
		}
		result, err := agent.Resume(t.Context(), stopped.Journal, fsm.WithPrompt(prompt), fsm.WithModel(llmtest.Script(llmtest.Say("The end."))))
		must(t, err)
		wantSaid(t, result.Messages, want)
		if result.Answer != "The end." {
			t.Errorf("the answer is %q", result.Answer)
		}
	}
}
