package fsm_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// pausedSession returns a session in which the calls 1.1 and 1.2 wait, with its journal.
func pausedSession(t *testing.T) (*fsm.Session, fsm.Journal) {
	t.Helper()
	model := llmtest.Script(llmtest.Calls(llm.Call{Name: "pay"}, llm.Call{Name: "pay"}))
	j := new(fsm.MemoryJournal)
	s := newAgent(t, model, fsm.WithTools(fixed("pay", "paid", tools.Approval()))).Session(j)
	_, _, err := s.Open()
	must(t, err)
	must(t, s.Prompt(t.Context(), "Go."))
	must(t, s.Perform(t.Context(), nil))
	must(t, s.Perform(t.Context(), nil))
	return s, j
}

func TestASessionListsOnlyTheCallsThatStillWait(t *testing.T) {
	s, j := pausedSession(t)
	if err := s.Prompt(t.Context(), "And?"); !errors.Is(err, fsm.ErrCallsWait) {
		t.Errorf("a prompt while calls wait: %v", err)
	}
	_, err := s.Record(t.Context(), fsm.Event{Kind: fsm.EventApproval, Step: 1, Index: 1, Approved: true})
	must(t, err)
	if waiting := s.Result().Waiting; len(waiting) != 1 || waiting[0].ID != "1.2" {
		t.Errorf("after one approval, %v wait", waiting)
	}

	// Another host cancels the run.
	seen := recordsOf(t, j)
	other := fsm.NewSession(j)
	must(t, other.Load(seen))
	must(t, other.Cancel(t.Context()))
	must(t, s.Load(recordsOf(t, j)[len(seen):]))
	if waiting := s.Result().Waiting; len(waiting) > 0 {
		t.Errorf("after the run's end, %v wait", waiting)
	}
}

func TestASessionRefusesOptionsThatItWouldIgnore(t *testing.T) {
	s := newAgent(t, llmtest.Script()).Session(nil)
	for _, opt := range []fsm.Option{
		fsm.WithPrompt("Go."), fsm.WithAttachments(llm.Attachment{}), fsm.WithDecision("1.1", fsm.Approve()), fsm.WithInbox(fsm.NewInbox()),
	} {
		if _, _, err := s.Open(opt); err == nil || !strings.Contains(err.Error(), "are for Run and Resume") {
			t.Errorf("the error is %v", err)
		}
	}
	_, _, err := s.Open()
	must(t, err)
}

func TestBadInputIsRefusedBeforeAnythingIsRecorded(t *testing.T) {
	note := llm.Attachment{MediaType: "text/plain", Data: []byte("note")}
	agent := newAgent(t, llmtest.Script(llmtest.Call("pay", "")), fsm.WithTools(fixed("pay", "paid", tools.Approval())))
	j := new(fsm.MemoryJournal)
	for _, opt := range []fsm.Option{
		fsm.WithAttachments(note),
		fsm.WithHistory([]llm.Message{{Role: llm.User, Attachments: []llm.Attachment{note}}}),
		fsm.WithHistory([]llm.Message{{Role: llm.User}}),
	} {
		if _, err := agent.Run(t.Context(), "Go.", fsm.WithJournal(j), opt); err == nil || len(recordsOf(t, j)) > 0 {
			t.Fatalf("the error is %v, after %d records", err, len(recordsOf(t, j)))
		}
	}
	_, err := agent.Run(t.Context(), "Go.", fsm.WithJournal(j))
	must(t, err)
	before := len(recordsOf(t, j))
	if _, err := agent.Resume(t.Context(), j, fsm.WithDecision("1.1", fsm.Approve()), fsm.WithAttachments(note)); err == nil || len(recordsOf(t, j)) > before {
		t.Errorf("the error is %v, after %d more records", err, len(recordsOf(t, j))-before)
	}
}

func TestTheErrorOfAJudgeIsWrapped(t *testing.T) {
	outage := errors.New("the judge is down")
	judge := fsm.WithJudge("judge", func(context.Context, fsm.Review) (fsm.Judgement, error) { return fsm.Judgement{}, outage })
	if _, err := newAgent(t, llmtest.Script(llmtest.Say("Four.")), judge).Run(t.Context(), "2+2"); !errors.Is(err, outage) {
		t.Errorf("the error is %v", err)
	}
}

func TestOnlyAToolThatIsShownIsDemanded(t *testing.T) {
	model := llmtest.Script(llmtest.Say("Planned."), llmtest.Call("fax", ""), llmtest.Say("Sent."))
	look := fsm.WithTools(fixed("look", "seen"))
	phases := fsm.WithPolicy(guards.Policy{Workflow: guards.Workflow{Start: "plan", Phases: map[string]guards.Phase{
		"plan": {Tools: []string{"look"}, HideTools: new(true), Next: "send"},
		"send": {},
	}}})
	agent := newAgent(t, model, look, phases, fsm.WithTools(fixed("fax", "sent")))
	result, err := agent.Run(t.Context(), "Go.", fsm.WithSettings(llm.Settings{Tool: "fax"}))
	must(t, err)
	_, err = newAgent(t, model, look, fsm.WithRetiredTools("fax")).Resume(t.Context(), result.Journal, fsm.WithPrompt("Again."))
	must(t, err)
	for i, want := range []string{"", "fax", "", ""} {
		if got := model.Requests()[i].Settings.Tool; got != want {
			t.Errorf("request %d demands %q, want %q", i+1, got, want)
		}
	}
}

func TestRetiringAToolReachesSubAgents(t *testing.T) {
	model := llmtest.Script(llmtest.Call("helper", `{"task":"Fax it."}`), llmtest.Call("fax", ""), llmtest.Say("I cannot."))
	parentOf := func(subTools ...tools.Tool) *fsm.Agent {
		return newAgent(t, model, trusting, fsm.WithTools(newAgent(t, model, fsm.WithTools(subTools...)).AsTool("helper", "")))
	}
	paused, err := parentOf(fixed("fax", "sent", tools.Approval())).Run(t.Context(), "Go.")
	must(t, err)
	result, err := parentOf().Resume(t.Context(), paused.Journal, fsm.WithRetiredTools("fax"))
	must(t, err)
	if len(paused.Waiting) != 1 || result.Final != "I cannot." {
		t.Errorf("%v waited, and the answer is %q", paused.Waiting, result.Final)
	}
}
