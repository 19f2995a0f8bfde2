package guards

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/states"
)

// loop ends a run that has stopped learning anything. A reply is stale if each of its
// calls has had the same result before, with no news in between. Stale replies in a row
// bring a notice, and then a halt. A reply that is only nearly stale counts for less.
type loop struct {
	policy *Policy

	// Seen holds the last calls, oldest first. News is the last step that brought any.
	Seen []outcome `json:"seen,omitempty"`
	News int       `json:"news,omitempty"`
	// Streak is what has come since.
	Streak streak `json:"streak,omitzero"`
	// Warned says that the reply with calls before this one got a warning, which the
	// model has therefore read.
	Warned bool `json:"warned,omitempty"`
}

// outcome is a call with its result, as digests.
type outcome struct {
	Step  int    `json:"step"`
	Call  uint64 `json:"call"`
	Lines uint64 `json:"lines"` // the result's, in any order
	Shape uint64 `json:"shape"` // the same, without times and ids
}

// streak holds the replies in a row that have brought no news.
type streak struct {
	Replies int      `json:"replies"`
	Weight  weight   `json:"weight"`
	Latest  weight   `json:"latest"`
	Tools   []string `json:"tools,omitempty"`
	Waits   bool     `json:"waits,omitempty"`
}

// weight is how much a call counts toward a halt, in twelfths of a stale reply.
type weight int

const (
	news    weight = -1
	recheck weight = 0 // an old call with its old result, for the first time since the news
	failing weight = 3 // a new call that gets the error of the one before
	alike   weight = 6 // stale, but for times and ids
	stale   weight = 12
)

// The end of the key of each weight's notice, and its cause.
var (
	loopTexts  = map[weight]string{stale: "stale", alike: "alike", failing: "failing"}
	loopCauses = map[weight]string{
		stale:   "repeated earlier calls to %s and got the same results",
		alike:   "repeated earlier calls to %s and got nothing new but times and ids",
		failing: "got the same error from %s",
	}
)

const (
	seenCalls   = 32
	namedTools  = 5
	longCall    = 10 * time.Second
	longestWait = 100 // replies
)

func (loop) Name() string { return "loop" }

// Fold implements the machine's keeper.
func (g loop) Fold(v *View, m moment.Moment) Guard {
	switch m.Kind {
	case moment.Prompt, moment.Restart:
		return loop{policy: g.policy}
	case moment.Forget:
		g.Seen = slices.DeleteFunc(slices.Clone(g.Seen), func(o outcome) bool { return o.Step < m.Keep })
		if len(g.Seen) == 0 {
			g.Streak = streak{}
		}
	case moment.Results:
		g.count(v)
	case moment.Judged:
		if len(v.Step.Calls) == 0 || v.Step.lacksResults() || g.Warned == v.Step.warns(0) {
			return nil
		}
		g.Warned = !g.Warned
	default:
		return nil
	}
	return g
}

// count adds the step to the streak, or ends the streak. A reply weighs as much as the
// lightest of its calls.
func (g *loop) count(v *View) {
	if v.Step.lacksResults() {
		return // Such a step is no evidence either way.
	}
	calls := v.Step.Calls
	seen := append(make([]outcome, 0, len(g.Seen)+len(calls)), g.Seen...)
	lightest := stale
	for i := range calls {
		o := outcomeOf(v, &calls[i])
		lightest = min(lightest, g.weigh(&calls[i], o))
		seen = append(seen, o)
	}
	g.Seen = last(seen, max(seenCalls, len(calls)))
	if lightest == news {
		g.News = v.Totals.Steps
		g.Streak = streak{}
		return
	}
	g.Streak.add(lightest, calls)
}

func outcomeOf(v *View, c *Call) outcome {
	lines, shape := digest.Lines(c.Result.Text)
	if c.Result.IsError && slices.ContainsFunc(v.Step.Verdicts, func(r Ruling) bool { return r.Index == c.Index && r.Grounds == builtin.Invalid }) {
		shape = 0 // Each denial quotes its call, and so would look like a new error.
	}
	for _, a := range c.Result.Attachments() {
		picture := digest.Bytes(a.Data)
		lines += picture
		shape += picture
	}
	return outcome{Step: v.Totals.Steps, Call: c.Digest, Lines: lines, Shape: shape}
}

// weigh compares a call with those of earlier replies.
func (g *loop) weigh(c *Call, now outcome) weight {
	if c.Polling {
		return news
	}
	w := news
	for _, old := range g.Seen {
		switch {
		case old.Call != now.Call || old.Shape != now.Shape:
		case old.Step < g.News:
			w = max(w, recheck)
		case old.Lines == now.Lines:
			return stale
		default:
			w = alike
		}
	}
	if n := len(g.Seen); c.Result.IsError && n > 0 && g.Seen[n-1].Shape == now.Shape {
		return max(w, failing)
	}
	return w
}

func (s *streak) add(w weight, calls []Call) {
	if w == recheck && s.Replies == 0 {
		s.Weight += stale // However many checks follow the news, they count as one reply.
	}
	s.Replies++
	s.Weight += w
	s.Latest = w
	for i := range calls {
		c := &calls[i]
		s.Waits = s.Waits || c.Elapsed >= longCall || c.sleeps()
		if name := text.Name(c.Name); len(s.Tools) < namedTools && !slices.Contains(s.Tools, name) {
			s.Tools = append(slices.Clip(s.Tools), name)
		}
	}
}

// sleep matches a command that sleeps, in a shell, a list of words or a script.
var sleep = regexp.MustCompile(`(?i)(?:\b|\\[nt])sleep(?:[ (]+|",\s*")(?:\\?["'])?[\d$.-]`)

// sleeps is false for a file tool, whose arguments may well be a script that sleeps.
func (c *Call) sleeps() bool {
	// The plain search spares nearly every call the slow one.
	return !c.Rechecks && strings.Contains(strings.ToLower(c.Args), "sleep") && sleep.MatchString(c.Args)
}

// OnResult judges each reply once, at its last call.
func (g loop) OnResult(v *View, c *Call) Verdict {
	s, p := &g.Streak, g.policy
	if c.Index < len(v.Step.Calls) || s.Latest == recheck || v.Step.lacksResults() {
		return Verdict{}
	}
	strikes := int(s.Weight / stale)
	if s.Waits {
		// The reply that began the wait brought news, and is the first of the hundred.
		strikes = min(strikes, p.Loop.HaltAfter-(longestWait-1-s.Replies))
	}
	if strikes < p.Loop.NoticeAfter {
		return Verdict{}
	}
	tools := strings.Join(slices.Sorted(slices.Values(s.Tools)), ", ")
	cause := fmt.Sprintf("%d replies "+loopCauses[s.Latest]+", most recently %s(%s)", s.Replies, tools, text.Name(c.Name), text.Brief(c.Args, 80))
	// One call made over and over is the repeat guard's to speak about, through all
	// three of its levels.
	repeatHasMore := on(p.Repeat.Enable) && c.SameCall >= s.Replies && max(c.SameCall, s.Replies+1) < p.Repeat.Threshold+repeatLevels
	switch {
	case repeatHasMore:
		return Verdict{}
	case strikes >= p.Loop.HaltAfter && g.Warned:
		return Verdict{Action: Halt, Reason: states.Loop, Cause: cause}
	case v.Step.warns(c.Index):
		return Verdict{}
	}
	facts := p.text("loop."+loopTexts[s.Latest], "{count}", strconv.Itoa(s.Replies), "{tools}", tools)
	return Verdict{Action: Notice, Level: 1, Text: noticeMark + facts + " " + p.text("loop.advice"), Cause: cause}
}

// noticeMark starts every notice of a built-in guard, in every language.
const noticeMark = "[SYSTEM NOTICE] "

// warns reports whether the call with that index, or with 0 any call, has a notice which
// says that the model repeats itself. Such a notice has a level, and the system's mark.
func (s *Step) warns(index int) bool {
	return slices.ContainsFunc(s.Verdicts, func(r Ruling) bool {
		return r.Action == Notice && r.Level > 0 && strings.HasPrefix(r.Text, noticeMark) && (index == 0 || r.Index == index)
	})
}

func (s *Step) lacksResults() bool {
	return slices.ContainsFunc(s.Calls, func(c Call) bool { return c.Missing })
}
