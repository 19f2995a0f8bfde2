package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/progress"
)

const (
	maxBulk    = 64
	longResult = 200 // bytes; a stub would save little on a shorter one
)

// tracker keeps the loop guard's part of the view.
func (s *setup) tracker() progress.Tracker {
	return progress.Tracker{
		Edition:    s.Policy.Edition(),
		IgnoreArgs: func(tool string) []string { return s.spec(tool).IgnoreArgs },
	}
}

// summarise digests the step's results as the tools gave them, and counts the
// step into the streaks.
func (mv *move) summarise() {
	step := &mv.View.Step
	for i := range step.Calls {
		step.Calls[i].Missing = step.Calls[i].Missing || mv.Status[i] != answered
	}
	var invalid []int
	for _, verdict := range step.Verdicts {
		if verdict.Guard == byValidate {
			invalid = append(invalid, verdict.Index)
		}
	}
	mv.summaries = mv.setup.tracker().Measure(&mv.View, invalid)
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

// forgetBefore drops what the model can no longer see of the steps before keep.
func (mv *move) forgetBefore(keep int) {
	v, tracker := &mv.View, mv.setup.tracker()
	v.Bulk = slices.DeleteFunc(v.Bulk, func(b guards.Bulk) bool { return b.Step < keep })
	v.Totals.Context = 0
	if keep > v.Totals.Steps {
		// The step that is ending goes too.
		tracker.Remember(v, mv.summaries)
		mv.summaries = nil
		mv.Latest = latestCall{}
	}
	tracker.Forget(v, keep)
}
