package guards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// loop ends a run that has stopped learning anything. It judges each reply once,
// at its last call, by the streaks in [Progress].
type loop struct{ *Policy }

func (loop) Name() string { return "loop" }

// Weaker evidence of a loop gets this many more replies of grace.
const (
	graceDetour  = 2
	graceFailing = 3
	graceAlike   = 4
)

// streak is the evidence against a run.
type streak struct {
	kind    string // the end of its text's key
	replies int
	strikes int // replies, less the grace
}

func (g loop) OnResult(v *View, c *Call) Verdict {
	if c.Index < len(v.Step.Calls) {
		return Verdict{}
	}
	s := g.worst(v.Streaks.Progress)
	if s.strikes < g.Loop.NoticeAfter || slices.ContainsFunc(v.Step.Calls, func(c Call) bool { return c.Missing }) {
		return Verdict{}
	}
	// One call made over and over is the repeat guard's to speak about, through
	// all three of its levels.
	repeats := on(g.Repeat.Enable) && v.Streaks.Progress.Solo >= s.replies
	if s.strikes >= g.Loop.HaltAfter && warned(v) && (!repeats || c.SameCall >= g.Repeat.Threshold+3) {
		return Verdict{Action: Halt, Reason: states.Loop, Cause: s.describe(v)}
	}
	if repeats || slices.ContainsFunc(v.Step.Verdicts, func(w Verdict) bool { return w.Index == c.Index && warns(w) }) {
		return Verdict{}
	}
	facts := g.text("loop."+s.kind, "{count}", strconv.Itoa(s.own(v)), "{tools}", s.tools(v))
	return Verdict{Action: Notice, Level: 1, Text: noticeMark + facts + " " + g.text("loop.advice"), Cause: s.describe(v)}
}

func (g loop) worst(p Progress) streak {
	worst := streak{"stale", p.Stale, p.Stale}
	if joined := p.Before + p.Stale; p.Stale >= g.Loop.NoticeAfter && joined-graceDetour >= g.Loop.HaltAfter && p.Before > 0 {
		worst = streak{"stale", joined + 1, max(joined-graceDetour, p.Stale)}
	}
	for _, s := range [...]streak{{"failing", p.Failing, p.Failing - graceFailing}, {"alike", p.Alike, p.Alike - graceAlike}} {
		if s.strikes > worst.strikes {
			worst = s
		}
	}
	return worst
}

// warned reports whether the reply before this one was answered with a warning,
// which the model has therefore seen and ignored.
func warned(v *View) bool {
	for _, s := range slices.Backward(v.Recent) {
		if s.Step != v.Recent[len(v.Recent)-1].Step {
			break
		}
		if slices.ContainsFunc(s.Verdicts, warns) {
			return true
		}
	}
	return false
}

func warns(v Verdict) bool { return v.Action == Notice && (v.Guard == "repeat" || v.Guard == "loop") }

// own is the streak's length without what came before a detour.
func (s streak) own(v *View) int {
	if s.kind == "stale" {
		return v.Streaks.Progress.Stale
	}
	return s.replies
}

// tools names the tools that were called during the streak, a few at most.
func (s streak) tools(v *View) string {
	const most = 5
	var names []string
	add := func(name string) {
		if name = toolName(name); len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, c := range v.Step.Calls {
		add(c.Name)
	}
	left, step := s.own(v), 0
	for _, c := range slices.Backward(v.Recent) {
		if c.Step != step {
			left, step = left-1, c.Step
		}
		if left > 0 {
			add(c.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func (s streak) describe(v *View) string {
	what := map[string]string{
		"stale":   "repeated earlier calls to %s and got the same results",
		"alike":   "repeated earlier calls to %s and got the same results but for numbers and ids",
		"failing": "got the same error from %s",
	}[s.kind]
	count := strconv.Itoa(s.replies)
	if s.own(v) < s.replies {
		count = fmt.Sprintf("%d of the last %d", s.replies-1, s.replies)
	}
	last := v.Step.Calls[len(v.Step.Calls)-1]
	return fmt.Sprintf("%s replies "+what+", most recently %s(%s)", count, s.tools(v), toolName(last.Name), text.Brief(last.Args, 80))
}
