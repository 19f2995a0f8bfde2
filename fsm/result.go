package fsm

import (
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// Result is where a run stands. It is whole also when it comes with an error. Its
// counts are over all of the run's prompts.
type Result struct {
	RunID  string        `json:"run_id"`
	State  states.State  `json:"state"`
	Reason states.Reason `json:"reason"` // empty unless the run has ended
	Cause  string        `json:"cause,omitempty"`
	Phase  string        `json:"phase,omitempty"` // empty without a workflow
	// Answer holds the replies with which the model meant to end the latest prompt,
	// but none that a check rejected. Final is the last of them alone, which after a
	// nudge may be no more than "all done".
	Answer  string    `json:"answer"`
	Final   string    `json:"final"`
	Steps   int       `json:"steps"`
	Calls   int       `json:"calls"`
	Nudges  int       `json:"nudges"`
	Notices int       `json:"notices"`
	Usage   llm.Usage `json:"usage"`
	// Waiting holds the calls for which the run has paused: in TPRE, or in TOOL
	// if they are a sub-agent's, or a resume has brought a new rule.
	Waiting []Waiting `json:"waiting,omitempty"`

	// Messages is the history as the model would see it next. It shares memory
	// with the records, so copy a call before you change it.
	Messages []llm.Message `json:"-"`
	// Journal holds the run, for [Agent.Resume].
	Journal Journal `json:"-"`
	Config  Config  `json:"-"`
	// Warnings lists what was repaired in the policy, or ignored on a resume.
	Warnings []guards.Warning `json:"-"`
}

// Error is the error of a run that ended in ERRS, or of a resume that was cancelled
// while calls still wait. It wraps the model's error, or the context's,
// where one of them is the cause.
type Error struct {
	Reason states.Reason
	Cause  string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Reason, e.Cause) }

// Unwrap returns the underlying error, if any.
func (e *Error) Unwrap() error { return e.Err }

// Result returns where the run stands.
func (s *Session) Result() Result {
	mem := &s.machine.mem
	t := &mem.View.Totals
	r := Result{
		State: s.machine.State(), Reason: mem.Reason, Cause: mem.Cause, Phase: mem.View.Phase,
		Steps: t.Steps, Calls: t.Calls, Nudges: t.Nudges, Notices: t.Notices, Usage: t.Usage,
		Waiting: slices.Clone(s.waiting), Messages: s.conv.Request().Messages, Journal: s.journal, Warnings: s.warnings,
	}
	r.Answer, r.Final = s.conv.Answer()
	if mem.Config != nil {
		r.RunID = mem.Config.RunID
		r.Config = *mem.Config
	}
	return r
}

// outcome returns what [Agent.Run] does, after a loop that returned err.
func (s *Session) outcome(err error) (Result, error) {
	result := s.Result()
	if err == nil && result.State == states.Errs {
		err = &Error{Reason: result.Reason, Cause: result.Cause, Err: s.failure}
	}
	return result, err
}
