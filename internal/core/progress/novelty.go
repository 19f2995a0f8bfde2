package progress

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
)

// novelty is what a call and its result tell the model that it did not know.
type novelty int

const (
	stale  novelty = iota // the same call has had the same result
	alike                 // nearly so, and the difference is no news
	failed                // an error that is neither stale nor alike
	nearer                // alike, but a count in it is nearer to its end
	fresh                 // anything else
	grades                // how many there are
)

// key stands for a call together with its result.
func key(s *guards.Summary) uint64 { return s.Digest ^ s.Result }

// matches says what the recent calls have in common with a new one.
type matches struct {
	call, result bool // each by itself
	both         bool
	shape        bool // the call, and the result's shape
	loose        bool // the loose call
	looseResult  bool // the loose call, and the result
	failure      bool // the error, whatever the arguments
}

func match(recent []guards.Summary, s *guards.Summary) (m matches) {
	for i := range recent {
		r := &recent[i]
		call, loose, result := r.Digest == s.Digest, r.Traces.Loose == s.Traces.Loose, r.Result == s.Result
		m.call = m.call || call
		m.result = m.result || result
		m.both = m.both || call && result
		m.shape = m.shape || call && r.Shape == s.Shape
		m.loose = m.loose || loose
		m.looseResult = m.looseResult || loose && result
		m.failure = m.failure || sameError(r, s)
	}
	return m
}

// grade compares c with the recent calls, and completes s, which is its summary.
func (t Tracker) grade(v *guards.View, c *guards.Call, s *guards.Summary) novelty {
	if t.Edition == firstEdition {
		return gradeFirstEdition(v, s)
	}
	s.Traces.Loose, s.Traces.Subject = looseDigests(c, t.IgnoreArgs(c.Name))
	s.Traces.Complaint = complaint(c)
	m := match(v.Recent, s)
	if m.both {
		s.Traces.Repeats = true
		return stale
	}
	if m.shape || m.failure {
		s.Traces.Left = amountsLeft(c.Result.Text)
		if isNearer(s.Traces.Left, earlierAmounts(v.Recent, s, m.call)) {
			return nearer
		}
	}
	// Old lines are news if the same call used to give others, as when a list
	// shrinks. So is a whole old result: a call about something else got it.
	reread := noteLines(v.Recent, s, c.Result.Text, m.loose) && !m.call && !m.result && c.Result.Attached == nil
	switch {
	case m.shape, m.looseResult, reread, stubbedTwice(v, s):
		s.Traces.Repeats = true
		return alike
	case s.IsError:
		return failed
	}
	return fresh
}

// earlierAmounts returns what was left in the recent results of s's shape, oldest
// first. They are those of the same call, or else those of the same tool.
func earlierAmounts(recent []guards.Summary, s *guards.Summary, sameCall bool) (series [][]float64) {
	for i := range recent {
		r := &recent[i]
		related := r.Digest == s.Digest || !sameCall && r.Name == s.Name
		if related && r.Shape == s.Shape && len(r.Traces.Left) == len(s.Traces.Left) {
			series = append(series, r.Traces.Left)
		}
	}
	return series
}

func stubbedTwice(v *guards.View, s *guards.Summary) bool {
	first := slices.Index(v.Ledger.Loop.Stubbed, key(s))
	return first >= 0 && slices.Contains(v.Ledger.Loop.Stubbed[first+1:], key(s))
}

// noteLines keeps the new lines of a result in s, and reports whether it has none.
// A page may begin or end with a line that gives its place, such as "Lines 5-20 of
// 90". If paged is set, it is enough for those two lines to have an old shape.
func noteLines(recent []guards.Summary, s *guards.Summary, result string, paged bool) (allOld bool) {
	const fewestLines, mostLines = 3, 2000
	result = strings.TrimSpace(result)
	count := strings.Count(result, "\n") + 1
	if s.IsError || count < fewestLines {
		return false
	}
	lines := make([]uint32, 0, min(count, mostLines)+2)
	var first, last string
	for line := range strings.SplitSeq(result, "\n") {
		if len(lines) == mostLines {
			break
		}
		if len(lines) == 0 {
			first = line
		}
		last = line
		lines = append(lines, uint32(digest.Result(line)))
	}
	top, bottom := lines[0], lines[len(lines)-1]
	topShape, bottomShape := uint32(digest.Shape(first)), uint32(digest.Shape(last))

	// Sorted lists let one pass over each earlier result strike out its lines.
	unseen := append(lines, topShape, bottomShape)
	slices.Sort(unseen)
	unseen = slices.Compact(unseen)
	// The parts of a file may have been read whole before, by another command.
	if slices.ContainsFunc(recent, func(r guards.Summary) bool { return r.Traces.Subject == s.Traces.Subject }) {
		for i := range recent {
			unseen = without(unseen, recent[i].Traces.Lines)
		}
	}
	s.Traces.Lines = unseen
	for _, sum := range unseen {
		isShape := sum == topShape && sum != top || sum == bottomShape && sum != bottom
		oldTop := sum == top && paged && !slices.Contains(unseen, topShape)
		oldBottom := sum == bottom && paged && !slices.Contains(unseen, bottomShape)
		if !isShape && !oldTop && !oldBottom {
			return false
		}
	}
	return true
}

// without takes out of a sorted list, in place, what another sorted list holds.
func without(list, other []uint32) []uint32 {
	kept := list[:0]
	for _, item := range list {
		for len(other) > 0 && other[0] < item {
			other = other[1:]
		}
		if len(other) == 0 || other[0] != item {
			kept = append(kept, item)
		}
	}
	return kept
}
