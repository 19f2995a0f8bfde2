package summary_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
)

func TestGroups(t *testing.T) {
	g := summary.Groups{Key: "k"}
	for _, value := range []string{"10", "", "1.0", `"b"`, "1", "null", "1e0", "9007199254740993", "9007199254740992", "true", `""`, "2"} {
		r := replay.Report{Meta: map[string]json.RawMessage{}}
		if value != "" {
			r.Meta["k"] = json.RawMessage(value)
		}
		g.Add(&r)
	}
	var got []string
	for _, group := range g.List() {
		got = append(got, fmt.Sprint(group.Label(), ":", group.Runs))
	}
	if want := `[1:3 2:1 10:1 9007199254740992:1 9007199254740993:1 "":1 b:1 true:1 (none):2]`; fmt.Sprint(got) != want || g.Missing() != nil {
		t.Errorf("got  %v, %v\nwant %s", got, g.Missing(), want)
	}
}

func TestWorstRunsAndTokens(t *testing.T) {
	var s summary.Summary
	for i := range 30 {
		r := replay.Report{Source: "a", Index: i, State: states.Wait, Calls: 100}
		r.Findings = []replay.Finding{{Guard: "repeat", Action: guards.Notice, Call: 1, Tool: fmt.Sprint("t", i)}}
		if i%10 == 5 {
			r.Findings = append(r.Findings, replay.Finding{Guard: "budget", Action: guards.Halt})
			r.CallsAfterHalt, r.Tokens, r.TokensAfterHalt = i-5, 4000, 1000
		}
		s.Add(&r)
	}
	got := s.Overview(1) + s.Details()
	rest := got
	for _, want := range []string{
		"3,000 calls, 12,000 tokens (recorded for 3 runs)", "Halted: 3 runs (10.0%)", "30 calls (1.0%), 3,000 tokens (25.0%)",
		"and 20 more rows", "10 of 30 with findings", "run 25: 20 of 100 calls", "run 15:", "run 5:", "run 0:", "run 7:",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order:\n%s", want, got)
		}
	}
}

func TestARunThatWasOnlyNudgedToItsEndIsNotAmongTheWorst(t *testing.T) {
	var s summary.Summary
	nudges := []replay.Finding{{Guard: "nudge", Action: guards.Nudge}, {Guard: "nudge", Action: guards.Nudge}}
	s.Add(&replay.Report{Source: "fine", State: states.Done, Reason: states.Completed, Findings: nudges})
	if got := s.Details(); !strings.Contains(got, "nudge") || strings.Contains(got, "Worst") {
		t.Error(got)
	}
	s.Add(&replay.Report{Source: "unfinished", State: states.Wait, Findings: nudges})
	if got := s.Details(); !strings.Contains(got, "unfinished") || strings.Contains(got, "fine") {
		t.Error(got)
	}
}

func TestTableAlignsWideText(t *testing.T) {
	got := summary.Table([]string{"tool"}, []summary.Row{{Labels: []string{"搜索文件"}}, {Labels: []string{"grep"}}})
	if !strings.Contains(got, "\n搜索文件     0") || !strings.Contains(got, "\ngrep         0") {
		t.Error(got)
	}
}

func TestCompare(t *testing.T) {
	notice := func(step int, cause string) replay.Finding {
		return replay.Finding{Guard: "loop", Action: guards.Notice, Step: step, Cause: cause}
	}
	first := &replay.Report{Findings: []replay.Finding{notice(2, "one"), notice(5, "")}}
	if d := summary.Compare(first, &replay.Report{Findings: []replay.Finding{notice(2, "other"), notice(5, "")}}); d != nil {
		t.Errorf("a cause made a difference: %v", d)
	}
	d := summary.Compare(first, &replay.Report{Findings: []replay.Finding{notice(2, ""), notice(4, "")}})
	if d == nil || d.Step != 4 || len(d.Removed) != 1 || len(d.Added) != 1 || !strings.Contains(d.String(), "step 4: nothing -> loop notice") {
		t.Errorf("got %v", d)
	}
}
