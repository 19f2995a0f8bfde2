package postgres_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// opener returns the journal of a run, empty the first time. A later call with the
// same id stands for another process, after the earlier journal has been closed.
type opener func(t *testing.T, runID string) fsm.Journal

// contract holds the journals that open returns to the contract of [fsm.Journal].
func contract(t *testing.T, open opener) {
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

func release(t *testing.T, j fsm.Journal) {
	t.Helper()
	if c, ok := j.(io.Closer); ok {
		check(t, c.Close())
	}
}

const awkward = "NUL \x00, <b>&</b>, \u2028, \\u0000, '\"; 雨 🌧\r\n"

// sample returns the records of a run that is hard to store.
func sample(t *testing.T, runID string) []fsm.Record {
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
		check(t, err)
		records = append(records, rec)
	}
	return records
}

func fill(t *testing.T, j fsm.Journal, records []fsm.Record) {
	t.Helper()
	for _, rec := range records {
		check(t, j.Append(t.Context(), rec))
	}
}

func holds(t *testing.T, j fsm.Journal, want []fsm.Record) {
	t.Helper()
	got, err := j.Records(t.Context())
	check(t, err)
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
	records, j := sample(t, "kept"), open()
	holds(t, j, nil)
	fill(t, j, records[:3])
	holds(t, j, records[:3])
	fill(t, open(), records[3:])
	holds(t, open(), records)
}

func refusesWrongSeq(t *testing.T, open func() fsm.Journal) {
	records, j := sample(t, "seq"), open()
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
	records, j := sample(t, "race"), open()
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
		check(t, err)
		return j
	}
	top, middle, bottom := sample(t, "top")[:2], sample(t, "top-1.11")[:2], sample(t, "top-1.11-1.11")[:1]
	for _, visit := range []func(*testing.T, fsm.Journal, []fsm.Record){fill, holds} {
		j := open()
		visit(t, j, top)
		below := child(j, 1, 11)
		visit(t, below, middle)
		lowest := child(below, 1, 11)
		visit(t, lowest, bottom)
		other := child(j, 11, 1)
		holds(t, other, nil)
		for _, j := range []fsm.Journal{below, lowest, other} {
			release(t, j)
		}
	}
}

func resumesSubAgent(t *testing.T, open func() fsm.Journal) {
	sub, err := fsm.NewAgent(llmtest.Script(llmtest.Call("deploy", "{}"), llmtest.Say("Deployed.")), fsm.WithTools(deploy{}))
	check(t, err)
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Call("ops", `{"task":"Deploy."}`), llmtest.Say("Done.")), fsm.WithTools(sub.AsTool("ops", "")))
	check(t, err)
	result, err := agent.Run(t.Context(), "Ship it.", fsm.WithJournal(open()))
	check(t, err)
	if len(result.Waiting) != 1 {
		t.Fatalf("%d calls wait, want 1", len(result.Waiting))
	}
	result, err = agent.Resume(t.Context(), open(), fsm.WithDecision("1.1/1.1", fsm.Approve()))
	check(t, err)
	if got := result.Messages[2].Results[0].Text; result.State != states.Done || got != "Deployed." {
		t.Errorf("the run is %s, and the sub-agent said %q", result.State, got)
	}
}

type deploy struct{}

func (deploy) Spec() tools.Spec { return tools.Spec{Name: "deploy", Approval: true} }

func (deploy) Call(context.Context, tools.Invocation) (tools.Output, error) {
	return tools.Output{Text: "ok"}, nil
}

func TestFileContract(t *testing.T) {
	dir := t.TempDir()
	contract(t, func(t *testing.T, runID string) fsm.Journal {
		path := filepath.Join(dir, runID+".jsonl")
		j, err := journal.Create(path)
		if errors.Is(err, fs.ErrExist) {
			j, err = journal.Open(path)
		}
		check(t, err)
		return j
	})
}

func TestMemoryContract(t *testing.T) {
	earlier := map[string]*fsm.MemoryJournal{}
	contract(t, func(t *testing.T, runID string) fsm.Journal {
		j := new(fsm.MemoryJournal)
		if earlier[runID] != nil {
			data, err := json.Marshal(earlier[runID])
			check(t, err)
			check(t, json.Unmarshal(data, j))
		}
		earlier[runID] = j
		return j
	})
}

func TestStoreContract(t *testing.T) {
	onBothStores(t, func(t *testing.T, p place) {
		contract(t, func(_ *testing.T, runID string) fsm.Journal {
			p.a, p.b = p.b, p.a
			return p.a.Journal(runID)
		})
	})
}
