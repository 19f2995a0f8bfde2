package fsm

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/agentfsm/agentfsm/internal/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// read runs read-only calls side by side, and records their results in call order.
func (r *run) read(ctx context.Context, effects []Effect) error {
	for i := range effects {
		r.observeCall(ctx, &effects[i])
	}
	if len(effects) == 1 {
		e := &effects[0]
		return r.recordResult(ctx, e, perform.Call(ctx, r.kit.tools[e.Tool], r.invocation(e, r.conv.Notes()), e.Timeout))
	}
	// Recording a result changes the notes while the other calls still read them.
	notes := maps.Clone(r.conv.Notes())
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
			out = perform.Call(callCtx, r.kit.tools[e.Tool], r.invocation(&e, notes), e.Timeout)
		})
	}
	for i := range effects {
		if err := r.recordResult(ctx, &effects[i], <-outputs[i]); err != nil {
			return err
		}
	}
	return nil
}

// act runs a call with side effects, once its start is written down.
func (r *run) act(ctx context.Context, e *Effect) error {
	tool := r.kit.tools[e.Tool]
	if sub, ok := tool.(*subAgent); ok {
		return r.handOff(ctx, sub, e)
	}
	if err := r.start(ctx, e); err != nil {
		return err
	}
	ahead := &writeAhead{run: r, ctx: ctx, step: e.Step, index: e.Index}
	inv := r.invocation(e, r.conv.Notes())
	inv.WriteAhead = ahead.write
	out := perform.Call(ctx, tool, inv, e.Timeout)
	if err := ahead.close(); err != nil {
		return err
	}
	return r.recordResult(ctx, e, out)
}

func (r *run) start(ctx context.Context, e *Effect) error {
	if !e.Rerun {
		if err := r.record(ctx, Event{Kind: EventStart, Step: e.Step, Index: e.Index}); err != nil {
			return err
		}
	}
	r.observeCall(ctx, e)
	return nil
}

func (r *run) invocation(e *Effect, notes map[string]string) tools.Invocation {
	return tools.Invocation{RunID: r.config.RunID, Step: e.Step, Index: e.Index, Args: []byte(e.Args), Rerun: e.Rerun, Notes: notes}
}

func (r *run) observeCall(ctx context.Context, e *Effect) {
	if len(r.observers) > 0 {
		r.observe(ctx, Observation{Kind: ObserveEffect, Step: e.Step, Effect: *e})
	}
}

func (r *run) recordResult(ctx context.Context, e *Effect, out tools.Output) error {
	return r.record(ctx, Event{
		Kind: EventResult, Step: e.Step, Index: e.Index,
		Result: &llm.Result{Text: out.Text, IsError: out.IsError}, Usage: out.Usage, Notes: maps.Clone(out.Notes),
	})
}

// writeAhead lets a tool record notes from any goroutine, until its call returns.
type writeAhead struct {
	run         *run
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
		w.err = w.run.record(w.ctx, Event{Kind: EventNote, Step: w.step, Index: w.index, Notes: maps.Clone(notes)})
	}
	return w.err
}

func (w *writeAhead) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.err
}
