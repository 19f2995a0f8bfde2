package viewer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
)

const (
	looping  = "../../../fixtures/viewer/looping.json"
	finished = "../../../fixtures/viewer/finished.json"
	hostile  = "testdata/hostile.json"
)

func open(t testing.TB, paths ...string) *Viewer {
	t.Helper()
	v, err := Open(t.Context(), paths, nil, guards.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func save(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// oneLine returns a transcript's file as a line of JSON Lines.
func oneLine(t testing.TB, path string) string {
	t.Helper()
	var line bytes.Buffer
	data, err := os.ReadFile(path)
	if err := errors.Join(err, json.Compact(&line, data)); err != nil {
		t.Fatal(err)
	}
	return line.String() + "\n"
}

func writeFile(t *testing.T, v *Viewer) []byte {
	t.Helper()
	var page bytes.Buffer
	if err := v.WriteFile(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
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
	if len(v.problems) > 0 {
		t.Errorf("the input has problems: %q", v.problems)
	}
	for _, r := range v.runs {
		s, err := play(r.Run, p)
		line, narrateErr := narrate(r.Run, p)
		if err := errors.Join(err, narrateErr); err != nil {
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
				if verdict.Mark == 0 {
					continue
				}
				if found++; verdict.Guard == "repeat" && e.Calls[verdict.Index-1].Streak < 2 {
					t.Errorf("%s #%d: step %d has a repeat notice and no streak", s.Source, s.Index, e.Step)
				}
			}
		}
		if steps != s.Steps || calls != s.Calls || found != len(s.Findings)+len(s.Denials) {
			t.Errorf("%s #%d: %d steps, %d calls, %d findings; want %d, %d, %d",
				s.Source, s.Index, steps, calls, found, s.Steps, s.Calls, len(s.Findings))
		}
	}
}

func TestTimelinesAgreeWithReports(t *testing.T) {
	played, err := scenario.WriteJournals(t.Context(), "../../../fixtures/scenarios", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	v := open(t, append(played, looping, hostile, "../../../fixtures/transcripts")...)
	checkTimelines(t, v, guards.Policy{})
	checkTimelines(t, v, guards.Policy{
		Repeat: guards.RepeatPolicy{Threshold: 2, Match: "tool"},
		Nudge:  guards.NudgePolicy{OnFinish: new(true)}, Budget: guards.Budget{Steps: 2, CallsPerStep: 1},
	})
}

// BenchmarkReplay5000 is the server's part in a change of policy.
func BenchmarkReplay5000(b *testing.B) {
	v := open(b, save(b, filepath.Join(b.TempDir(), "runs.jsonl"), strings.Repeat(oneLine(b, looping), 5000)))
	h := v.Handler()
	for steps := 100; b.Loop(); steps++ {
		request(h, "GET", "localhost", "/api/runs?policy="+url.QueryEscape(fmt.Sprintf(`{"budget":{"steps":%d}}`, steps)))
	}
}
