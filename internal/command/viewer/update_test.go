package viewer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
)

// follower asks as a page does, and says in brief what each answer held.
type follower struct {
	*testing.T
	viewer *Viewer
	question
}

func (f *follower) want(want string) {
	f.Helper()
	f.viewer.nextLook = time.Time{}
	u, err := f.viewer.update(f.Context(), f.question)
	if err != nil {
		f.Fatal(err)
	}
	f.listedAt, f.openedAt = u.Revision, u.Revision
	var got []string
	if u.Overview != nil {
		got = append(got, fmt.Sprint(len(u.Overview.Keys), " runs"))
		for _, r := range u.Overview.Runs {
			got = append(got, fmt.Sprintf("%s running=%v", filepath.Base(r.Key), r.Running))
		}
	}
	if u.Timeline != nil {
		got = append(got, fmt.Sprint(len(u.Timeline.Entries), " entries"))
	}
	if strings.Join(got, ", ") != want {
		f.Errorf("got %q, want %s", got, want)
	}
}

func TestUpdatesHoldOnlyWhatChanged(t *testing.T) {
	whole, _ := os.ReadFile(eventfulJournal(t))
	lines := slices.Collect(strings.Lines(string(whole)))
	dir := t.TempDir()
	path := filepath.Join(dir, "b.jsonl")
	f := follower{T: t, viewer: open(t, dir), question: question{run: path, changes: `{"budget":{"steps":50}}`}}
	f.want("0 runs")

	save(t, path, strings.Join(lines[:3], ""))
	writer, err := journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	f.want("1 runs, b.jsonl running=true, 1 entries")
	f.want("")
	other := save(t, filepath.Join(dir, "a.json"), oneLine(t, finished))
	f.want("2 runs, a.json running=false")
	save(t, path, strings.Join(lines[:4], "")+lines[4][:20])
	f.want("2 runs, b.jsonl running=true, 2 entries")
	_ = writer.Close()
	f.want("2 runs, b.jsonl running=false, 2 entries")
	if writer, err = journal.Open(path); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	f.want("2 runs, b.jsonl running=true, 2 entries")
	_ = os.Remove(other)
	f.want("1 runs")
}

func TestStandardInputIsReadOnce(t *testing.T) {
	v, err := Open(t.Context(), []string{"-"}, strings.NewReader(oneLine(t, finished)), guards.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	f := follower{T: t, viewer: v}
	f.want("1 runs, - running=false")
	f.want("")
}

func TestSubAgentsComeWithTheirParent(t *testing.T) {
	f := follower{T: t, viewer: open(t, "../../../fixtures/v1/command.jsonl")}
	f.want("3 runs, command.jsonl running=false, 2d2732484e0d7bb6-2.1.jsonl running=false, 2d2732484e0d7bb6-3.1.jsonl running=false")
}

func TestIdleLimits(t *testing.T) {
	p := guards.Policy{Budget: guards.Budget{Steps: 9, Tokens: 5, Cost: 1, Time: time.Hour}}
	for path, want := range map[string]string{
		looping:                              "budget.cost budget.time budget.tokens",
		"../../../fixtures/v1/library.jsonl": "budget.cost",
	} {
		o, err := play(open(t, path).runs[0].Run, p)
		if err != nil || strings.Join(o.Idle, " ") != want {
			t.Errorf("%s: got %+v, %v; want %s", path, o, err, want)
		}
	}
}
