package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/replay"
)

type labelled struct {
	replay.Run
	label  string
	counts string // steps and calls
}

func publicRuns(tb testing.TB) []labelled {
	table, err := os.ReadFile(shareddata.Path(tb, "transcripts-expected.tsv"))
	if err != nil {
		tb.Fatal(err)
	}
	var all []labelled
	files := map[string][]replay.Run{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		f := strings.Fields(row)
		if _, read := files[f[0]]; !read {
			files[f[0]] = readFile(tb, shareddata.Path(tb, "transcripts", filepath.FromSlash(f[0])))
		}
		if len(files[f[0]]) == 0 || fmt.Sprint(files[f[0]][0].Index) != f[1] {
			tb.Fatalf("%s has no run %s", f[0], f[1])
		}
		all = append(all, labelled{files[f[0]][0], f[2], f[3] + " " + f[4]})
		files[f[0]] = files[f[0]][1:]
	}
	for name, rest := range files {
		if len(rest) > 0 {
			tb.Errorf("%s has %d runs too many", name, len(rest))
		}
	}
	return all
}

func readFile(tb testing.TB, path string) (runs []replay.Run) {
	file, err := os.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for run, err := range replay.Read(file, path) {
		if err != nil {
			tb.Fatal(err)
		}
		runs = append(runs, run)
	}
	return runs
}

type score struct{ runs, repeated, halted, calls, saved int }

func scores(t *testing.T, runs []labelled, p guards.Policy) map[string]score {
	byLabel := map[string]score{}
	for _, run := range runs {
		report, err := run.Replay(p)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(report.Steps, report.Calls); got != run.counts {
			t.Errorf("%s %d: steps and calls are %s, want %s", run.Source, run.Index, got, run.counts)
		}
		has := func(guard string, action guards.Action) bool {
			return slices.ContainsFunc(report.Findings, func(f replay.Finding) bool { return f.Guard == guard && f.Action == action })
		}
		s := byLabel[run.label]
		s.runs, s.calls = s.runs+1, s.calls+report.Calls
		if has("repeat", guards.Notice) {
			s.repeated++
		}
		if has("loop", guards.Halt) {
			s.halted, s.saved = s.halted+1, s.saved+report.CallsAfterHalt
		}
		byLabel[run.label] = s
	}
	return byLabel
}

func TestPublicRecordings(t *testing.T) {
	runs := publicRuns(t)
	byDefault := scores(t, runs, guards.Policy{})
	byTool := scores(t, runs, guards.Policy{Repeat: guards.RepeatPolicy{Match: "tool"}})
	stuck, success, failure := byDefault["stuck"], byDefault["success"], byDefault["failure"]
	if len(runs) != 3796 || stuck.runs != 140 || success.runs != 1070 {
		t.Fatalf("%d runs, of them %d stuck and %d successful", len(runs), stuck.runs, success.runs)
	}
	t.Logf("repeat warns %d successful and %d stuck runs, and with match: tool %d and %d",
		success.repeated, stuck.repeated, byTool["success"].repeated, byTool["stuck"].repeated)
	if success.repeated != 8 || byTool["success"].repeated != 112 {
		t.Error("want 8 successful runs warned, and 112 with match: tool")
	}
	t.Logf("loop halts %d of %d stuck, %d of %d successful and %d of %d failed runs, and saves %d of the stuck runs' %d calls (%.1f%%)",
		stuck.halted, stuck.runs, success.halted, success.runs, failure.halted, failure.runs,
		stuck.saved, stuck.calls, 100*float64(stuck.saved)/float64(stuck.calls))
	if stuck.halted < 132 || success.halted > 3 || stuck.saved*100 < stuck.calls*55 {
		t.Error("want at least 132 stuck and at most 3 successful runs halted, and 55% of the calls saved")
	}
}
