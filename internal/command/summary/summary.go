package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
)

// Summary is what a person needs to know of many runs.
type Summary struct {
	Totals
	states map[states.State]int
	worst  []*replay.Report
}

const (
	maxWorst = 10
	maxTools = 15
)

var lastStates = []struct {
	state   states.State
	meaning string
}{
	{states.Done, "answered"}, {states.Errs, "failed"}, {states.Wait, "reply due"}, {states.Tool, "result due"}, {states.TPre, "approval due"},
}

// Add counts one run.
func (s *Summary) Add(r *replay.Report, outcome Outcome) {
	if s.states == nil {
		s.states = map[states.State]int{}
	}
	s.Totals.Add(r, outcome)
	s.states[r.State]++
	if len(r.Findings) == 0 || wentWell(r) {
		return
	}
	s.worst = append(s.worst, r)
	slices.SortStableFunc(s.worst, func(a, b *replay.Report) int {
		x, y := Severity(a), Severity(b)
		return slices.Compare(y[:], x[:])
	})
	s.worst = s.worst[:min(len(s.worst), maxWorst)]
}

// Overview gives the totals of runs that came from so many files.
func (s *Summary) Overview(files int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s in %s: %s, %s", Count(s.Runs, "run"), Count(files, "file"), Count(s.Steps, "step"), Count(s.Calls, "call"))
	if s.Tokens != nil {
		b.WriteString(", " + Count(*s.Tokens, "token") + s.forSome(s.Metered))
	}
	if s.Cost != nil {
		b.WriteString(", cost " + money(*s.Cost) + s.forSome(s.Priced))
	}
	var ends []string
	for _, last := range lastStates {
		if n := s.states[last.state]; n > 0 {
			ends = append(ends, fmt.Sprintf("%s %s (%s)", Number(n), last.state, last.meaning))
		}
	}
	fmt.Fprintf(&b, "\nLast state: %s\n", strings.Join(ends, ", "))
	if s.Split != nil {
		fmt.Fprintf(&b, "Good: %s%s; %s failed", Count(s.Good, "run"), percent(s.Good, s.Good+s.Failed), Number(s.Failed))
		if rest := s.Runs - s.Good - s.Failed; rest > 0 {
			fmt.Fprintf(&b, ", and %s %s", Number(rest), unknown)
		}
		b.WriteString("\n")
	}
	if s.Flagged.Runs == 0 {
		return b.String() + "No findings.\n"
	}
	if s.Ruled.Runs > 0 {
		fmt.Fprintf(&b, "Flagged by a rule: %s\n", s.Share(s.Ruled))
	}
	fmt.Fprintf(&b, "Warned: %s%s\nHalted: %s%s\n",
		Count(s.Warned, "run"), percent(s.Warned, s.Runs), Count(s.Halted, "run"), percent(s.Halted, s.Runs))
	return b.String() + s.saved()
}

func (s *Summary) saved() string {
	tokens := s.savesTokens()
	if s.CallsAfterHalt == 0 && !tokens {
		return ""
	}
	line := "Saved by halting: " + Count(s.CallsAfterHalt, "call") + percent(s.CallsAfterHalt, s.Calls)
	if tokens {
		line += ", " + Count(*s.TokensAfterHalt, "token") + percent(*s.TokensAfterHalt, *s.Tokens)
	}
	if tokens && s.CostAfterHalt != nil {
		line += ", cost " + money(*s.CostAfterHalt)
	}
	return line + "\n"
}

// Details gives the calls by tool, the findings by guard, and the worst runs. Each
// part follows a blank line.
func (s *Summary) Details() string {
	out := s.toolTable() + s.guardTable()
	if len(s.worst) == 0 {
		return out
	}
	out += "\nWorst runs"
	if s.Flagged.Runs > len(s.worst) {
		out += fmt.Sprintf(" (%d of %s with findings; --json lists all)", len(s.worst), Number(s.Flagged.Runs))
	}
	out += ":\n"
	for _, r := range s.worst {
		out += sternest(r)
	}
	return out
}

func (s *Summary) guardTable() string {
	if len(s.Guards) == 0 {
		return ""
	}
	t := table{labels: 2}
	t.add("guard", "action", "runs", shownIf(s.Split != nil, "failed"), shownIf(s.Split != nil, "good"), "findings")
	all := s.orZero()
	for _, g := range slices.SortedStableFunc(slices.Values(s.Guards), func(a, b *guardTotals) int { return b.Runs - a.Runs }) {
		flagged := g.orZero()
		t.add(strings.TrimSpace(g.Guard+" "+g.Rule), string(g.Action), Number(g.Runs),
			share(flagged.Failed, all.Failed), share(flagged.Good, all.Good), Number(g.Findings))
	}
	return "\n" + t.String()
}

// toolTable begins with the tools that give the most trouble.
func (s *Summary) toolTable() string {
	if len(s.Tools) == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(s.Tools), func(a, b string) int {
		x, y := s.Tools[a], s.Tools[b]
		return cmp.Or(y.Errors+y.findings-x.Errors-x.findings, y.Calls-x.Calls, strings.Compare(a, b))
	})
	t := table{labels: 1}
	t.add("tool", "calls", "errors", shownIf(s.Flagged.Runs > 0, "findings"), shownIf(s.Flagged.Runs > 0, "halts"))
	for _, name := range names[:min(len(names), maxTools)] {
		tool := s.Tools[name]
		t.add(cmp.Or(name, "(no name)"), Number(tool.Calls), errorShare(tool.ToolUse), Number(tool.findings), Number(tool.halts))
	}
	if len(names) > maxTools {
		return "\n" + t.String() + "and " + Count(len(names)-maxTools, "more tool") + "\n"
	}
	return "\n" + t.String()
}

// errorShare gives the errors among the calls whose results are recorded.
func errorShare(u finding.ToolUse) string {
	if u.Calls > 0 && u.Unanswered == u.Calls {
		return unknown
	}
	return share(u.Errors, u.Calls-u.Unanswered)
}

// Severity ranks a run, the most telling part first: whether it has a halt, the
// calls which that saves, and its findings.
func Severity(r *replay.Report) [3]int {
	if wentWell(r) {
		return [3]int{}
	}
	halts := 0
	if first(r, guards.Halt) != nil {
		halts = 1
	}
	return [3]int{halts, r.CallsAfterHalt, len(r.Findings)}
}

// wentWell reports whether a journal's run was completed with nothing worse than
// nudges, as most are by default.
func wentWell(r *replay.Report) bool {
	return r.Reason == states.Completed && !slices.ContainsFunc(r.Findings, func(f replay.Finding) bool { return f.Action != guards.Nudge })
}

// sternest shows a run's halt or else its sternest finding.
func sternest(r *replay.Report) string {
	f := cmp.Or(first(r, guards.Halt), new(slices.MaxFunc(r.Findings, func(a, b replay.Finding) int { return a.Level - b.Level })))
	outcome := Count(len(r.Findings), "finding")
	if r.CallsAfterHalt > 0 {
		outcome = fmt.Sprintf("%s of %s saved", Number(r.CallsAfterHalt), Count(r.Calls, "call"))
	}
	s := fmt.Sprintf("  %s: %s\n    step %d of %d: %s\n", Name(r), outcome, f.Step, r.Steps, describe(*f))
	if f.Cause != "" {
		s += "    " + text.Brief(f.Cause, 240) + "\n"
	}
	if f.Values != nil {
		s += "    " + text.Brief(condition.Describe(f.Values), 240) + "\n"
	}
	return s
}

// Name says where a run is to be found.
func Name(r *replay.Report) string {
	if r.Format == replay.JournalFormat {
		return text.Line(r.Source)
	}
	return fmt.Sprintf("%s, run %d", text.Line(r.Source), r.Index)
}

func describe(f replay.Finding) string {
	s := string(f.Action)
	if f.Guard != s {
		s = text.Line(f.Guard) + " " + s
	}
	if f.Level > 0 {
		s += fmt.Sprintf(" (level %d)", f.Level)
	}
	if f.Call > 0 {
		s += fmt.Sprintf(" on call %d, %s", f.Call, text.Brief(f.Tool, maxCell))
	}
	return s
}
