// Package progress measures whether a run still learns anything, for the loop guard to
// judge. It grades each call and its result against the recent ones (novelty.go), and
// counts the graded replies into the streaks of [guards.Progress] (tracker.go).
package progress

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/core/ledger"
	"github.com/agentfsm/agentfsm/llm"
)

// The bounds of [guards.View.Recent] and [ledger.Loop.Stubbed].
const (
	recentCalls     = 32
	recentReplies   = 16
	mostRecentCalls = 1024
	mostStubbed     = 256
)

// invalidShape makes all invalid calls one error. Each denial quotes its call, and
// so would look new.
const invalidShape = 1

// Tracker keeps what a [guards.View] holds for the loop guard: Recent, Streaks.Progress
// and Ledger.Loop. The machine uses it also when it applies records and asks no guard.
type Tracker struct {
	// Edition is that of the run's [guards.Policy].
	Edition int
	// IgnoreArgs returns the arguments of a tool that comparisons leave out.
	IgnoreArgs func(tool string) []string
}

// Measure counts the current step into the streaks, once its results are in and
// before any guard has changed them. Invalid holds the Index of each call that was
// refused as invalid. It returns the step's summaries, for [Tracker.Remember]. A
// step with a result missing has none, and is no evidence either way.
func (t Tracker) Measure(v *guards.View, invalid []int) []guards.Summary {
	var step []guards.Summary
	if !slices.ContainsFunc(v.Step.Calls, func(c guards.Call) bool { return c.Missing }) {
		step = make([]guards.Summary, len(v.Step.Calls))
		for i := range step {
			c := &v.Step.Calls[i]
			attached := attachedDigest(c.Result)
			step[i] = guards.Summary{
				Step: v.Totals.Steps, Name: c.Name, Digest: c.Digest,
				Result: digest.Result(c.Result.Text) + attached, Shape: digest.Shape(c.Result.Text) + attached, IsError: c.Result.IsError,
			}
		}
		for _, index := range invalid {
			step[index-1].Shape = invalidShape
		}
		t.count(v, step)
	}
	if slices.ContainsFunc(v.Step.Calls, func(c guards.Call) bool { return c.Polling }) {
		endStreaks(v)
	}
	return step
}

func endStreaks(v *guards.View) {
	v.Streaks.Progress = guards.Progress{}
	v.Ledger.Loop.LookUps = false
	v.Ledger.Loop.Warned = false
}

// attachedDigest fingerprints a result's attachments, and is 0 if it has none.
func attachedDigest(r llm.Result) (sum uint64) {
	for _, a := range r.Attachments() {
		sum = 31*sum + digest.Bytes(a.Data)
	}
	return sum
}

// tally is how many of a reply's calls got each grade of novelty.
type tally [grades]int

// count grades the step's calls, and counts the step into the streaks.
func (t Tracker) count(v *guards.View, step []guards.Summary) {
	var got tally
	first := &step[0]
	solo, failing := true, true
	for i := range step {
		s := &step[i]
		got[t.grade(v, &v.Step.Calls[i], s)]++
		solo = solo && s.Digest == first.Digest
		failing = failing && sameError(s, first)
	}
	if t.Edition == firstEdition && failing {
		failing = !saysOnlyNo(v.Step.Calls[0].Result.Text)
	}
	var previous guards.Summary
	if len(v.Recent) > 0 {
		previous = v.Recent[len(v.Recent)-1]
	}
	old := v.Streaks.Progress
	p := guards.Progress{Before: old.Stale}
	if got[stale] == len(step) {
		p.Stale = old.Stale + 1
		p.Before = old.Before
	}
	repeated := got[stale]+got[alike] > 0
	// A failure is no progress, so it does not end this streak. It is no repeat
	// either, so it does not add to it.
	if got[fresh]+got[nearer] == 0 {
		p.Alike = old.Alike
		if repeated {
			p.Alike++
		}
	}
	if solo {
		p.Solo = 1
		if previous.Digest == first.Digest {
			p.Solo += old.Solo
		}
	}
	lookUps := false
	if failing {
		p.Failing = 1
		lookUps = t.Edition > firstEdition && !repeated && first.Shape != invalidShape
		if old.Failing > 0 && sameError(&previous, first) && got[nearer] == 0 {
			p.Failing += old.Failing
			lookUps = lookUps && v.Ledger.Loop.LookUps
		}
	}
	v.Streaks.Progress = p
	v.Ledger.Loop.LookUps = lookUps
}

func sameError(a, b *guards.Summary) bool {
	if a.Shape == invalidShape || b.Shape == invalidShape {
		return a.IsError && b.IsError && a.Shape == b.Shape
	}
	sameWords := a.Shape == b.Shape || a.Traces.Complaint != 0 && a.Traces.Complaint == b.Traces.Complaint
	return a.IsError && b.IsError && a.Name == b.Name && sameWords
}

// Remember adds the summaries of the step that is ending to v.Recent, with the
// verdicts that its calls got.
func (t Tracker) Remember(v *guards.View, step []guards.Summary) {
	if len(step) == 0 {
		return
	}
	v.Ledger.Loop.Warned = slices.ContainsFunc(v.Step.Verdicts, func(w guards.Verdict) bool {
		return w.Action == guards.Notice && ledger.IsWarning(w.Level, w.Text)
	})
	for _, verdict := range v.Step.Verdicts {
		if verdict.Index > 0 {
			verdict.Text = ""
			verdict.Cause = ""
			verdict.Args = ""
			verdict.State = ""
			step[verdict.Index-1].Verdicts = append(step[verdict.Index-1].Verdicts, verdict)
		}
	}
	if v.Recent == nil {
		v.Recent = make([]guards.Summary, 0, recentReplies)
	}
	v.Recent = append(v.Recent, step...)
	// Counting replies as well as calls keeps a cycle of wide replies in view.
	wide := min(len(lastReplies(v.Recent, recentReplies)), mostRecentCalls)
	if t.Edition == firstEdition {
		wide = min(len(step), firstEditionWidest)
	}
	v.Recent = ledger.Last(v.Recent, max(recentCalls, wide))
}

// Forget drops the steps before keep, whose results the model can no longer see.
// To fetch one of them again is no repeat, unless it has been stubbed twice.
func (t Tracker) Forget(v *guards.View, keep int) {
	gone := 0
	for gone < len(v.Recent) && v.Recent[gone].Step < keep {
		gone++
	}
	stubbed := v.Recent[:gone]
	v.Recent = v.Recent[gone:]
	loop := &v.Ledger.Loop
	if t.Edition == firstEdition {
		loop.Warned = loop.Warned && len(v.Recent) > 0
		if keep > v.Totals.Steps {
			endStreaks(v)
		}
		return
	}
	var keys []uint64
	for i := range stubbed {
		if k := key(&stubbed[i]); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	loop.Stubbed = ledger.Last(slices.Concat(loop.Stubbed, keys), mostStubbed)
	if keep > v.Totals.Steps {
		// Only the streak that can hold a fetch of what was stubbed goes on.
		v.Streaks.Progress = guards.Progress{Alike: v.Streaks.Progress.Alike}
		loop.LookUps = false
	}
}

// lastReplies returns the summaries of the last n replies.
func lastReplies(recent []guards.Summary, n int) []guards.Summary {
	start := len(recent)
	for ; n > 0 && start > 0; n-- {
		step := recent[start-1].Step
		for start > 0 && recent[start-1].Step == step {
			start--
		}
	}
	return recent[start:]
}
