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
	g := summary.Groups{Keys: []string{"k"}, Policies: []string{""}}
	for _, value := range []string{"10", "", "1.0", `"b"`, "1", "null", "1e0", "9007199254740993", "9007199254740992", "true", `""`, "2"} {
		r := replay.Report{Meta: map[string]json.RawMessage{}}
		if value != "" {
			r.Meta["k"] = json.RawMessage(value)
		}
		g.Add([]replay.Report{r}, summary.Unknown)
	}
	var got []string
	for _, group := range g.Rows() {
		got = append(got, fmt.Sprint(string(group.Group), ":", group.Runs))
	}
	if want := `[1:3 2:1 10:1 9007199254740992:1 9007199254740993:1 "":1 "b":1 true:1 null:2]`; fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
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
		s.Add(&r, summary.Unknown)
	}
	got := s.Overview(1) + s.Details()
	rest := got
	for _, want := range []string{
		"3,000 calls, 12,000 tokens (known for 3 runs)", "Halted: 3 runs (10.0%)", "30 calls (1.0%), 3,000 tokens (25.0%)",
		"and 15 more tools", "10 of 30 with findings", "run 25: 20 of 100 calls", "run 15:", "run 5:", "run 0:", "run 7:",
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
	s.Add(&replay.Report{Source: "fine", State: states.Done, Reason: states.Completed, Findings: nudges}, summary.Unknown)
	if got := s.Details(); !strings.Contains(got, "nudge") || strings.Contains(got, "Worst") {
		t.Error(got)
	}
	s.Add(&replay.Report{Source: "unfinished", State: states.Wait, Findings: nudges}, summary.Unknown)
	if got := s.Details(); !strings.Contains(got, "unfinished") || strings.Contains(got, "fine") {
		t.Error(got)
	}
}

func TestTableAlignsWideText(t *testing.T) {
	g := summary.Groups{Keys: []string{"source"}, Policies: []string{""}}
	g.Add([]replay.Report{{Source: "搜索文件"}}, summary.Unknown)
	g.Add([]replay.Report{{Source: "grep"}}, summary.Unknown)
	got := g.Table()
	if !strings.Contains(got, "\n搜索文件     1") || !strings.Contains(got, "\ngrep         1") {
		t.Error(got)
	}
}

func TestARunStaysInOneGroupUnderEveryPolicy(t *testing.T) {
	g := summary.Groups{Keys: []string{"state"}, Policies: []string{"old", "new"}, Heading: "policy"}
	g.Add([]replay.Report{{State: states.Done}, {State: states.Wait}}, summary.Unknown)
	if got := g.Table(); !strings.Contains(got, "DONE   new") {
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

func TestASubAgentsSpendingCountsOnce(t *testing.T) {
	run := func(id, parent string, tokens int) *replay.Report {
		meta := map[string]json.RawMessage{"run_id": []byte(id), "parent": []byte(parent)}
		return &replay.Report{Format: replay.JournalFormat, Tokens: tokens, Cost: float64(tokens), Meta: meta}
	}
	family := []*replay.Report{run("1", "", 111), run("2", "1", 11), run("3", "2", 1), run("5", "4", 1000)}
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {2, 0, 1, 3}, {1, 3, 2, 0}, {0, 2, 3, 1}} {
		var sum summary.Totals
		for _, i := range order {
			sum.Add(family[i], summary.Unknown)
		}
		if *sum.Tokens != 1111 || *sum.Cost != 1111 {
			t.Errorf("%v: %d tokens cost %v", order, *sum.Tokens, *sum.Cost)
		}
	}
}

func TestALabelComparesValuesAndNotTheirSpelling(t *testing.T) {
	for _, c := range []struct {
		label, value string
		want         summary.Outcome
	}{
		{"k=1", "1.0", summary.Good}, {"k=1.0", `"1"`, summary.Good}, {"k=True", "true", summary.Good}, {"k=a=b", `"a=b"`, summary.Good},
		{"k=1", "0.5", summary.Failed}, {"k=1", "null", summary.Unknown}, {"other=1", "1", summary.Unknown},
	} {
		var label summary.Label
		if err := label.Set(c.label); err != nil || label.Of(map[string]json.RawMessage{"k": []byte(c.value)}) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
