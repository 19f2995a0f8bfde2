package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Waiting is a call that waits for approval, or a phase that does.
type Waiting struct {
	// ID is the call's step and index, as in "3.1". A sub-agent's call has the ids
	// of the calls that lead to it in front, as in "3.1/2.1".
	ID    string `json:"id"`
	Tool  string `json:"tool"`
	Args  string `json:"args"`
	Cause string `json:"cause,omitempty"`
	// Phase is set, and Tool is not, if the run waits to enter that phase. The index
	// in its ID is 0. A denial ends the run, in the phase before.
	Phase string `json:"phase,omitempty"`
}

// ErrCallsWait is wrapped by the error for a prompt that was not sent, because calls
// still wait for approval. Settle them first, or send the text with [Steer].
var ErrCallsWait = errors.New("calls wait for approval")

var errPromptNotSent = fmt.Errorf("the prompt was not sent: %w", ErrCallsWait)

// NotWaitingError is the error for a decision on a call that does not wait: there is
// no such call, or it has been settled.
type NotWaitingError struct{ ID string }

func (e *NotWaitingError) Error() string {
	return fmt.Sprintf("no call %q is waiting for approval", e.ID)
}

// Decision settles a waiting call. The zero value leaves it waiting.
type Decision struct {
	made, approved   bool
	reason, by, args string
}

// Approve lets a call run.
func Approve() Decision { return Decision{made: true, approved: true} }

// Deny answers a call with an error result that gives the reason, if there is one.
func Deny(reason string) Decision { return Decision{made: true, reason: reason} }

// By returns the decision with who made it, for the journal.
func (d Decision) By(who string) Decision {
	d.by = who
	return d
}

// WithArgs returns an approval that runs the call with other arguments, a JSON
// object. The guards judge them afresh. If one rewrites them to something that the
// approver has not seen, the call waits again.
func (d Decision) WithArgs(args string) Decision {
	d.args = args
	return d
}

// Approver is asked about each waiting call in turn. It should return soon after
// ctx ends. No call of a reply runs until all of them are settled.
type Approver func(ctx context.Context, call Waiting) Decision

func waitingFor(path string, e Effect) Waiting {
	return Waiting{ID: path + callID(e.Step, e.Index), Tool: e.Tool, Args: e.Args, Cause: e.Cause, Phase: e.Phase}
}

// approve asks about the waiting calls, and keeps those that stay unsettled.
func (s *Session) approve(ctx context.Context, effects []Effect) error {
	drained := false
	for _, e := range effects {
		// An earlier decision may have had this call judged afresh, or have halted the run.
		pending := s.machine.Pending()
		i := slices.IndexFunc(pending, func(now Effect) bool { return now.Kind == EffectApproval && now.Index == e.Index })
		if i < 0 {
			continue
		}
		call := waitingFor(s.path, pending[i])
		d := s.decisions[call.ID]
		if !d.made && s.approver != nil {
			var answered bool
			d, answered = s.askApprover(ctx, call)
			if !answered {
				drained = true
				continue
			}
		}
		if ctx.Err() != nil {
			s.waiting = nil
			return nil
		}
		if !d.made {
			s.waiting = append(s.waiting, call)
			continue
		}
		ev := Event{Kind: EventApproval, Step: e.Step, Index: e.Index, Approved: d.approved, Text: d.reason, By: d.by, Args: d.args}
		if err := s.record(ctx, ev); err != nil {
			return err
		}
		if s.decisions[call.ID].made {
			// If a guard asks about the call again, that is a new question.
			s.decisions = withEntry(s.decisions, call.ID, Decision{})
		}
	}
	if drained {
		s.waiting = nil
		return ErrDrained
	}
	return nil
}

// dropSettled forgets the waiting calls that a record has settled or cancelled.
func (s *Session) dropSettled() {
	s.waiting = slices.DeleteFunc(s.waiting, func(w Waiting) bool {
		id, _, _ := strings.Cut(strings.TrimPrefix(w.ID, s.path), "/")
		return !slices.ContainsFunc(s.machine.Pending(), func(e Effect) bool {
			return callID(e.Step, e.Index) == id && (e.Kind == EffectApproval || s.path+id != w.ID)
		})
	})
}
