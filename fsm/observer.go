package fsm

import (
	"context"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
)

// Observer watches runs. It is called from the run's own goroutine, in order, so
// a slow one slows the run. It must not change what an observation points to. An
// agent's observer is called by all of its concurrent runs.
type Observer func(ctx context.Context, o Observation)

// ObservationKind says what an [Observation] shows.
type ObservationKind string

// The kinds of observation, each with the fields that it uses.
const (
	// ObserveBegin opens what one call of Run or Resume does, or one hand-off.
	ObserveBegin ObservationKind = "begin"
	// ObserveEffect (Effect): a request or a call begins. The record that ends
	// it follows, unless the journal fails or a sub-agent pauses.
	ObserveEffect ObservationKind = "effect"
	// ObserveText (Text, AfterNudge) is a piece of a reply, as it is streamed.
	ObserveText ObservationKind = "text"
	// ObserveDiscard: the text streamed for this request belongs to no reply, or to one
	// that a guard or a rule of the user's has rejected.
	ObserveDiscard ObservationKind = "discard"
	// ObserveRecord (Record) has the transitions and verdicts, once written down. That of
	// an [Inbox]'s message is shown when the run next records something or makes a request.
	ObserveRecord ObservationKind = "record"
	// ObserveEnd (Result, Err) closes what ObserveBegin opened.
	ObserveEnd ObservationKind = "end"
)

// Observation is one thing that an [Observer] sees.
type Observation struct {
	Kind ObservationKind
	Run  *Config // of the run or sub-agent in which it happened
	Step int

	Effect Effect
	Text   string
	// AfterNudge marks text that answers a nudge and not the user.
	AfterNudge bool
	Record     *Record
	Result     *Result
	Err        error
}

// Observe runs work, and shows it to the observers as one call of [Agent.Resume].
// It returns the error of work.
func (s *Session) Observe(ctx context.Context, work func() error) error {
	s.waiting = nil
	if len(s.observers) == 0 {
		return work()
	}
	s.observe(ctx, Observation{Kind: ObserveBegin, Step: s.machine.Totals().Steps})
	if s.unseen != nil {
		s.observe(ctx, Observation{Kind: ObserveRecord, Record: s.unseen})
		s.unseen = nil
	}
	err := work()
	result, outcome := s.outcome(err)
	s.observe(ctx, Observation{Kind: ObserveEnd, Step: result.Steps, Result: &result, Err: outcome})
	return err
}

func (s *Session) observeEffect(ctx context.Context, e *Effect) {
	if len(s.observers) > 0 {
		s.observe(ctx, Observation{Kind: ObserveEffect, Step: e.Step, Effect: *e})
	}
}

func (s *Session) observeRecord(ctx context.Context, rec *Record) {
	if len(s.observers) == 0 {
		return
	}
	if s.streamed.Len() > 0 && rec.Reply != nil && slices.ContainsFunc(rec.Verdicts, func(r guards.Ruling) bool { return r.Grounds == builtin.Rejected }) {
		s.observe(ctx, Observation{Kind: ObserveDiscard, Step: rec.Step})
	}
	s.observe(ctx, Observation{Kind: ObserveRecord, Step: rec.Step, Record: new(*rec)})
}

func (s *Session) observe(ctx context.Context, o Observation) {
	for _, observer := range s.observers {
		o.Run = &s.config
		observer(ctx, o)
	}
}
