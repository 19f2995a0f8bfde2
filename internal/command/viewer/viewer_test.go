package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/viewer/browsertest"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/replay"
)

const (
	looping  = "../../../fixtures/viewer/looping.json"
	finished = "../../../fixtures/viewer/finished.json"
	hostile  = "testdata/hostile.json"
)

func open(t testing.TB, paths ...string) *Viewer {
	t.Helper()
	v := &Viewer{}
	for run, err := range batch.Map(t.Context(), &batch.Batch{Paths: paths}, func(r replay.Run) (replay.Run, error) { return r, nil }) {
		if err != nil {
			t.Fatal(err)
		}
		v.Runs = append(v.Runs, run)
	}
	return v
}

func writeFile(t *testing.T, v *Viewer) []byte {
	t.Helper()
	var page bytes.Buffer
	if err := v.WriteFile(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func TestInChromium(t *testing.T) {
	v := open(t, finished, looping, hostile)
	v.Runs[2].Source = `<img src=x onerror="window.hacked=1">`
	v.Problems = []string{v.Runs[2].Source}
	for i := range 5000 - len(v.Runs) {
		v.Runs = append(v.Runs, v.Runs[0])
		v.Runs[len(v.Runs)-1].Meta = map[string]json.RawMessage{"trial": fmt.Append(nil, i)}
	}
	few := *v
	few.Runs = v.Runs[:3]
	file := filepath.Join(t.TempDir(), "runs.html")
	if err := os.WriteFile(file, writeFile(t, &few), 0o600); err != nil {
		t.Fatal(err)
	}
	small, large := httptest.NewServer(handler(t, &few)), httptest.NewServer(handler(t, v))
	defer small.Close()
	defer large.Close()
	browsertest.Run(t, "testdata/viewer.mjs", small.URL, large.URL, file)
}

func TestTextCannotLeaveItsElement(t *testing.T) {
	page := string(writeFile(t, open(t, hostile)))
	// The boot data, one run, and the script.
	if opened, closed := strings.Count(page, "<script"), strings.Count(page, "</script"); opened != 3 || closed != 3 {
		t.Errorf("%d scripts open and %d close, want 3", opened, closed)
	}
	for _, raw := range []string{"<img", "<!--", "\x1b", `\u001b`, "connect-src"} {
		if strings.Contains(page, raw) {
			t.Errorf("the file holds %q", raw)
		}
	}
}

func TestEveryModuleIsLinked(t *testing.T) {
	linked := map[string]bool{}
	if script := link("main.js", linked); strings.Contains(script, "\nimport ") {
		t.Error(`an import is left: write it as import { name } from "./module.js";`)
	}
	files, _ := filepath.Glob("web/*.js")
	for _, file := range files {
		if !linked[filepath.Base(file)] {
			t.Errorf("nothing imports %s", file)
		}
	}
}

func TestArguments(t *testing.T) {
	for args, want := range map[string][]argument{
		"": nil, " {} ": nil, "[1]": {{"", "[1]"}}, `{"a":`: {{"", `{"a":`}},
		`{"z":"x\ny","a":12345678901234567890,"n":null,"z":{"b":1.0}}`: {
			{"z", "x\ny"}, {"a", "12345678901234567890"}, {"n", "null"}, {"z", `{"b":1.0}`},
		},
	} {
		if got := arguments(args); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

// checkTimelines wants each run's timeline to hold all that its report counts.
func checkTimelines(t *testing.T, v *Viewer, p guards.Policy) {
	t.Helper()
	o, err := v.overview(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range o.Runs {
		line, err := v.timeline(i, p)
		if err != nil {
			t.Fatal(err)
		}
		steps, calls, found := 0, 0, 0
		for _, e := range line.Entries {
			if calls += len(e.Calls); e.Kind == "reply" {
				steps++
			}
			for _, verdict := range e.Verdicts {
				if verdict.Edge >= len(e.Edges) {
					t.Errorf("%s #%d: a verdict of step %d has no edge", s.Source, s.Index, e.Step)
				}
				if verdict.Finding == 0 {
					continue
				}
				if found++; verdict.Guard == "repeat" && e.Calls[verdict.Index-1].Streak < 2 {
					t.Errorf("%s #%d: step %d has a repeat notice and no streak", s.Source, s.Index, e.Step)
				}
			}
		}
		if steps != s.Steps || calls != s.Calls || found != len(s.Findings) {
			t.Errorf("%s #%d: %d steps, %d calls, %d findings; want %d, %d, %d",
				s.Source, s.Index, steps, calls, found, s.Steps, s.Calls, len(s.Findings))
		}
	}
}

func TestTimelinesAgreeWithReports(t *testing.T) {
	v := open(t, looping, hostile, "../../../fixtures/transcripts")
	checkTimelines(t, v, guards.Policy{})
	checkTimelines(t, v, guards.Policy{
		Repeat: guards.RepeatPolicy{Threshold: 2, Match: guards.MatchTool},
		Nudge:  guards.NudgePolicy{OnFinish: new(true)}, Budget: guards.Budget{Steps: 2, CallsPerStep: 1},
	})
}

func TestPublicRecordings(t *testing.T) {
	checkTimelines(t, open(t, shareddata.Path(t, "transcripts")), guards.Policy{})
}

// BenchmarkReplay5000 is the server's part in a change of policy.
func BenchmarkReplay5000(b *testing.B) {
	v := open(b, looping)
	v.Runs = slices.Repeat(v.Runs, 5000)
	for b.Loop() {
		if err := v.writePage(b.Context(), io.Discard, true); err != nil {
			b.Fatal(err)
		}
	}
}
