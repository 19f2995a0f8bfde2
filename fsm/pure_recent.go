package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/core/moment"
)

// This file keeps what the view says of the history that the model can still see: its
// recent calls, and where its bulk lies.

const (
	recentCalls = 32
	maxBulk     = 64
	longResult  = 200 // bytes; a stub would save little on a shorter one
)

// renewNudges starts the count of nudges in a row again if a call has succeeded for the
// first time. To renew it for any call would let a model that only rereads be nudged on and on.
func (mv *move) renewNudges() {
	view := &mv.View
	for i := 0; i < len(view.Step.Calls) && view.Streaks.Nudges > 0; i++ {
		c := &view.Step.Calls[i]
		isRepeat := slices.ContainsFunc(view.Recent, func(s guards.Summary) bool { return s.Digest == c.Digest && !s.IsError })
		if !c.Missing && !c.Result.IsError && !isRepeat {
			view.Streaks.Nudges = 0
		}
	}
}

// closeStep keeps of the current step only the summaries of its calls.
func (mv *move) closeStep() {
	mv.rememberCalls()
	view := &mv.View
	for i := range view.Step.Calls {
		if c := &view.Step.Calls[i]; !c.Missing && mv.Status[i] == answered && view.Totals.Steps >= mv.keep {
			summary := guards.Summary{Step: view.Totals.Steps, Name: c.Name, Digest: c.Digest, Result: digest.Result(c.Result.Text), IsError: c.Result.IsError}
			view.Recent = append(view.Recent, summary)
		}
	}
	view.Recent = view.Recent[max(len(view.Recent)-recentCalls, 0):]
	view.Step = guards.Step{}
	mv.Status = nil
	mv.StepStates = nil
	mv.Asides = nil
}

// weigh notes the step's long results, as the guards left them, for compaction.
func (mv *move) weigh() {
	v := &mv.View
	for i := range v.Step.Calls {
		v.Bulk = addBulk(v.Bulk, v.Totals.Steps, resultBulk(v.Step.Calls[i].Result))
	}
}

// addBulk returns a new list, which it keeps bounded by merging neighbours, all but the newest.
func addBulk(bulk []guards.Bulk, step, bytes int) []guards.Bulk {
	if bytes == 0 {
		return bulk
	}
	bulk = slices.Clone(bulk)
	switch n := len(bulk); {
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

// bulkWithin returns a new list of the entries from the step first up to, but without, end.
func bulkWithin(bulk []guards.Bulk, first, end int) []guards.Bulk {
	return slices.DeleteFunc(slices.Clone(bulk), func(b guards.Bulk) bool { return b.Step < first || b.Step >= end })
}

// forgetBefore drops what the model can no longer see of the results before the step keep.
func (mv *move) forgetBefore(keep int) {
	v := &mv.View
	v.Bulk = bulkWithin(v.Bulk, keep, v.Totals.Steps+1)
	v.Recent = slices.DeleteFunc(slices.Clone(v.Recent), func(s guards.Summary) bool { return s.Step < keep })
	v.Totals.Context = 0
	mv.keep = keep
	mv.excuseRepeats(keep)
}

func (mv *move) forgetArgumentsBefore(keep int) {
	mv.View.ArgBulk = bulkWithin(mv.View.ArgBulk, keep, mv.View.Totals.Steps+1)
}

// excuseRepeats lets the model make the calls of the steps before keep again, as new ones.
func (mv *move) excuseRepeats(keep int) {
	if keep > mv.View.Totals.Steps {
		mv.Latest = latestCall{}
	}
	mv.fold(moment.Moment{Kind: moment.Forget, Keep: keep})
}

// startAfresh forgets the turns that a [guards.Restart] sets aside.
func (mv *move) startAfresh() {
	view := &mv.View
	setAside := view.Totals.PromptSteps
	if view.Phase != "" {
		setAside = view.Totals.PhaseSteps
	}
	end := view.Totals.Steps - setAside + 1
	view.Bulk = bulkWithin(view.Bulk, 0, end)
	view.ArgBulk = bulkWithin(view.ArgBulk, 0, end)
	view.Recent = nil
	view.Streaks = guards.Streaks{}
	view.Totals.Context = 0
	mv.Latest = latestCall{}
	mv.keep = view.Totals.Steps + 1
	mv.fold(moment.Moment{Kind: moment.Restart})
}
