package guards

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/states"
)

// A plain nudge goes to a model whose job may well be done. This file gives it, and keeps
// whatever it stirs up from spoiling that job.

// job is what has been done for the latest prompt. It is kept only under plain nudges.
type job struct {
	// Answered says that only a plain nudge has kept an answer from ending the run.
	Answered bool `json:"answered,omitempty"`
	// Idle says that no new work has succeeded since that nudge.
	Idle bool `json:"idle,omitempty"`
	// Effects holds the digests of the last side effects that succeeded, and Replaced
	// those of the failed calls in whose place one of them was made.
	Effects  []uint64 `json:"effects,omitempty"`
	Replaced []uint64 `json:"replaced,omitempty"`
}

// reopen follows a message or a phase that asks for more.
func (j *job) reopen() {
	j.Answered = false
	j.Idle = false
}

func (j *job) noteWork(success *Call, replaced []uint64) {
	// A tool that rechecks has found its change missing, so even a repeat is new work.
	if success.Rechecks || !success.isAmong(j.Effects) {
		j.Idle = false
		j.Effects = last(slices.Concat(j.Effects, success.digests()), maxEffects)
	}
	j.Replaced = last(slices.Concat(j.Replaced, replaced), maxFailures)
}

func (g nudge) plain(v *View) objection {
	p := g.policy
	if !g.plainly || !v.HasTools || g.done != nil && g.done.MatchString(v.Step.Text) {
		return objection{}
	}
	if g.rules.onFinish(v).matcher != nil {
		return objection{} // The rule knows what is missing, and needs the nudges.
	}
	return objection{builtin.Plain, cmp.Or(p.Nudge.Message, p.text("nudge.finish")), "the model stopped, and nothing shows that the job is done"}
}

// OnCall keeps a model that copies its own turns from paying or appending twice.
func (g nudge) OnCall(_ *View, c *Call) Verdict {
	const cause = "after a plain nudge, the call repeats an earlier one"
	switch {
	case !g.Job.Idle || c.Idempotent || c.Polling:
		return Verdict{}
	case c.isAmong(g.Job.Effects) && c.Rechecks:
		return Verdict{Action: Recheck, Cause: cause}
	case c.isAmong(g.Job.Effects):
		return Verdict{Action: Deny, Text: g.policy.text("nudge.done"), Cause: cause}
	case c.isAmong(g.Job.Replaced):
		return Verdict{Action: Deny, Text: g.policy.text("nudge.replaced"), Cause: cause}
	}
	return Verdict{}
}

// OnHalt lets the answer stand if the nudge has led to a loop, or has only made the model
// spend its steps on looking around.
func (g nudge) OnHalt(v *View, halt Ruling) Verdict {
	steps := g.policy.Budget.Steps
	stepsSpent := halt.Reason == states.Budget && steps > 0 && v.Totals.PromptSteps >= steps
	if g.Job.Answered && (halt.Reason == states.Loop || stepsSpent && g.Job.Idle && len(g.Failed) == 0) {
		return answerStands(halt.Cause)
	}
	return Verdict{}
}

// answerStands ends a run on the answer that it had before a plain nudge. Without
// that nudge the run would have been DONE, so what the nudge stirred up is no failure.
func answerStands(trouble string) Verdict {
	return Verdict{Action: Finish, Cause: "the answer stands; after a plain nudge, " + trouble}
}
