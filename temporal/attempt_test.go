package temporal

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// These tests play Temporal's part, to order attempts as a server rarely does.

type anyStore interface{ Journal(string) fsm.Journal }

func newActivities(agent *fsm.Agent, store anyStore) *activities {
	return &activities{agent: agent, journal: store.Journal}
}

// try makes one attempt for a workflow that has seen the records up to seq.
func (a *activities) try(name string, seq int) (string, error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(a.all()[name], activity.RegisterOptions{Name: name})
	value, err := env.ExecuteActivity(name, task{place: place{Root: "run", Seq: seq}, Request: &turn{Request: Request{Prompt: "Go."}}})
	var out outcome
	if err == nil {
		err = value.Get(&out)
	}
	return kinds(out.Records), err
}

func (a *activities) reports(t *testing.T, name string, seq int, want string) {
	t.Helper()
	got, err := a.try(name, seq)
	must(t, err)
	equal(t, name, got, want)
}

func stored(t *testing.T, store anyStore) []fsm.Record {
	records, err := store.Journal("run").Records(t.Context())
	must(t, err)
	return records
}

func TestRetriedAttemptsOnlyReport(t *testing.T) {
	var ran atomic.Int64
	model, store := llmtest.Script(llmtest.Call("write", "")), Folder(t.TempDir())
	agent := newAgent(t, model, fsm.WithTools(tool{tools.Spec{Name: "write"}, func(context.Context, tools.Invocation) (string, error) {
		ran.Add(1)
		return "written", nil
	}}))
	one, other := newActivities(agent, store), newActivities(agent, store)
	for _, step := range []struct {
		name string
		seq  int
		want string
	}{{promptActivity, 0, "configure prompt"}, {requestActivity, 2, "reply"}, {actActivity, 3, "start result"}} {
		for _, worker := range []*activities{one, one, other} {
			worker.reports(t, step.name, step.seq, step.want)
		}
	}
	equal(t, "requests", len(model.Requests()), 1)
	equal(t, "side effects", ran.Load(), 1)
	equal(t, "records", len(stored(t, store)), 5)
}

func TestZombieInASideEffect(t *testing.T) {
	g, store := newGate(), Folder(t.TempDir())
	var late error
	var noted string
	agent := newAgent(t, script(llmtest.Call("write", ""), llmtest.Call("look", "")), fsm.WithTools(
		tool{tools.Spec{Name: "write"}, func(ctx context.Context, inv tools.Invocation) (string, error) {
			if err := inv.WriteAhead(map[string]string{"file": "about to be written"}); err != nil {
				return "", err
			}
			text, err := g.call(ctx, inv)
			late = inv.WriteAhead(map[string]string{"file": "too late"})
			return text, err
		}},
		tool{tools.Spec{Name: "look", ReadOnly: true}, func(_ context.Context, inv tools.Invocation) (string, error) {
			noted = inv.Notes["file"]
			return "", nil
		}}))
	zombie, alive := newActivities(agent, store), newActivities(agent, store)
	zombie.reports(t, promptActivity, 0, "configure prompt")
	zombie.reports(t, requestActivity, 2, "reply")
	woke := make(chan error)
	go func() {
		_, err := zombie.try(actActivity, 3)
		woke <- err
	}()
	<-g.entered
	alive.reports(t, syncActivity, 3, "start note")
	alive.reports(t, lostActivity, 5, "lost")
	close(g.open)
	refused(t, <-woke, "another process is writing")
	refused(t, late, "another process is writing")
	zombie.reports(t, requestActivity, 6, "reply")
	alive.reports(t, readActivity, 7, "result")
	equal(t, "the note", noted, "about to be written")
	equal(t, "records", kinds(stored(t, store)), "configure prompt reply start note lost reply result")
}

// hooked is a store, and its one journal, that calls before at each append.
type hooked struct {
	plain
	before func(fsm.Record) error
}

type plain = fsm.Journal

func (h hooked) Journal(string) fsm.Journal { return h }

func (h hooked) Append(ctx context.Context, rec fsm.Record) error {
	if err := h.before(rec); err != nil {
		return err
	}
	return h.plain.Append(ctx, rec)
}

func TestZombieBeforeASideEffect(t *testing.T) {
	var ran atomic.Int64
	store := Folder(t.TempDir())
	agent := newAgent(t, script(llmtest.Call("write", "")), fsm.WithTools(tool{tools.Spec{Name: "write"},
		func(context.Context, tools.Invocation) (string, error) {
			return strings.Repeat("x", int(ran.Add(1))), nil
		}}))
	alive := newActivities(agent, store)
	alive.reports(t, promptActivity, 0, "configure prompt")
	alive.reports(t, requestActivity, 2, "reply")
	zombie := newActivities(agent, hooked{store.Journal("run"), func(fsm.Record) error {
		_, err := alive.try(actActivity, 3)
		return err
	}})
	_, err := zombie.try(actActivity, 3)
	refused(t, err, "another process is writing")
	equal(t, "side effects", ran.Load(), 1)
	equal(t, "records", kinds(stored(t, store)), "configure prompt reply start result")
}

func TestResultOutlastsAnOutageOfTheStore(t *testing.T) {
	failures := 2
	store := hooked{new(fsm.MemoryJournal), func(rec fsm.Record) error {
		if rec.Kind == fsm.EventResult && failures > 0 {
			failures--
			return errors.New("the database is restarting")
		}
		return nil
	}}
	a := newActivities(newAgent(t, script(llmtest.Call("write", "")), fsm.WithTools(tool{spec: tools.Spec{Name: "write"}})), store)
	a.reports(t, promptActivity, 0, "configure prompt")
	a.reports(t, requestActivity, 2, "reply")
	a.reports(t, actActivity, 3, "start result")
}

func TestLongBacklogIsReportedInParts(t *testing.T) {
	const notes = 6000
	store := hooked{new(fsm.MemoryJournal), func(fsm.Record) error { return nil }}
	a := newActivities(newAgent(t, script(llmtest.Call("write", "")), fsm.WithTools(tool{tools.Spec{Name: "write"},
		func(_ context.Context, inv tools.Invocation) (_ string, err error) {
			for range notes {
				err = errors.Join(err, inv.WriteAhead(map[string]string{"a": "b"}))
			}
			return "", err
		}})), store)
	a.reports(t, promptActivity, 0, "configure prompt")
	a.reports(t, requestActivity, 2, "reply")
	first, err := a.try(actActivity, 3)
	must(t, err)
	reported := len(strings.Fields(first))
	if reported > notes {
		t.Fatalf("all %d records came at once", reported)
	}
	// The workflow now takes the call for lost, and learns better.
	a.reports(t, lostActivity, 3+reported, strings.Repeat("note ", notes+1-reported)+"result")
}

func TestWorkersThatDiffer(t *testing.T) {
	model, store := script(llmtest.Call("write", "")), Folder(t.TempDir())
	write := fsm.WithTools(tool{spec: tools.Spec{Name: "write"}})
	newActivities(newAgent(t, model, write, fsm.WithHostSettings([]byte(`"here"`))), store).reports(t, promptActivity, 0, "configure prompt")
	elsewhere := newActivities(newAgent(t, model, write, fsm.WithHostSettings([]byte(`"there"`))), store)
	elsewhere.reports(t, requestActivity, 2, "reply")

	_, err := newActivities(newAgent(t, model, write), Folder(t.TempDir())).try(actActivity, 3)
	refused(t, err, "must share one store")
	toolless := newActivities(newAgent(t, model), store)
	_, err = toolless.try(actActivity, 3)
	refused(t, err, `needs the tool "write"`)

	upgraded := newActivities(newAgent(t, model, write, fsm.WithTools(tool{spec: tools.Spec{Name: "more"}})), store)
	upgraded.reports(t, actActivity, 3, "configure start result")
	upgraded.reports(t, requestActivity, 6, "reply")
	toolless.reports(t, cancelActivity, 7, "cancel")
}

func TestOnlyAnAnswerFromTheServerEndsAnAttempt(t *testing.T) {
	equal(t, "cancelled", final(sdk.NewCanceledError()), true)
	equal(t, "timed out", final(serviceerror.NewNotFound("gone")), true)
	equal(t, "no server", final(serviceerror.NewUnavailable("down")), false)
	equal(t, "a slow server", final(serviceerror.NewDeadlineExceeded("slow")), false)
}
