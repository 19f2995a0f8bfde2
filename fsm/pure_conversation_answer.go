package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
)

// answer collects the replies that make up a prompt's answer. What a model says on
// its way to a call is no part of it. But a model that is nudged often makes one
// more call and then says only "nothing to add", so a nudged reply outlasts calls.
type answer struct {
	replies []string
	// The first held replies were nudged, and so outlast calls. Of those, the first sure
	// ones stay for good. The others were nudged because they seemed to come too early,
	// and are dropped if a later call changes something.
	sure, held int
	// brokenOff is set while the last reply is one that a cancellation cut short.
	brokenOff bool
}

func failed(c guards.Check) bool { return !c.Passed }

// judge takes in what the checks and the guards made of the latest reply.
func (a *answer) judge(rec *Record) {
	if rec.Kind != EventReply || rec.Reply == nil {
		return
	}
	a.brokenOff = false
	if slices.ContainsFunc(rec.Checks, failed) {
		a.replies = a.replies[:a.held]
		return
	}
	for _, v := range rec.Verdicts {
		switch {
		case v.Ignored:
		case v.Grounds == builtin.TextCall, v.Grounds == builtin.Degenerate, v.Grounds == builtin.Rejected:
			a.replies = a.replies[:a.held]
		case v.Action != guards.Nudge || !rec.Reply.Final():
		case v.Grounds == builtin.FailedCall, v.Grounds == builtin.Announced:
			a.held = len(a.replies)
		default:
			a.hold()
		}
	}
}

// hold lets the replies so far outlast any call.
func (a *answer) hold() {
	a.held = len(a.replies)
	a.sure = a.held
}

// askAgain drops a reply that was broken off, since the model will give it anew.
func (a *answer) askAgain() {
	if a.brokenOff {
		a.replies = a.replies[:len(a.replies)-1]
		a.brokenOff = false
	}
}

// afterCalls drops what a step with calls has made obsolete.
func (a *answer) afterCalls(changedSomething func() bool) {
	if a.held > a.sure && changedSomething() {
		a.held = a.sure
	}
	a.replies = a.replies[:a.held]
}
