package fsm_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
)

// crashWorld is a world of one prompt that nobody cancels.
func crashWorld(t *rapid.T) world {
	w := worldGen.Draw(t, "world")
	w.CancelAt, w.FollowUps, w.Policy.Budget.Steps = 0, nil, min(w.Policy.Budget.Steps, 8)
	w.Crosses = false // After a crash such a message would be in time for its request.
	if w.Guard == "nag" {
		w.Guard = "" // a hundred failures in a row would only make the test slow
	}
	return w
}

// pastRules are rules about a run's past, which a resumed run must remember.
var pastRules = []guards.Rule{
	{Name: "read-first", Tool: "write", When: `calls("read").size() == 0`, Action: guards.RuleDeny},
	{Name: "only-once", Tool: "p*", When: `calls(tool).size() > 0`, Action: guards.RuleDeny},
	{Name: "cap", Tool: "*", When: `sum(calls("*").map(c, c.args.?n.orValue(0))) > 1`, Action: guards.RuleAsk},
	{Name: "seen", Tool: "read", When: `seen("1.1")`, Action: guards.RuleHalt},
	{Name: "may-fail", Tool: "send", When: `last("*").tool == "read"`, Action: guards.RuleAllow},
	{Name: "finish", At: "finish", When: `calls("write").size() == 0`, Action: guards.RuleNudge, Text: "Write."},
}

// fullWorld is a crashWorld that may also have phases, rules with and without conditions,
// restarts, a guard that remembers or rewrites, and a request that outlasts the time budget.
func fullWorld(t *rapid.T) world {
	w := crashWorld(t)
	w.Policy.Restart.Enable = new(rapid.Bool().Draw(t, "restart"))
	if w.HasTools && rapid.Bool().Draw(t, "has a workflow") {
		w.Policy.Workflow = workflowGen.Draw(t, "workflow")
		w.Policy.Rules = []guards.Rule{{Tool: "write", Args: map[string]string{"do": "fail"}, Action: guards.RuleAsk}}
	}
	for _, rule := range pastRules {
		if w.HasTools && rapid.Bool().Draw(t, rule.Name) {
			w.Policy.Rules = append(w.Policy.Rules, rule)
		}
	}
	if w.Guard == "" {
		w.Guard = rapid.SampledFrom([]string{"", "remember", "rewrite"}).Draw(t, "new guard")
	}
	if rapid.IntRange(0, 4).Draw(t, "hangs") == 4 {
		w.Policy.Budget.Time = time.Hour
		w.Turns = append(w.Turns, turn{Fail: "hang"})
	}
	return w
}

// TestCrashAnywhere cuts a journal's file after every record and inside every
// record, and resumes each stump. For a longer go, add -rapid.checks=2000.
func TestCrashAnywhere(t *testing.T) {
	path, crashes := filepath.Join(t.TempDir(), "run.jsonl"), 0
	met := map[string]int{} // the kinds of record and verdict that a crash came in or after
	crashWith := func(t *rapid.T, w world) {
		_ = os.Remove(path)
		j, err := journal.Create(path)
		must(t, err)
		p := &play{world: w}
		result, err := p.agent(t).Run(context.Background(), "go", p.listen(), w.attachTo("go"), fsm.WithJournal(j))
		mustEnd(t, result, err)
		whole := recordsOf(t, j)
		must(t, j.Close())
		data, err := os.ReadFile(path)
		must(t, err)

		end := 0
		for line := range bytes.Lines(data) {
			for _, cut := range []int{end + rapid.IntRange(1, len(line)-1).Draw(t, "cut"), end + len(line)} {
				must(t, os.WriteFile(path, data[:cut], 0o600))
				j, err := journal.Open(path)
				must(t, err)
				// After the last record there is no crash left to have.
				if kept := recordsOf(t, j); len(kept) < len(whole) {
					crashes++
					resumeAndCompare(t, w, j, whole)
				}
				must(t, j.Close())
			}
			end += len(line)
		}
		for _, rec := range whole {
			met[string(rec.Kind)]++
			for _, v := range rec.Verdicts {
				met["verdict "+string(v.Action)]++
			}
		}
	}
	checkTimes(t, 0.4, func(t *rapid.T) {
		w := fullWorld(t)
		rapid.SyncTest(t, func(t *rapid.T) { crashWith(t, w) })
	})
	t.Logf("%d crashes, in runs with %v", crashes, met)
}

// fullDisk takes a given number of records.
type fullDisk struct {
	*fsm.MemoryJournal
	room int
}

var errDiskFull = errors.New("no space left")

func (d fullDisk) Append(ctx context.Context, rec fsm.Record) error {
	if rec.Seq > d.room {
		return errDiskFull
	}
	return d.MemoryJournal.Append(ctx, rec)
}

func TestJournalFailsAnywhere(t *testing.T) {
	failures := 0
	checkTimes(t, 1, func(t *rapid.T) {
		w := crashWorld(t)
		whole := recordsOf(t, (&play{world: w}).run(t).Journal)
		for room := range len(whole) {
			failures++
			p, disk := &play{world: w}, fullDisk{new(fsm.MemoryJournal), room}
			_, err := p.agent(t).Run(context.Background(), "go", p.listen(), w.attachTo("go"), fsm.WithJournal(disk), fsm.WithRunID("run"))
			if !errors.Is(err, errDiskFull) || !errors.Is(err, fsm.ErrJournal) {
				t.Fatalf("with room for %d records the error is %v", room, err)
			}
			kept := recordsOf(t, disk)
			for _, inv := range p.ran {
				if inv.WriteAhead != nil && !has(kept, fsm.EventStart, inv.Step, inv.Index) {
					t.Fatalf("call %d.%d ran before its start was written down", inv.Step, inv.Index)
				}
			}
			resumeAndCompare(t, w, throughJSON(t, disk.MemoryJournal), whole)
		}
	})
	t.Logf("%d failed appends", failures)
}

func has(records []fsm.Record, kind fsm.EventKind, step, index int) bool {
	return slices.ContainsFunc(records, func(r fsm.Record) bool { return r.Kind == kind && r.Step == step && r.Index == index })
}

// resumeAndCompare finishes the run in j, which holds a prefix of whole.
func resumeAndCompare(t tb, w world, j fsm.Journal, whole []fsm.Record) {
	kept := recordsOf(t, j)
	p := (&play{world: w}).from(kept)
	var result fsm.Result
	var err error
	switch agent := p.agent(t); len(kept) {
	case 0:
		result, err = agent.Run(context.Background(), "go", p.listen(), w.attachTo("go"), fsm.WithJournal(j), fsm.WithRunID(whole[0].Config.RunID))
	case 1:
		result, err = agent.Resume(context.Background(), j, p.listen(), w.attachTo("go"), fsm.WithPrompt("go"))
	default:
		// A message that the crash lost was not acknowledged, so its sender tries again.
		if next := whole[min(len(kept), len(whole)-1)]; next.Kind == fsm.EventSteer {
			must(t, fsm.Steer(context.Background(), j, next.Text, next.Attachments...))
		}
		result, err = agent.Resume(context.Background(), j, p.listen())
	}
	mustEnd(t, result, err)
	after := recordsOf(t, j)
	must(t, fsm.Verify(after, guards.Policy{}, w))

	for _, inv := range p.ran {
		reply := after[slices.IndexFunc(after, func(r fsm.Record) bool { return r.Kind == fsm.EventReply && r.Step == inv.Step })].Reply
		started := has(kept, fsm.EventStart, inv.Step, inv.Index)
		if has(kept, fsm.EventResult, inv.Step, inv.Index) || started && reply.Calls[inv.Index-1].Name != "put" || started != inv.Rerun {
			t.Fatalf("after %d records, call %d.%d ran again (rerun %t)", len(kept), inv.Step, inv.Index, inv.Rerun)
		}
	}
	// Unless the crash fell inside a call, the run is the uninterrupted one.
	same := len(whole)
	own := slices.DeleteFunc(slices.Clone(kept), func(r fsm.Record) bool { return r.Kind == fsm.EventSteer })
	if n := len(own); n > 0 && (own[n-1].Kind == fsm.EventStart || own[n-1].Kind == fsm.EventNote) {
		same, after = len(kept), after[:len(kept)]
	}
	if want, got := timeless(t, whole[:same]), timeless(t, after); !slices.Equal(want, got) {
		t.Fatalf("resumed after %d records:\n%s", len(kept), cmp.Diff(want, got))
	}
}
