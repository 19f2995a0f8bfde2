package fsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// Child returns the session of the sub-agent behind a call, with nothing loaded.
// Its journal j is the [Journal.Child] for that call. If the agent lacks that
// sub-agent, the session has no agent, and can only be cancelled.
func (s *Session) Child(call Effect, j Journal) *Session {
	child := s.sessionFor(call.Tool, j)
	if len(s.inherited) > 0 {
		child.addOptions([]Option{WithInheritedGuards(s.inherited...)})
	}
	child.path = s.path + callID(call.Step, call.Index) + "/"
	child.name = cmp.Or(child.name, call.Tool)
	child.decisions = s.decisions
	child.retired = slices.Concat(child.retired, s.retired)
	child.redactors = slices.Concat(s.redactors, child.redactors)
	child.observers = slices.Concat(s.observers, child.observers)
	child.drain = cmp.Or(s.drain, child.drain)
	if child.approver == nil {
		child.approver = s.approver
	}
	return child
}

// sessionFor returns a session of the sub-agent with that name, or one with no agent.
func (s *Session) sessionFor(tool string, j Journal) *Session {
	if s.agent != nil {
		if sub := cmp.Or(s.kit, s.agent.kit).subAgents[tool]; sub != nil {
			return sub.agent.Session(j)
		}
	}
	return NewSession(j)
}

// withChild hands use the loaded session of the sub-agent behind a call.
func (s *Session) withChild(ctx context.Context, e *Effect, use func(child *Session) error) error {
	return withChildJournal(ctx, s.journal, e.Step, e.Index, func(j Journal) error {
		child := s.Child(*e, j)
		if err := child.loadJournal(ctx); err != nil {
			return err
		}
		return use(child)
	})
}

func withChildJournal(ctx context.Context, parent Journal, step, index int, use func(Journal) error) (err error) {
	j, err := despiteCancel(ctx, func(ctx context.Context) (Journal, error) { return parent.Child(ctx, step, index) })
	if err != nil {
		return err
	}
	if closer, ok := j.(io.Closer); ok {
		defer func() { err = cmp.Or(err, closer.Close()) }()
	}
	return use(j)
}

// isChild reports whether a loaded session holds a run that s handed work to.
func (s *Session) isChild(child *Session) bool {
	return !child.empty() && child.machine.mem.Config.Parent == s.machine.mem.Config.RunID
}

// handOff carries out a call to a sub-agent, or takes it up again. Only the
// sub-agent's end is a result. Until then the call stays open.
func (s *Session) handOff(ctx context.Context, e *Effect, drive driver) error {
	return s.withChild(ctx, e, func(child *Session) error {
		inherited, refusal := s.machine.inherit(e, child.policies, child.meta)
		switch {
		case e.Rerun && !s.isChild(child):
			// Its journal is gone, so nobody knows what it did. It must not do that again.
			return s.recordLost(ctx, e)
		case !e.Rerun && child.machine.mem.Prompted:
			return fmt.Errorf("the journal for call %s already holds another run: is the run id %q used twice?", callID(e.Step, e.Index), s.config.RunID)
		case !e.Rerun && refusal != nil:
			s.observeEffect(ctx, e)
			ev := resultEvent(e, tools.Output{Text: "This call was not run: " + refusal.Error() + ".", IsError: true})
			ev.Shared = new(history.News)
			return s.record(ctx, ev)
		}
		if !s.machine.mem.View.History.IsIdle() {
			child.inheritedHistory = child.machine.mem.newsFrom(&s.machine.mem, e.Index)
		}
		if err := child.openAsChild(ctx, inherited); err != nil {
			return fmt.Errorf("sub-agent %q: %w", e.Tool, err)
		}
		return s.callChild(ctx, e, &handOff{origin: s.kit.subAgents[e.Tool], child: child, drive: drive})
	})
}

// openAsChild opens a sub-agent's session. A new one gets its first record here,
// before its parent records the call's start. So a started call whose journal is
// empty can only mean that the journal was lost.
func (s *Session) openAsChild(ctx context.Context, inherited Config) error {
	// A run that is under way has this already, unless the parent's policy has changed.
	s.addOptions([]Option{WithPolicy(inherited.Policy), WithRunID(inherited.RunID)})
	s.meta = inherited.Meta
	if err := s.open(); err != nil || !s.empty() {
		return err
	}
	s.config.Parent = inherited.Parent
	s.config.Depth = inherited.Depth

	// The observers expect no record before the hand-off has begun.
	observers := s.observers
	s.observers = []Observer{func(_ context.Context, o Observation) { s.unseen = o.Record }}
	err := s.configure(ctx)
	s.observers = observers
	return err
}

// callChild calls the tool, which is the sub-agent or something wrapped around it.
func (s *Session) callChild(ctx context.Context, e *Effect, h *handOff) error {
	callCtx, cancel := context.WithCancel(context.WithValue(ctx, handOffKey{}, h))
	out, err := s.call(callCtx, e, noTimeout)
	cancel()
	h.close()

	end := h.child.Result()
	// A sub-agent that was cancelled with its parent can go on when the parent does.
	suspended := end.Reason == states.Cancelled && ctx.Err() != nil && s.hasJournal() && !h.abandon
	if err != nil || h.err != nil || h.called && (!end.State.Ended() || suspended) {
		s.waiting = end.Waiting
		return cmp.Or(err, h.err)
	}
	if out.Usage.Tokens() < end.Usage.Tokens() {
		out.Usage = end.Usage // A wrapper has dropped it.
	}
	ev := resultEvent(e, out)
	ev.Elapsed = h.child.machine.Totals().Elapsed
	if !s.machine.mem.View.History.IsIdle() {
		ev.Shared = s.machine.mem.newsFrom(&h.child.machine.mem, 0)
	}
	if s.haltsWith(&h.child.machine.mem) {
		ev.Halt = fmt.Sprintf("the sub-agent %s was halted: %s", e.Tool, end.Cause)
	}
	return s.record(ctx, ev)
}

// haltsWith reports whether a sub-agent's halt is meant for this run too. That of a guard
// is if the sub-agent has the guard from here.
func (s *Session) haltsWith(child *memory) bool {
	return child.Escalates || slices.ContainsFunc(s.inherited, func(g guards.Guard) bool { return g.Name() == child.HaltedBy })
}

// cancelChild cancels the sub-agent behind a call, if its journal is there.
func (s *Session) cancelChild(ctx context.Context, e *Effect) (found bool, err error) {
	err = s.withChild(ctx, e, func(child *Session) error {
		found = s.isChild(child)
		if !found {
			return nil
		}
		return child.cancelAsChild(ctx)
	})
	return found, err
}

// cancelAsChild cancels a sub-agent that is loaded but not open, unless it has ended.
func (s *Session) cancelAsChild(ctx context.Context) error {
	if !s.underWay() {
		return nil
	}
	s.config = *s.machine.mem.Config
	return s.Observe(ctx, func() error { return s.Cancel(ctx) })
}

// Abandon cancels the sub-agent behind the pending call, unless it has ended, and
// makes its end the call's result. The run goes on without it.
func (s *Session) Abandon(ctx context.Context) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	effects := s.machine.Pending()
	if len(effects) == 0 || !s.machine.handsOff(&effects[0]) {
		return nil
	}
	e := &effects[0]
	return s.withChild(ctx, e, func(child *Session) error {
		if !s.isChild(child) {
			return s.recordLost(ctx, e)
		}
		if err := child.cancelAsChild(ctx); err != nil {
			return err
		}
		return s.callChild(ctx, e, &handOff{origin: s.kit.subAgents[e.Tool], child: child, abandon: true})
	})
}

// dropSuspended closes the step that a cancellation left open, because the user
// has moved on to something else. None of its calls runs any further.
func (s *Session) dropSuspended(ctx context.Context) error {
	if s.kit == nil {
		return errors.New("the session is not open")
	}
	if err := s.recordPrompt(ctx, ""); err != nil {
		return err
	}
	if err := s.Abandon(ctx); err != nil || s.machine.mem.firstOpen() < 0 {
		return err
	}
	return s.record(ctx, Event{Kind: EventCancel})
}
