package fsm

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentfsm/agentfsm/states"
)

// drive is the live loop, for one call of Run or Resume, or for one hand-off. The
// session is open.
func (s *Session) drive(ctx context.Context) error {
	return s.Observe(ctx, func() error {
		err := s.listening(ctx, func() error { return s.loop(ctx) })
		switch {
		case errors.Is(err, ErrDrained):
			return cmp.Or(s.keepPrompt(ctx), err)
		case err != nil:
			return err
		case len(s.waiting) == 0:
			return nil
		case ctx.Err() != nil:
			return &Error{Reason: states.Cancelled, Cause: "the calls still wait for approval", Err: cancellation(ctx)}
		case s.prompt != "":
			return errPromptNotSent
		}
		return nil
	})
}

// loop does what comes next, until the run ends, calls wait or a drain stops it.
func (s *Session) loop(ctx context.Context) error {
	loadedStep := s.machine.Totals().Steps
	var err error
	if s.prompt == "" {
		err = s.goOn(ctx)
	} else if !s.machine.suspended() {
		err = s.configure(ctx)
	}
	for err == nil && len(s.waiting) == 0 {
		effects := s.machine.Next(s.prompt != "", ctx.Err() != nil)
		switch effects[0].Kind {
		case EffectFinished:
			return nil
		case EffectPrompt:
			err = s.Prompt(ctx, s.prompt, s.attachments...)
			s.prompt = ""
		case EffectCancel:
			err = s.cancelUnlessWaiting(ctx, loadedStep)
		default:
			if s.draining() && s.startsWork(&effects[0]) {
				return ErrDrained
			}
			if s.sleep(ctx, effects[0].Delay) {
				err = s.perform(ctx, effects, (*Session).drive)
			}
		}
	}
	return err
}

// cancelUnlessWaiting spares calls that were waiting before this process took the
// run up. Whoever is to approve them did not ask for the cancellation.
func (s *Session) cancelUnlessWaiting(ctx context.Context, loadedStep int) error {
	if s.machine.Totals().Steps == loadedStep {
		var err error
		s.waiting, err = s.waitingCalls(ctx)
		if err != nil || len(s.waiting) > 0 {
			return err
		}
	}
	return s.Cancel(ctx)
}

// sleep reports whether the whole delay passed.
func (s *Session) sleep(ctx context.Context, delay time.Duration) bool {
	if delay <= 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	case <-s.drain:
		return false
	}
}
