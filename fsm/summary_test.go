package fsm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
)

// window is a model whose context holds so many bytes. Its summaries list the facts,
// such as "fact7", that it was shown.
type window struct {
	bytes   int
	answer  func(req llm.Request) llm.Reply
	mute    bool // it gives no summary
	refused int
	asked   []llm.Request // those that fitted, but for summaries
}

var fact = regexp.MustCompile(`fact\d+`)

func asksForSummary(req llm.Request) bool { return strings.HasPrefix(req.System, "You summarise") }

func (w *window) Complete(_ context.Context, req llm.Request) (llm.Reply, error) {
	data, _ := json.Marshal(req.Messages)
	size := len(req.System) + len(data)
	if size > w.bytes {
		w.refused++
		return llm.Reply{}, &llm.Error{Class: llm.ContextFull, Message: "too long"}
	}
	reply := llm.Reply{Text: "Noted. " + prose(20)}
	switch {
	case asksForSummary(req) && w.mute:
		reply = llm.Reply{Stop: llm.Refusal}
	case asksForSummary(req):
		facts := slices.Compact(slices.Sorted(slices.Values(fact.FindAllString(string(data), -1))))
		reply.Text = "Facts: " + strings.Join(facts, " ")
	case w.answer != nil:
		reply = w.answer(req)
		fallthrough
	default:
		w.asked = append(w.asked, req)
	}
	reply.Usage.Input = size / 4
	return reply, nil
}

// prose returns so many words, all different.
func prose(words int) (text string) {
	for i := range words {
		text += fmt.Sprintf("w%d ", i)
	}
	return text
}

func countKind(records []fsm.Record, kind fsm.EventKind) (n int) {
	for _, rec := range records {
		if rec.Kind == kind {
			n++
		}
	}
	return n
}

func TestAChatOf500Turns(t *testing.T) {
	model := &window{bytes: 6000, answer: func(req llm.Request) llm.Reply {
		if last := req.Messages[len(req.Messages)-1]; strings.HasPrefix(last.Text, "Save") {
			return llmtest.Call("save", fmt.Sprintf(`{"text":%q}`, prose(100))).Reply
		}
		return llm.Reply{Text: "Noted. " + prose(20)}
	}}
	j := new(fsm.MemoryJournal)
	s := newAgent(t, model, trusting, fsm.WithSystem("Be kind."), fsm.WithTools(fixed("save", prose(100)))).Session(j)
	_, _, err := s.Open()
	must(t, err)
	for turn := range 500 {
		prompt := fmt.Sprintf("%s %d: fact%d %s", []string{"Say", "Say", "Save"}[turn%3], turn, turn/25, prose(15))
		must(t, s.Prompt(t.Context(), prompt))
		model.asked = nil
		for !s.Machine().State().Ended() {
			must(t, s.Perform(t.Context(), nil))
		}
		if result := s.Result(); result.State != states.Done {
			t.Fatalf("turn %d ended for %s: %s", turn, result.Reason, result.Cause)
		}
		for _, req := range model.asked {
			history := said(req.Messages)
			if req.System != "Be kind." || !strings.HasPrefix(history, "Say 0: ") || !strings.Contains(history, prompt) {
				t.Fatalf("turn %d lacks its task: %s", turn, history)
			}
			if newest := req.Messages[len(req.Messages)-1]; newest.Role == llm.Tool && newest.Results[0].Text != prose(100) {
				t.Fatalf("in turn %d the newest result is %q", turn, newest.Results[0].Text)
			}
		}
	}
	for i := range 20 {
		if !slices.Contains(fact.FindAllString(said(s.Result().Messages), -1), fmt.Sprint("fact", i)) {
			t.Errorf("fact%d is lost", i)
		}
	}
	records := recordsOf(t, throughJSON(t, j))
	must(t, fsm.Verify(records, guards.Policy{}))
	loaded, err := fsm.Inspect(t.Context(), j)
	must(t, err)
	if toJSON(t, loaded.Messages) != toJSON(t, s.Result().Messages) {
		t.Error("the journal gives another history")
	}
	t.Logf("%d summaries and %d refused requests for %d steps", countKind(records, fsm.EventSummary), model.refused, loaded.Steps)
}

func TestOldArgumentsAreStubbedBeforeAnySummary(t *testing.T) {
	made := 0
	model := &window{bytes: 12000, answer: func(llm.Request) llm.Reply {
		made++
		if made > 8 {
			return llm.Reply{Text: "Written."}
		}
		return llmtest.Call("write", fmt.Sprintf(`{"path":"ch%d","content":%q}`, made, prose(600))).Reply
	}}
	result, err := newAgent(t, model, trusting, fsm.WithTools(fixed("write", "ok"))).Run(t.Context(), "Write.")
	must(t, err)
	var oldest struct{ Path, Content string }
	must(t, json.Unmarshal([]byte(result.Messages[1].Calls[0].Args), &oldest))
	if oldest.Path != "ch1" || !strings.Contains(oldest.Content, "removed") || !strings.Contains(result.Messages[15].Calls[0].Args, prose(600)) {
		t.Errorf("the oldest call is %+v, and the newest %.80s", oldest, result.Messages[15].Calls[0].Args)
	}
	if n := countKind(recordsOf(t, result.Journal), fsm.EventSummary); n > 0 {
		t.Errorf("there were %d summaries", n)
	}
	if !strings.Contains(model.asked[1].Messages[1].Calls[0].Args, prose(600)) {
		t.Error("an earlier request was changed")
	}
}

func longHistory(turns int) (history []llm.Message) {
	for i := range turns {
		history = append(history, llm.Message{Role: llm.User, Text: fmt.Sprint("fact", i/20, " ", prose(30))}, llm.Message{Role: llm.Assistant, Text: prose(30)})
	}
	return history
}

func TestAFullContextCanGoOn(t *testing.T) {
	off := fsm.WithPolicy(guards.Policy{Compaction: guards.CompactionPolicy{Summaries: new(false)}})
	on := fsm.WithPolicy(guards.Policy{Compaction: guards.CompactionPolicy{Summaries: new(true)}})
	for _, mute := range []bool{false, true} {
		// The history is fifteen times the window.
		agent := newAgent(t, &window{bytes: 4000, mute: mute})
		result, _ := agent.Run(t.Context(), "Well?", fsm.WithHistory(longHistory(200)), off)
		if result.Reason != states.ModelError {
			t.Fatalf("without summaries the run ended for %s", result.Reason)
		}
		result, err := agent.Resume(t.Context(), result.Journal, on)
		must(t, err)
		if !mute && len(slices.Compact(fact.FindAllString(said(result.Messages[1:]), -1))) < 10 {
			t.Errorf("facts are lost: %s", said(result.Messages))
		}

		// A prompt that alone is too long fails, but the next one is answered.
		result, _ = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt(prose(2000)))
		if !strings.Contains(result.Cause, "the context is full") {
			t.Errorf("the cause is %q", result.Cause)
		}
		_, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("Sorry."))
		must(t, err)
		must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}))
	}
}

func TestSummariesComeAheadOfTimeAndCountAgainstTheBudget(t *testing.T) {
	model := &window{bytes: 6000}
	agent := newAgent(t, model, fsm.WithPolicy(guards.Policy{Compaction: guards.CompactionPolicy{Tokens: 1000}}))
	result, err := agent.Run(t.Context(), "Hello.")
	for i := 0; i < 60 && err == nil; i++ {
		result, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt(prose(30)))
	}
	must(t, err)
	records, replies := recordsOf(t, result.Journal), 0
	for _, rec := range records {
		if rec.Reply != nil {
			replies += rec.Reply.Usage.Input
		}
	}
	if n := countKind(records, fsm.EventSummary); model.refused > 0 || n == 0 || n > 10 || result.Usage.Input <= replies || result.Steps != 61 {
		t.Errorf("%d refusals, %d summaries, %d tokens of which %d are the replies', %d steps", model.refused, n, result.Usage.Input, replies, result.Steps)
	}
}

func TestAHostMeetsASummaryOnlyIfItOptsIn(t *testing.T) {
	for optsIn, want := range map[bool]fsm.EffectKind{false: fsm.EffectFinished, true: fsm.EffectSummary} {
		m := fsm.NewMachine()
		var conv fsm.Conversation
		step := func(ev fsm.Event) {
			rec, err := m.Step(ev)
			must(t, err)
			conv.Apply(rec)
		}
		step(fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{}})
		step(fsm.Event{Kind: fsm.EventPrompt, Text: "Well?", History: longHistory(10)})
		step(fsm.Event{Kind: fsm.EventError, Err: &llm.Error{Class: llm.ContextFull}, Summarisable: optsIn && conv.CanSummarise()})
		e := m.Pending()[0]
		if e.Kind != want {
			t.Fatalf("the effect is %s, want %s", e.Kind, want)
		}
		if optsIn {
			step(conv.SummaryEvent(e, llm.Reply{Text: "The gist."}))
			if history := conv.Request().Messages; m.Pending()[0].Kind != fsm.EffectRequest || len(history) > 14 || !strings.HasSuffix(history[1].Text, "The gist.") {
				t.Errorf("the history is %s", said(history))
			}
		}
	}
}

func TestAFirstPromptThatIsTooLongDoesNotEndTheChat(t *testing.T) {
	for name, prompts := range map[string][]string{
		"alone":              {prose(3000)},
		"with the next":      {prose(600), prose(500)},
		"it is not at fault": {prose(200), prose(3000)},
	} {
		agent := newAgent(t, &window{bytes: 4000})
		result, err := agent.Run(t.Context(), prompts[0])
		for _, prompt := range prompts[1:] {
			result, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt(prompt))
		}
		if err == nil {
			t.Fatalf("%s: the context was not full", name)
		}
		result, err = agent.Resume(t.Context(), result.Journal, fsm.WithPrompt("Sorry."))
		must(t, err)
		if whole := result.Messages[0].Text == prompts[0]; whole != (name == "it is not at fault") {
			t.Errorf("%s: the history is %.200s", name, said(result.Messages))
		}
		must(t, fsm.Verify(recordsOf(t, result.Journal), guards.Policy{}))
	}
}
