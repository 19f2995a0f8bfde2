package guards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/states"
)

// loop ends a run that has stopped learning anything. It judges each reply once, at its
// last call, by the streaks of [Progress], which the package internal/core/progress counts.
type loop struct{ *Policy }

func (loop) Name() string { return "loop" }

// Weaker evidence of a loop gets this many more replies of grace.
const (
	graceDetour  = 2
	graceFailing = 3
	graceAlike   = 4
	// Different calls that all get one error may be look-ups that each say no, and
	// no wording tells the two apart. By default a dozen pass without a notice.
	graceLookUps = 10
)

// streakKind is also the end of the key of the streak's notice.
type streakKind string

const (
	staleStreak   streakKind = "stale"
	alikeStreak   streakKind = "alike"
	failingStreak streakKind = "failing"
)

// streak is the evidence against a run.
type streak struct {
	kind    streakKind
	replies int
	latest  int // of the replies, those that came after a detour, or else all
	strikes int // replies, less the grace
}

func (g loop) OnResult(v *View, c *Call) Verdict {
	if c.Index < len(v.Step.Calls) {
		return Verdict{}
	}
	p := v.Streaks.Progress
	s := g.worst(p, v.Ledger.Loop.LookUps)
	if s.strikes < g.Loop.NoticeAfter || slices.ContainsFunc(v.Step.Calls, func(c Call) bool { return c.Missing }) {
		return Verdict{}
	}
	// One call made over and over is the repeat guard's to speak about, through
	// all three of its levels.
	repeats := on(g.Repeat.Enable) && p.Solo >= s.replies
	if s.strikes >= g.Loop.HaltAfter && v.Ledger.Loop.Warned && (!repeats || c.SameCall >= g.Repeat.Threshold+3) {
		if v.Ledger.Work.Answered {
			return answerStands(s.describe(v))
		}
		return Verdict{Action: Halt, Reason: states.Loop, Cause: s.describe(v)}
	}
	warnsOfCall := func(w Verdict) bool {
		return w.Index == c.Index && w.Action == Notice && ledger.IsWarning(w.Level, w.Text)
	}
	if repeats || slices.ContainsFunc(v.Step.Verdicts, warnsOfCall) {
		return Verdict{}
	}
	facts := g.text("loop."+string(s.kind), "{count}", strconv.Itoa(s.latest), "{tools}", s.tools(v))
	return Verdict{Action: Notice, Level: 1, Text: ledger.NoticeMark + facts + " " + g.text("loop.advice"), Cause: s.describe(v)}
}

// worst returns the streak with the most strikes.
func (g loop) worst(p Progress, lookUps bool) streak {
	worst := streak{staleStreak, p.Stale, p.Stale, p.Stale}
	joined := p.Before + p.Stale
	if p.Before > 0 && p.Stale >= g.Loop.NoticeAfter && joined-graceDetour >= g.Loop.HaltAfter {
		worst = streak{staleStreak, joined + 1, p.Stale, max(joined-graceDetour, p.Stale)}
	}
	failing := streak{failingStreak, p.Failing, p.Failing, p.Failing - graceFailing}
	if lookUps {
		failing.strikes = p.Failing - graceLookUps
	}
	alike := streak{alikeStreak, p.Alike, p.Alike, p.Alike - graceAlike}
	for _, s := range [...]streak{failing, alike} {
		if s.strikes > worst.strikes {
			worst = s
		}
	}
	return worst
}

// tools names the tools that were called during the streak, a few at most.
func (s streak) tools(v *View) string {
	const most = 5
	var names []string
	add := func(name string) {
		name = text.Name(name)
		if len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, c := range v.Step.Calls {
		add(c.Name)
	}
	replies, step := 1, v.Totals.Steps
	for _, c := range slices.Backward(v.Recent) {
		if c.Step != step {
			replies++
			step = c.Step
		}
		if replies > s.latest {
			break
		}
		add(c.Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

var streakCauses = map[streakKind]string{
	staleStreak:   "repeated earlier calls to %s and got the same results",
	alikeStreak:   "repeated earlier calls to %s, or nearly, and got nothing new",
	failingStreak: "got the same error from %s",
}

func (s streak) describe(v *View) string {
	count := strconv.Itoa(s.replies)
	if s.latest < s.replies {
		count = fmt.Sprintf("%d of the last %d", s.replies-1, s.replies)
	}
	what := fmt.Sprintf(streakCauses[s.kind], s.tools(v))
	last := v.Step.Calls[len(v.Step.Calls)-1]
	return fmt.Sprintf("%s replies %s, most recently %s(%s)", count, what, text.Name(last.Name), text.Brief(last.Args, 80))
}
