package fsm

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/transitions"
)

// Every call needs a result, or the history is one that providers refuse. This file
// gives one to each call that neither a tool nor a guard will answer.

// answer gives a call an error result.
func (mv *move) answer(by string, index int, cause, text string) {
	mv.rule(by, transitions.CallHook, index, guards.Verdict{Action: guards.Deny, Cause: cause, Text: text})
}

func (mv *move) answerUnknown(index int) {
	mv.answer(byMachine, index, "the call's outcome is unknown",
		"The outcome of this call is unknown: it was interrupted after it started, and was not run again. "+
			"It may have done all, part or none of its work. Check before you repeat it.")
}

func (mv *move) answerLost() { mv.answerUnknown(mv.rec.Index) }

// answerDenied answers the call of an approval event that says no.
func (mv *move) answerDenied() {
	ev := &mv.rec.Event
	if mv.Status[ev.Index-1].hasStarted() {
		mv.answerUnknown(ev.Index)
		return
	}
	text := "This call was not run: the user denied it."
	if ev.Missing {
		text = "This call was not run: " + ev.Text
	} else if ev.Text != "" {
		text += " Their reason: " + strings.TrimSpace(ev.Text)
	}
	mv.answer(byApproval, ev.Index, "the call was denied", text)
}

// answerOpenCalls answers the calls that a halt leaves open.
func (mv *move) answerOpenCalls() {
	for i, status := range mv.Status {
		if status.hasStarted() {
			mv.answerUnknown(i + 1)
		} else if status != answered {
			mv.answer(byMachine, i+1, "the run stopped first", fmt.Sprintf("This call was not run: the run stopped first (%s).", mv.rec.Reason))
		}
	}
}
