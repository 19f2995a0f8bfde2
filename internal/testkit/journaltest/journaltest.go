// Package journaltest is the contract of [fsm.Journal], as a test that every
// journal passes.
package journaltest

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// Open returns the journal of a run, empty the first time. A later call with the
// same id stands for another process, after the earlier journal has been closed.
type Open func(t *testing.T, runID string) fsm.Journal

// Run tests the journals that open returns.
func Run(t *testing.T, open Open) {
	for name, test := range map[string]func(*testing.T, func() fsm.Journal){
		"keeps-records":     keepsRecords,
		"refuses-wrong-seq": refusesWrongSeq,
		"one-writer-wins":   oneWriterWins,
		"children":          children,
		"resumes-sub-agent": resumesSubAgent,
	} {
		t.Run(name, func(t *testing.T) {
			var last fsm.Journal
			t.Cleanup(func() { release(t, last) })
			test(t, func() fsm.Journal {
				release(t, last)
				last = open(t, name)
				return last
			})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func release(t *testing.T, j fsm.Journal) {
	t.Helper()
	if c, ok := j.(io.Closer); ok {
		must(t, c.Close())
	}
}

const awkward = "NUL \x00, <b>&</b>, \u2028, \\u0000, '\"; 雨 🌧\r\n"

// Sample returns the records of a run that is hard to store.
func Sample(t *testing.T, runID string) []fsm.Record {
	t.Helper()
	reply := llm.Reply{
		Text:    strings.Repeat(awkward, 60_000),
		Calls:   []llm.Call{{Name: "write", Args: "{}"}},
		Payload: &llm.Payload{API: "test", Data: json.RawMessage(`{"z":12345678901234567890,"a":"\ud800"}`)},
	}
	var records []fsm.Record
	machine := fsm.NewMachine()
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: &fsm.Config{RunID: runID, Tools: []tools.Spec{{Name: "write"}}}},
		{Kind: fsm.EventPrompt, Text: awkward},
		{Kind: fsm.EventReply, Reply: &reply},
		{Kind: fsm.EventStart, Step: 1, Index: 1},
		{Kind: fsm.EventNote, Step: 1, Index: 1, Notes: map[string]string{awkward: awkward}},
		{Kind: fsm.EventResult, Step: 1, Index: 1, Result: &llm.Result{Text: awkward}},
		{Kind: fsm.EventCancel},
	} {
		rec, err := machine.Step(ev)
		must(t, err)
		records = append(records, rec)
	}
	return records
}

func fill(t *testing.T, j fsm.Journal, records []fsm.Record) {
	t.Helper()
	for _, rec := range records {
		must(t, j.Append(t.Context(), rec))
	}
}

func holds(t *testing.T, j fsm.Journal, want []fsm.Record) {
	t.Helper()
	got, err := j.Records(t.Context())
	must(t, err)
	if len(got) != len(want) {
		t.Fatalf("the journal has %d records, want %d", len(got), len(want))
	}
	for i := range got {
		a, errA := json.Marshal(got[i])
		b, errB := json.Marshal(want[i])
		if errA != nil || errB != nil || string(a) != string(b) {
			t.Fatalf("record %d is\n%.300s\nwant\n%.300s", i+1, a, b)
		}
	}
}

func keepsRecords(t *testing.T, open func() fsm.Journal) {
	records, j := Sample(t, "kept"), open()
	holds(t, j, nil)
	fill(t, j, records[:3])
	holds(t, j, records[:3])
	fill(t, open(), records[3:])
	holds(t, open(), records)
}

func refusesWrongSeq(t *testing.T, open func() fsm.Journal) {
	records, j := Sample(t, "seq"), open()
	for have := range 2 {
		// A record that is there is refused too, or two writers could both start a call.
		for _, seq := range []int{-1, 0, have, have + 2} {
			rec := records[max(seq-1, 0)]
			if rec.Seq = seq; j.Append(t.Context(), rec) == nil {
				t.Fatalf("a journal of %d records took record %d", have, seq)
			}
		}
		fill(t, j, records[have:have+1])
	}
	holds(t, open(), records[:2])
}

func oneWriterWins(t *testing.T, open func() fsm.Journal) {
	records, j := Sample(t, "race"), open()
	for _, rec := range records {
		var wins atomic.Int64
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				if j.Append(t.Context(), rec) == nil {
					wins.Add(1)
				}
			})
		}
		if writers.Wait(); wins.Load() != 1 {
			t.Fatalf("record %d was appended %d times", rec.Seq, wins.Load())
		}
	}
	holds(t, j, records)
}

func children(t *testing.T, open func() fsm.Journal) {
	child := func(parent fsm.Journal, step, index int) fsm.Journal {
		j, err := parent.Child(t.Context(), step, index)
		must(t, err)
		return j
	}
	top, middle, bottom := Sample(t, "top")[:2], Sample(t, "top-1.11")[:2], Sample(t, "top-1.11-1.11")[:1]
	for _, check := range []func(*testing.T, fsm.Journal, []fsm.Record){fill, holds} {
		j := open()
		check(t, j, top)
		below := child(j, 1, 11)
		check(t, below, middle)
		lowest := child(below, 1, 11)
		check(t, lowest, bottom)
		other := child(j, 11, 1)
		holds(t, other, nil)
		for _, j := range []fsm.Journal{below, lowest, other} {
			release(t, j)
		}
	}
}

func resumesSubAgent(t *testing.T, open func() fsm.Journal) {
	sub, err := fsm.NewAgent(llmtest.Script(llmtest.Call("deploy", "{}"), llmtest.Say("Deployed.")), fsm.WithTools(deploy{}))
	must(t, err)
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Call("ops", `{"task":"Deploy."}`), llmtest.Say("Done.")), fsm.WithTools(sub.AsTool("ops", "")))
	must(t, err)
	result, err := agent.Run(t.Context(), "Ship it.", fsm.WithJournal(open()))
	must(t, err)
	if len(result.Waiting) != 1 {
		t.Fatalf("%d calls wait, want 1", len(result.Waiting))
	}
	result, err = agent.Resume(t.Context(), open(), fsm.WithDecision("1.1/1.1", fsm.Approve()))
	must(t, err)
	if got := result.Messages[2].Results[0].Text; result.State != states.Done || got != "Deployed." {
		t.Errorf("the run is %s, and the sub-agent said %q", result.State, got)
	}
}

type deploy struct{}

func (deploy) Spec() tools.Spec { return tools.Spec{Name: "deploy", Approval: true} }

func (deploy) Call(context.Context, tools.Invocation) (tools.Output, error) {
	return tools.Output{Text: "ok"}, nil
}
