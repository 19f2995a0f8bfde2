// Package finding says what a run's records come to, and which verdicts are findings,
// so that replay, the viewer and the list of runs count alike.
package finding

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/transitions"
)

// A record knows a guard only by its name, so the names that reports need stand here.
const (
	byMachine = "machine"
	byRepeat  = "repeat"
	byRule    = "rule"
)

var (
	actions = []guards.Action{guards.Nudge, guards.Notice, guards.Deny, guards.Restart, guards.Halt}
	// bookkeepers answer for faults and for people, and do not judge the model.
	bookkeepers = []string{byMachine, "validate", "approval", "retry"}
)

// StandsIn reports whether a verdict only gives a result to a call that a halt or a
// crash has left without one.
func StandsIn(v *guards.Ruling) bool { return v.Guard == byMachine && v.Action == guards.Deny }

// CountsRepeats reports whether a verdict is the repeat guard's notice.
func CountsRepeats(v *guards.Ruling) bool { return v.Guard == byRepeat }

// IsDenial reports whether a verdict denies a call and is no finding, as that of a
// person or of an invalid call is.
func IsDenial(v *guards.Ruling) bool {
	return v.Action == guards.Deny && !StandsIn(v) && slices.Contains(bookkeepers, v.Guard)
}

// AsksPlainly reports whether a verdict asks only because a tool or a phase always needs
// approval. Any other ask has a cause that the person who is asked should read.
func AsksPlainly(v *guards.Ruling) bool {
	return v.Action == guards.Ask && (v.Guard == "approval" || v.Phase != "")
}

// EntersPhase is also true of a shadow run's ask, since that goes on without an answer.
func EntersPhase(v *guards.Ruling) bool {
	return v.Phase != "" && (v.Action == guards.Enter || v.Ignored)
}

// Calls returns the calls that a record adds to its run. The machine drops a refusal's.
func Calls(rec *fsm.Record) []llm.Call {
	if rec.Reply == nil || rec.Reply.Stop == llm.Refusal {
		return nil
	}
	return rec.Reply.Calls
}

// ToolUse counts the calls of one tool.
type ToolUse struct {
	Calls int `json:"calls"`
	// Errors counts the calls that failed or were denied. Whether those that are
	// Unanswered failed is unknown, since no result of theirs is recorded.
	Errors     int `json:"errors"`
	Unanswered int `json:"unanswered,omitempty"`
}

// EdgeOf returns the place among a record's edges of the one that v bears on.
// That is -1 if there is none, which stands for the edge before the record.
func EdgeOf(v *guards.Ruling, edges []transitions.Transition) int {
	edge := transitions.Edge(v.Action)
	if v.Ignored || v.Action != guards.Halt {
		switch v.Hook {
		case transitions.StopHook:
			return min(0, len(edges)-1)
		case transitions.CallHook:
			edge = transitions.Run
		case transitions.ResultHook:
			edge = transitions.Return
		}
	}
	if i := slices.IndexFunc(edges, func(t transitions.Transition) bool { return t.Edge == edge }); i >= 0 {
		return i
	}
	return len(edges) - 1
}
