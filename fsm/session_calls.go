package fsm

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// read runs read-only calls side by side, and records their results in call order.
func (s *Session) read(ctx context.Context, effects []Effect) error {
	for i := range effects {
		s.observeEffect(ctx, &effects[i])
	}
	if len(effects) == 1 {
		e := &effects[0]
		return s.recordResult(ctx, e, perform.Call(ctx, s.kit.tools[e.Tool], s.invocation(e, s.conv.Notes()), e.Timeout))
	}
	// Recording a result changes the notes while the other calls still read them.
	notes := maps.Clone(s.conv.Notes())
	callCtx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	outputs := make([]chan tools.Output, len(effects))
	for i, e := range effects {
		outputs[i] = make(chan tools.Output, 1)
		running.Go(func() {
			// If the tool ends its goroutine, this is its result.
			out := tools.Output{Text: "The tool crashed.", IsError: true}
			defer func() { outputs[i] <- out }()
			out = perform.Call(callCtx, s.kit.tools[e.Tool], s.invocation(&e, notes), e.Timeout)
		})
	}
	for i := range effects {
		if err := s.recordResult(ctx, &effects[i], <-outputs[i]); err != nil {
			return err
		}
	}
	return nil
}

// act runs a call with side effects.
func (s *Session) act(ctx context.Context, e *Effect) error {
	out, err := s.call(ctx, e, e.Timeout)
	if err != nil {
		return err
	}
	return s.recordResult(ctx, e, out)
}

// call writes down that a call with side effects starts, and then runs its tool.
// The error is the journal's.
func (s *Session) call(ctx context.Context, e *Effect, timeout time.Duration) (tools.Output, error) {
	if !e.Rerun {
		if err := s.record(ctx, Event{Kind: EventStart, Step: e.Step, Index: e.Index}); err != nil {
			return tools.Output{}, err
		}
	}
	s.observeEffect(ctx, e)
	ahead := &writeAhead{session: s, ctx: ctx, step: e.Step, index: e.Index}
	inv := s.invocation(e, s.conv.Notes())
	inv.WriteAhead = ahead.write
	out := perform.Call(ctx, s.kit.tools[e.Tool], inv, timeout)
	return out, ahead.close()
}

func (s *Session) invocation(e *Effect, notes map[string]string) tools.Invocation {
	return tools.Invocation{RunID: s.config.RunID, Step: e.Step, Index: e.Index, Args: []byte(e.Args), Rerun: e.Rerun, Recheck: e.Recheck, Notes: notes, Meta: s.config.Meta}
}

func resultEvent(e *Effect, out tools.Output) Event {
	result := new(llm.Result{Text: out.Text, IsError: out.IsError}.WithAttachments(out.Attachments...))
	return Event{Kind: EventResult, Step: e.Step, Index: e.Index, Result: result, Usage: out.Usage, Notes: out.Notes, Unsure: out.Unsure}
}

func (s *Session) recordResult(ctx context.Context, e *Effect, out tools.Output) error {
	return s.record(ctx, resultEvent(e, out))
}

func (s *Session) recordLost(ctx context.Context, e *Effect) error {
	return s.record(ctx, Event{Kind: EventLost, Step: e.Step, Index: e.Index})
}

// writeAhead lets a tool record notes from any goroutine, until its call returns.
type writeAhead struct {
	session     *Session
	ctx         context.Context
	step, index int

	mu     sync.Mutex
	closed bool
	err    error // the journal's
}

func (w *writeAhead) write(notes map[string]string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errors.New("the call has already returned")
	}
	if w.err == nil {
		w.err = w.session.record(w.ctx, Event{Kind: EventNote, Step: w.step, Index: w.index, Notes: notes})
	}
	return w.err
}

func (w *writeAhead) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.err
}
