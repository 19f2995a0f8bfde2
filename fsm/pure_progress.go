package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
)

const (
	recentCalls    = 32
	maxRecentCalls = 256 // for a single step with more calls than recentCalls
	maxBulk        = 64
	longResult     = 200 // bytes; a stub would save little on a shorter one
)

// invalidShape makes all invalid calls one error. Each denial quotes its call, and
// so would look new.
const invalidShape = 1

// summarise digests the step's results as the tools gave them, and counts the
// step into the streaks. A step with a result missing is no evidence either way.
func (mv *move) summarise() {
	v := &mv.View
	calls := v.Step.Calls
	polling, missing := false, false
	for i := range calls {
		c := &calls[i]
		c.Missing = c.Missing || mv.Status[i] != answered
		polling, missing = polling || c.Polling, missing || c.Missing
	}
	if !missing {
		for i := range calls {
			c := &calls[i]
			mv.summaries = append(mv.summaries, guards.Summary{
				Step: v.Totals.Steps, Name: c.Name, Digest: c.Digest,
				Result: digest.Result(c.Result.Text), Shape: digest.Shape(c.Result.Text), IsError: c.Result.IsError,
			})
		}
		for _, verdict := range v.Step.Verdicts {
			if verdict.Guard == byValidate {
				mv.summaries[verdict.Index-1].Shape = invalidShape
			}
		}
		v.Streaks.Progress = progress(v, mv.summaries)
	}
	if polling {
		v.Streaks.Progress = guards.Progress{}
	}
}

func progress(v *guards.View, step []guards.Summary) guards.Progress {
	first, old := &step[0], v.Streaks.Progress
	stale, alike, solo := true, true, true
	failing := first.IsError && !digest.Mute(v.Step.Calls[0].Result.Text)
	for i := range step {
		s := &step[i]
		same, similar := recall(v.Recent, s)
		stale, alike = stale && same, alike && similar
		solo = solo && s.Digest == first.Digest
		failing = failing && sameError(s, first)
	}
	var previous guards.Summary
	if n := len(v.Recent); n > 0 {
		previous = v.Recent[n-1]
	}
	p := guards.Progress{
		Stale:   extend(old.Stale, stale, true),
		Before:  old.Stale,
		Alike:   extend(old.Alike, alike, true),
		Failing: extend(old.Failing, failing, sameError(&previous, first)),
		Solo:    extend(old.Solo, solo, previous.Digest == first.Digest),
	}
	if stale {
		p.Before = old.Before
	}
	return p
}

// extend returns a streak's new length: 0 if the step does not qualify, and 1 if
// it does but starts a streak of its own.
func extend(length int, qualifies, continues bool) int {
	switch {
	case !qualifies:
		return 0
	case continues:
		return length + 1
	}
	return 1
}

// recall looks for s's call with the same result, and with one of the same shape.
func recall(recent []guards.Summary, s *guards.Summary) (same, similar bool) {
	for i := range recent {
		if r := &recent[i]; r.Digest == s.Digest {
			same, similar = same || r.Result == s.Result, similar || r.Shape == s.Shape
		}
	}
	return same, similar
}

func sameError(a, b *guards.Summary) bool {
	return a.IsError && b.IsError && a.Shape == b.Shape && (a.Name == b.Name || a.Shape == invalidShape)
}

// remember adds a step's summaries to the window.
func remember(recent, step []guards.Summary, verdicts []guards.Verdict) []guards.Summary {
	if len(step) == 0 {
		return recent
	}
	for _, v := range verdicts {
		if v.Index > 0 {
			v.Text, v.Cause = "", ""
			step[v.Index-1].Verdicts = append(step[v.Index-1].Verdicts, v)
		}
	}
	if recent == nil {
		recent = make([]guards.Summary, 0, recentCalls/2)
	}
	step = step[max(len(step)-maxRecentCalls, 0):]
	kept := min(max(recentCalls-len(step), 0), len(recent))
	return append(recent[len(recent)-kept:], step...)
}

// weigh notes the step's long results, as the guards left them, for compaction.
func (mv *move) weigh() {
	v := &mv.View
	for i := range v.Step.Calls {
		v.Bulk = addBulk(v.Bulk, v.Totals.Steps, resultBulk(v.Step.Calls[i].Result))
	}
}

// addBulk keeps the list bounded by merging neighbours, all but the newest.
func addBulk(bulk []guards.Bulk, step, bytes int) []guards.Bulk {
	n := len(bulk)
	switch {
	case bytes == 0:
		return bulk
	case n > 0 && bulk[n-1].Step == step:
		bulk[n-1].Bytes += bytes
		return bulk
	case n == maxBulk:
		least := 0
		for i := range n - 1 {
			if bulk[i].Bytes+bulk[i+1].Bytes < bulk[least].Bytes+bulk[least+1].Bytes {
				least = i
			}
		}
		bulk[least+1].Bytes += bulk[least].Bytes
		bulk = slices.Delete(bulk, least, least+1)
	}
	return append(bulk, guards.Bulk{Step: step, Bytes: bytes})
}

// forget drops what the model can no longer see of the steps before keep: to
// fetch it again is no repeat.
func (mv *move) forget(keep int) {
	v := &mv.View
	v.Bulk = slices.DeleteFunc(v.Bulk, func(b guards.Bulk) bool { return b.Step < keep })
	v.Recent = slices.DeleteFunc(v.Recent, func(s guards.Summary) bool { return s.Step < keep })
	v.Totals.Context = 0
	if keep > v.Totals.Steps {
		v.Streaks.Progress, mv.Latest, mv.summaries = guards.Progress{}, latestCall{}, mv.summaries[:0]
	}
}
