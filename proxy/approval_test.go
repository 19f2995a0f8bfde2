package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// approver is whoever is told of a pause, and settles it through the store.
type approver struct {
	*rig
	paused chan string
}

func withApprover(t tb, p string, turns ...llmtest.Turn) (*approver, *llmtest.Model) {
	a := &approver{paused: make(chan string, 8)}
	o := Options{Policy: policy(t, p), ApprovalTimeout: time.Minute, OnPause: func(runID string, _ []fsm.Effect) { a.paused <- runID }}
	var model *llmtest.Model
	a.rig, model = scripted(t, o, turns...)
	return a, model
}

func (a *approver) settle(runID string, approved bool) {
	j := a.options.Store.Journal(runID)
	records, err := j.Records(context.Background())
	must(a.t, err)
	machine := fsm.NewMachine()
	for _, rec := range records {
		must(a.t, machine.Apply(rec))
	}
	waiting := machine.Pending()[0]
	rec, err := machine.Step(fsm.Event{Kind: fsm.EventApproval, Step: waiting.Step, Index: waiting.Index, Approved: approved, Text: "Not today."})
	must(a.t, err)
	must(a.t, j.Append(context.Background(), rec))
}

func inBackground(c *client) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.work()
		done <- err
	}()
	return done
}

var pay = llmtest.Call("pay", "{}")

func TestACallWaitsAcrossARestartAndIsReleasedOnce(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		a, model := withApprover(t, "{rules: [{tool: fail, action: deny}], "+approval+"}", llmtest.Call("fail", "{}"), pay, pay, llmtest.Say("Done."))
		c := a.client(m).say("Go.")
		done := inBackground(c)
		runID := <-a.paused
		a.restart()
		wantIn(t, fmt.Sprint(<-done), "send the request again")

		done = inBackground(c)
		a.settle(runID, true)
		a.settle(<-a.paused, false)
		must(t, <-done)
		want(t, "calls", strings.Join(c.ran, " "), "pay{}")
		want(t, "requests", len(model.Requests()), 4)
		wantIn(t, lastSeen(model), "a rule forbids it", "result: ran pay{}", "Not today.")
		onlyGrew(t, model)
		want(t, "journals", len(a.runs()), 1)
	})
}

func TestAHeldCallThatTheJournalHasMaskedIsAskedForAgain(t *testing.T) {
	const secret = "sk-0123456789abcdefghijklmn"
	t.Setenv("OPENAI_API_KEY", secret)
	withSecret := llmtest.Call("pay", `{"key":"`+secret+`"}`)
	a, _ := withApprover(t, approval, withSecret, withSecret, llmtest.Say("Done."))
	c := a.client(modes[0]).say("Go.")
	done := inBackground(c)
	<-a.paused
	a.restart()
	<-done

	done = inBackground(c)
	select {
	case runID := <-a.paused:
		a.settle(runID, true)
	case <-time.After(20 * time.Second):
		t.Fatal("the model was not asked again")
	}
	must(t, <-done)
	want(t, "calls", strings.Join(c.ran, " "), `pay{"key":"`+secret+`"}`)
}

func TestAWaitThatNobodyJoinsAfterARestartStillEnds(t *testing.T) {
	a, _ := withApprover(t, approval, pay)
	a.options.ApprovalTimeout = 300 * time.Millisecond
	a.restart()
	done := inBackground(a.client(modes[0]).say("Go."))
	<-a.paused
	a.restart()
	<-done
	store := journal.Folder(a.dir)
	must(t, a.handler.Load().KeepDeadlines(t.Context(), store))
	for range 400 {
		paused, err := store.List(t.Context(), journal.Query{Status: "paused"})
		must(t, err)
		if len(paused) == 0 {
			return
		}
		time.Sleep(25 * time.Millisecond)
	}
	t.Error("the run is still paused")
}

func TestOfTwoRequestsThatWaitOneGetsTheCall(t *testing.T) {
	a, model := withApprover(t, approval, pay)
	joined := make(chan struct{}, 100)
	a.options.Store = watchedStore{a.options.Store, joined}
	a.restart()
	replies := make(chan error, 2)
	ask := func() {
		reply, err := a.client(modes[0]).say("Go.").ask()
		if err == nil && len(reply.Calls) != 1 {
			err = errors.New("no call")
		}
		replies <- err
	}
	go ask()
	runID := <-a.paused
	go ask()
	<-joined
	time.Sleep(50 * time.Millisecond)
	a.settle(runID, true)
	failure, _ := errors.AsType[*llm.Error](errors.Join(<-replies, <-replies))
	if failure == nil || failure.Status != http.StatusConflict || len(model.Requests()) != 1 {
		t.Errorf("got %v after %d requests", failure, len(model.Requests()))
	}
}

// watchedStore tells when a link has been followed.
type watchedStore struct {
	Store
	followed chan<- struct{}
}

func (s watchedStore) Linked(ctx context.Context, key string) (string, error) {
	id, err := s.Store.Linked(ctx, key)
	if id != "" {
		s.followed <- struct{}{}
	}
	return id, err
}

func TestAWaitEndsInTimeThoughItsClientHasGone(t *testing.T) {
	a, model := withApprover(t, approval, pay, llmtest.Say("Sorry."))
	a.options.ApprovalTimeout = 100 * time.Millisecond
	a.restart()
	c := a.client(modes[0]).say("Go.")
	ctx, leave := context.WithCancel(t.Context())
	go func() { <-a.paused; leave() }()
	_, _ = c.model.Complete(ctx, c.request())
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if paused, _ := journal.Folder(a.dir).List(t.Context(), journal.Query{Status: "paused"}); len(paused) == 0 {
			break
		}
	}
	want(t, "verdicts", a.verdicts(), "1 ask, 1 deny")
	must(t, <-inBackground(c))
	wantIn(t, lastSeen(model), "This call was not run: it needs approval, and nobody gave that within 100ms")
}

func TestANewPromptEndsAWait(t *testing.T) {
	a, _ := withApprover(t, approval, look, pay, llmtest.Say("As you wish."))
	c := a.client(modes[0]).say("Go.").steps(1)
	other := *c
	done := inBackground(c)
	<-a.paused
	want(t, "answer", other.run("Leave it."), "As you wish.")
	wantIn(t, fmt.Sprint(<-done), "has taken its place")
	want(t, "calls", len(c.ran), 1)
}

func TestAPhaseWaitsForApproval(t *testing.T) {
	const phases = `workflow: {start: a, phases: {a: {after: {look: b}}, b: {prompt: Plan it., approval: true, next: c}, c: {prompt: Do it., approval: true}}}`
	inEachMode(t, func(t *testing.T, m mode) {
		a, model := withApprover(t, phases, look, llmtest.Say("Planned."), pay, llmtest.Say("Done."))
		c := a.client(m).say("Go.")
		done := inBackground(c)
		a.settle(<-a.paused, true)
		a.settle(<-a.paused, true)
		must(t, <-done)
		wantIn(t, lastSeen(model), "Plan it.\nassistant: Planned.\nuser: ", "Do it.\ncall: pay")
		onlyGrew(t, model)
	})
}
