package fsm

import (
	"context"
	"errors"
)

// ErrDrained is the error of a run that stopped for [WithDrain]. It has not ended. Its
// prompt and decisions are recorded, so resume it without them, in any process.
var ErrDrained = errors.New("the run was drained, and can be resumed")

// WithDrain lets a process hand its runs over. Once drain is closed, the requests and
// calls under way finish and are recorded, in sub-agents too, and no new one starts. An
// approver's context ends, and its call goes on waiting. Unlike a cancellation, a drain
// leaves no record, and the model never learns of it.
func WithDrain(drain <-chan struct{}) Option { return func(o *options) { o.drain = drain } }

func (s *Session) draining() bool {
	select {
	case <-s.drain:
		return true
	default:
		return false
	}
}

// startsWork reports whether an effect would ask a model or run a tool. To return to a
// sub-agent does not, since that stops by itself, once it has recorded its decisions.
func (s *Session) startsWork(e *Effect) bool {
	if e.Kind == EffectCall {
		return !e.Rerun || !s.machine.handsOff(e)
	}
	return e.Kind == EffectRequest || e.Kind == EffectSummary
}

// keepPrompt records a prompt that a drain has left waiting for open calls, as a message
// that the model reads after their results.
func (s *Session) keepPrompt(ctx context.Context) error {
	if s.prompt == "" {
		return nil
	}
	return s.record(ctx, steerEvent(s.prompt, s.attachments))
}

// askApprover reports whether the approver had its say before any drain. One whose context
// has ended may deny for that reason alone, so after a drain only an approval counts.
func (s *Session) askApprover(ctx context.Context, call Waiting) (d Decision, answered bool) {
	if s.draining() {
		return Decision{}, false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.drain:
			cancel()
		case <-ctx.Done():
		}
	}()
	d = s.approver(ctx, call)
	return d, d.approved || !s.draining()
}
