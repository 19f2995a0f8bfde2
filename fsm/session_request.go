package fsm

import (
	"context"
	"slices"

	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// request asks the model, runs the checks on a final reply, and records the outcome.
// The effect's delay has passed.
func (s *Session) request(ctx context.Context, e *Effect) error {
	limited := ctx
	if e.Timeout > 0 {
		var release context.CancelFunc
		limited, release = context.WithTimeout(ctx, e.Timeout-e.Delay)
		defer release()
	}
	timeout := Event{Kind: EventTimeout, Elapsed: e.Timeout}
	if ctx.Err() == nil && limited.Err() != nil {
		return s.record(ctx, timeout)
	}

	model, req := s.kit.models[e.Model], s.nextRequest(ctx, e)
	reply, failure := perform.Request(limited, model, req)
	checks, spent, outage := s.check(ctx, e.Checks, &reply)
	if recording, ok := model.(recording); ok && failure == nil && e.Kind == EffectRequest {
		failure = s.endsEarly(recording, req, Event{Kind: EventReply, Reply: &reply, Checks: checks})
	}

	// A failure that may be the cancellation's doing says nothing about the run.
	cancelled := ctx.Err() != nil && (failure != nil || slices.ContainsFunc(checks, failed))
	if s.streamed.Len() > 0 && failure != nil && !cancelled {
		s.observe(ctx, Observation{Kind: ObserveDiscard, Step: e.Step})
	}
	switch {
	case cancelled:
		return s.recordCancel(ctx, Event{Kind: EventCancel, Text: s.streamed.String(), Usage: reply.Usage.Add(spent)})
	case failure == nil && e.Kind == EffectSummary:
		return s.record(ctx, s.conv.SummaryEvent(*e, reply))
	case failure == nil:
		err := s.record(ctx, Event{Kind: EventReply, Reply: &reply, Checks: checks, Usage: spent})
		s.failure = outage
		return err
	case limited.Err() != nil:
		return s.record(ctx, timeout)
	}
	err := s.record(ctx, Event{Kind: EventError, Err: failure})
	s.failure = failure.Err
	return err
}

// A recording is a model that plays a run back.
type recording interface {
	// Unplayed returns an error if the recorded run went on after its reply to req.
	Unplayed(req llm.Request) *llm.Error
}

// endsEarly returns the error that stands for a reply on which the run would be done,
// where the recorded one was not.
func (s *Session) endsEarly(model recording, req llm.Request, reply Event) *llm.Error {
	unplayed := model.Unplayed(req)
	if unplayed == nil || !reply.Reply.Final() {
		return nil
	}
	if rec, err := s.machine.Clone().Decide(reply); err != nil || rec.Reason != states.Completed {
		return nil
	}
	return unplayed
}

// nextRequest returns what the model is shown, and has the observers watch it.
func (s *Session) nextRequest(ctx context.Context, e *Effect) llm.Request {
	s.streamed.Reset()
	s.observeEffect(ctx, e)
	if e.Kind == EffectSummary {
		return s.conv.SummaryRequest(*e) // Its text is not for the user.
	}
	req := s.conv.Request()
	step := e.Step
	afterNudge := s.conv.afterNudge
	req.OnText = func(delta string) {
		s.streamed.WriteString(delta)
		s.observe(ctx, Observation{Kind: ObserveText, Step: step, Text: delta, AfterNudge: afterNudge})
	}
	return req
}
