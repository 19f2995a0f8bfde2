package guards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
)

// loop ends a run that has stopped learning anything. It works in three parts:
//
//   - loop_novelty.go grades a call and its result against the recent ones;
//   - loop_tracker.go counts the graded replies into the streaks of [Progress];
//   - this file judges each reply once, at its last call, by those streaks.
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
	s := g.worst(p)
	if s.strikes < g.Loop.NoticeAfter || slices.ContainsFunc(v.Step.Calls, isMissing) {
		return Verdict{}
	}
	// One call made over and over is the repeat guard's to speak about, through
	// all three of its levels.
	repeats := on(g.Repeat.Enable) && p.Solo >= s.replies
	if s.strikes >= g.Loop.HaltAfter && p.Warned && (!repeats || c.SameCall >= g.Repeat.Threshold+3) {
		if v.Work.Answered {
			return answerStands(s.describe(v))
		}
		return Verdict{Action: Halt, Reason: states.Loop, Cause: s.describe(v)}
	}
	if repeats || slices.ContainsFunc(v.Step.Verdicts, func(w Verdict) bool { return w.Index == c.Index && isWarning(w) }) {
		return Verdict{}
	}
	facts := g.text("loop."+string(s.kind), "{count}", strconv.Itoa(s.latest), "{tools}", s.tools(v))
	return Verdict{Action: Notice, Level: 1, Text: noticeMark + facts + " " + g.text("loop.advice"), Cause: s.describe(v)}
}

func isMissing(c Call) bool { return c.Missing }

// isWarning reports whether v tells the model that it is repeating itself. Such a
// notice has a level, and comes in the system's name.
func isWarning(v Verdict) bool {
	return v.Action == Notice && v.Level > 0 && strings.HasPrefix(v.Text, noticeMark)
}

// worst returns the streak with the most strikes.
func (g loop) worst(p Progress) streak {
	worst := streak{staleStreak, p.Stale, p.Stale, p.Stale}
	joined := p.Before + p.Stale
	if p.Before > 0 && p.Stale >= g.Loop.NoticeAfter && joined-graceDetour >= g.Loop.HaltAfter {
		worst = streak{staleStreak, joined + 1, p.Stale, max(joined-graceDetour, p.Stale)}
	}
	failing := streak{failingStreak, p.Failing, p.Failing, p.Failing - graceFailing}
	if p.LookUps {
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
		name = toolName(name)
		if len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, c := range v.Step.Calls {
		add(c.Name)
	}
	for _, c := range slices.Backward(lastReplies(v.Recent, s.latest-1)) {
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
	return fmt.Sprintf("%s replies %s, most recently %s(%s)", count, what, toolName(last.Name), text.Brief(last.Args, 80))
}
