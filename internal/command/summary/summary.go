package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
)

// Summary is what a person needs to know of many runs.
type Summary struct {
	Totals
	metered  int // runs with tokens
	flagged  int // runs with a finding
	states   map[states.State]int
	byAction tallies
	byTool   tallies
	worst    []offender
}

const (
	maxWorst = 10
	maxTools = 10
)

var lastStates = []struct {
	state   states.State
	meaning string
}{
	{states.Done, "answered"}, {states.Errs, "failed"}, {states.Wait, "reply due"}, {states.Tool, "result due"}, {states.TPre, "approval due"},
}

// Add counts one run.
func (s *Summary) Add(r *replay.Report) {
	if s.Runs == 0 {
		*s = Summary{states: map[states.State]int{}, byAction: tallies{}, byTool: tallies{}}
	}
	s.Totals.Add(r)
	s.states[r.State]++
	if r.Tokens > 0 {
		s.metered++
	}
	if len(r.Findings) == 0 {
		return
	}
	s.flagged++
	for _, f := range r.Findings {
		s.byAction.add(heading{f.Guard, string(f.Action)}, s.Runs, f)
		if f.Call > 0 {
			s.byTool.add(heading{f.Tool, f.Guard}, s.Runs, f)
		}
	}
	if wentWell(r) {
		return
	}
	s.worst = append(s.worst, newOffender(r))
	slices.SortStableFunc(s.worst, worseFirst)
	s.worst = s.worst[:min(len(s.worst), maxWorst)]
}

// Overview gives the totals of runs that came from so many files.
func (s *Summary) Overview(files int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s in %s: %s, %s", Count(s.Runs, "run"), Count(files, "file"), Count(s.Steps, "step"), Count(s.Calls, "call"))
	if s.metered > 0 {
		b.WriteString(", " + Count(s.Tokens, "token"))
	}
	if s.metered > 0 && s.metered < s.Runs {
		b.WriteString(" (recorded for " + Count(s.metered, "run") + ")")
	}
	var ends []string
	for _, last := range lastStates {
		if n := s.states[last.state]; n > 0 {
			ends = append(ends, fmt.Sprintf("%s %s (%s)", Number(n), last.state, last.meaning))
		}
	}
	fmt.Fprintf(&b, "\nLast state: %s\n", strings.Join(ends, ", "))
	if s.flagged == 0 {
		return b.String() + "No findings.\n"
	}
	fmt.Fprintf(&b, "Warned: %s%s\nHalted: %s%s\n",
		Count(s.Warned, "run"), percent(s.Warned, s.Runs), Count(s.Halted, "run"), percent(s.Halted, s.Runs))
	if s.CallsAfterHalt+s.TokensAfterHalt > 0 {
		b.WriteString("Saved by halting: " + Count(s.CallsAfterHalt, "call") + percent(s.CallsAfterHalt, s.Calls))
		if s.TokensAfterHalt > 0 {
			b.WriteString(", " + Count(s.TokensAfterHalt, "token") + percent(s.TokensAfterHalt, s.Tokens))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// Details gives the findings by guard and by tool, and the worst runs. Each part
// follows a blank line.
func (s *Summary) Details() string {
	if s.flagged == 0 {
		return ""
	}
	byAction := table{labels: 2}
	byAction.add("guard", "action", "runs", "findings")
	for _, t := range s.byAction.sorted() {
		byAction.add(t.heading[0], t.heading[1], Number(t.runs), Number(t.findings))
	}
	out := "\n" + byAction.String() + s.tools()
	if len(s.worst) == 0 {
		return out
	}
	out += "\nWorst runs"
	if s.flagged > len(s.worst) {
		out += fmt.Sprintf(" (%d of %s with findings; --json lists all)", len(s.worst), Number(s.flagged))
	}
	out += ":\n"
	for _, o := range s.worst {
		out += o.text
	}
	return out
}

func (s *Summary) tools() string {
	all := s.byTool.sorted()
	if len(all) == 0 {
		return ""
	}
	byTool := table{labels: 2}
	byTool.add("tool", "guard", "runs", "findings", "halts")
	for _, t := range all[:min(len(all), maxTools)] {
		byTool.add(cmp.Or(t.heading[0], "(no name)"), t.heading[1], Number(t.runs), Number(t.findings), Number(t.halts))
	}
	if len(all) > maxTools {
		return "\n" + byTool.String() + "and " + Count(len(all)-maxTools, "more row") + "\n"
	}
	return "\n" + byTool.String()
}

type heading [2]string

type tallies map[heading]*tally

type tally struct {
	heading               heading
	runs, findings, halts int
	lastRun               int
}

func (ts tallies) add(h heading, run int, f replay.Finding) {
	t := ts[h]
	if t == nil {
		t = &tally{heading: h}
		ts[h] = t
	}
	t.findings++
	if t.lastRun != run {
		t.runs++
		t.lastRun = run
	}
	if f.Action == guards.Halt {
		t.halts++
	}
}

func (ts tallies) sorted() []*tally {
	return slices.SortedFunc(maps.Values(ts), func(a, b *tally) int {
		return cmp.Or(b.runs-a.runs, b.findings-a.findings, slices.Compare(a.heading[:], b.heading[:]))
	})
}

// offender is a run with findings.
type offender struct {
	severity [3]int
	text     string
}

func worseFirst(a, b offender) int { return slices.Compare(b.severity[:], a.severity[:]) }

// Severity ranks a run, the most telling part first: whether it has a halt, the
// calls which that saves, and its findings.
func Severity(r *replay.Report) [3]int {
	if wentWell(r) {
		return [3]int{}
	}
	halts := 0
	if First(r, guards.Halt) != nil {
		halts = 1
	}
	return [3]int{halts, r.CallsAfterHalt, len(r.Findings)}
}

// wentWell reports whether a journal's run was completed with nothing worse than
// nudges, as most are by default.
func wentWell(r *replay.Report) bool {
	return r.Reason == states.Completed && !slices.ContainsFunc(r.Findings, func(f replay.Finding) bool { return f.Action != guards.Nudge })
}

// newOffender shows a run's halt or else its sternest finding.
func newOffender(r *replay.Report) offender {
	o := offender{severity: Severity(r)}
	f := slices.MaxFunc(r.Findings, func(a, b replay.Finding) int { return a.Level - b.Level })
	outcome := Count(len(r.Findings), "finding")
	if halt := First(r, guards.Halt); halt != nil {
		f = *halt
	}
	if r.CallsAfterHalt > 0 {
		outcome = fmt.Sprintf("%s of %s saved", Number(r.CallsAfterHalt), Count(r.Calls, "call"))
	}
	o.text = fmt.Sprintf("  %s: %s\n    step %d of %d: %s\n", Name(r), outcome, f.Step, r.Steps, describe(f))
	if f.Cause != "" {
		o.text += "    " + text.Brief(f.Cause, 240) + "\n"
	}
	return o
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
