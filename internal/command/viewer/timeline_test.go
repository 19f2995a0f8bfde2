package viewer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
	"github.com/agentfsm/agentfsm/transitions"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// eventfulJournal has a retry, a nudge, an approval, a denial and a halt by a user's guard.
func eventfulJournal(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.jsonl")
	file, err := journal.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	machine := fsm.NewMachine(guards.OnCall("picky", func(_ *guards.View, c *guards.Call) guards.Verdict {
		return map[string]guards.Verdict{
			`{"n":1}`: {Action: guards.Ask}, `{"n":2}`: {Action: guards.Deny, Text: "No."}, `{"n":3}`: {Action: guards.Halt, Cause: "too far"},
		}[c.Args]
	}))
	put := func(n int) llm.Call { return llm.Call{Name: "put", Args: fmt.Sprintf(`{"n":%d}`, n)} }
	config := &fsm.Config{Guards: []string{"picky"}, Tools: []tools.Spec{{Name: "put"}}, Host: []byte(`"private"`)}
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: config},
		{Kind: fsm.EventPrompt, Text: "Go."},
		{Kind: fsm.EventError, Err: &llm.Error{Class: llm.Transient, Message: "busy"}},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Payload: &llm.Payload{API: "x", Data: []byte(`"private"`)}}},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{put(1), put(2)}}},
		{Kind: fsm.EventApproval, Step: 2, Index: 1, Approved: true},
		{Kind: fsm.EventStart, Step: 2, Index: 1},
		{Kind: fsm.EventResult, Step: 2, Index: 1, Result: &llm.Result{Text: "ok"}, Notes: map[string]string{"k": "private"}},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{put(3)}}},
	} {
		rec, err := machine.Step(ev)
		if err == nil {
			err = file.Append(t.Context(), rec)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestJournal(t *testing.T) {
	v := open(t, eventfulJournal(t))
	line, err := narrate(v.runs[0].Run, guards.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range line.Entries {
		s := fmt.Sprint(e.Kind, " ", e.Step)
		for _, w := range e.Verdicts {
			s += fmt.Sprintf(", %s %s on %s (%d)", w.Guard, w.Action, e.Edges[w.Edge].Edge, w.Mark)
		}
		got = append(got, s)
	}
	want := []string{
		"prompt 0",
		"error 1, retry retry on retry (0)",
		"reply 1, nudge nudge on nudge (1)",
		"reply 2, picky ask on call (2), picky deny on call (3)",
		"reply 3, picky halt on halt (4), machine deny on halt (0)",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if calls := line.Entries[3].Calls; !calls[0].Approved || *calls[0].Result != "ok" || calls[1].Result != nil {
		t.Errorf("step 2 has the calls %+v", calls)
	}
	checkTimelines(t, v, guards.Policy{Repeat: guards.RepeatPolicy{Threshold: 2, Match: "tool"}})

	records, _ := v.runs[0].Records(guards.Policy{})
	var drawn diagram.Diagram
	drawn.AddRun(records)
	if names := drawn.Guards[transitions.CallHook]; names[len(names)-1] != "picky" {
		t.Errorf("the call hook has the guards %q", names)
	}
	if page := string(writeFile(t, v)); strings.Contains(page, `"private"`) || !strings.Contains(page, `"cause":"too far","severity"`) {
		t.Error("the file holds a payload, note or host's setup, or its list lacks the cause")
	}
}

func TestOnlyRealPicturesAreShown(t *testing.T) {
	png := func(size int) []byte { return append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, size)...) }
	var shown []bool
	for _, a := range new(album).add([]llm.Attachment{
		{MediaType: "image/svg+xml", Data: []byte("<svg/>")}, {MediaType: "text/html", Data: png(1)},
		{MediaType: "application/pdf", Data: []byte("%PDF-1.4")},
		{MediaType: "image/png", Data: png(9 << 20)}, {MediaType: "image/png", Data: png(9 << 20)},
	}) {
		shown = append(shown, a.Image != "")
	}
	if diff := cmp.Diff([]bool{false, false, false, true, false}, shown); diff != "" {
		t.Error(diff)
	}
}

func TestRecordsBetweenACallAndItsResult(t *testing.T) {
	machine, n := fsm.NewMachine(), &narrator{run: finding.NewTally()}
	config := &fsm.Config{RunID: "r", Tools: []tools.Spec{{Name: "helper", Idempotent: true}}, SubAgents: []string{"helper"}}
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: config},
		{Kind: fsm.EventPrompt, Text: "Go."},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{{Name: "helper", Args: "{}"}}}},
		{Kind: fsm.EventStart, Step: 1, Index: 1},
		{Kind: fsm.EventSteer, Text: "In French."},
		{Kind: fsm.EventCancel, Step: 1, Index: 1},
		{Kind: fsm.EventPrompt},
		{Kind: fsm.EventResult, Step: 1, Index: 1, Result: &llm.Result{Text: "ok"}},
		{Kind: fsm.EventCancel, Text: "Voil"},
	} {
		rec, err := machine.Step(ev)
		if err != nil {
			t.Fatal(err)
		}
		n.add(&rec)
	}
	step := n.Entries[1]
	if c := step.Calls[0]; c.Result == nil || c.SubAgent != "r-1.1" || step.Asides[0].Text != "In French." || n.Entries[2].Asides[0].Text != "Voil" {
		t.Errorf("got %+v and %+v", step, n.Entries[2])
	}
}
