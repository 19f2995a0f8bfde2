package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/internal/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// run is one call of Run or Resume, or one hand-off.
type run struct {
	options
	fold
	agent      *Agent
	kit        *kit
	config     Config
	customised bool   // the agent's kit will not do
	path       string // the ids of the calls that led to this sub-agent, each with a slash

	// uncancelled is for the journal: what has happened is written down even when
	// the run is being cancelled.
	uncancelled context.Context

	resumed  bool      // until the first new record
	streamed bool      // some of the latest request's text has been observed
	waiting  []Waiting // why the run pauses
	reply    llm.Reply // the latest, here to spare an allocation: the machine takes a copy
	failure  error     // behind the latest record, if it ended the run
}

func (r *run) drive(ctx context.Context) (Result, error) {
	r.uncancelled = context.WithoutCancel(ctx)
	r.observe(ctx, Observation{Kind: ObserveBegin, Step: r.machine.Totals().Steps})
	err := r.begin(ctx)
	if err == nil {
		err = r.loop(ctx)
	}
	result := r.result(r.journal)
	result.Waiting, result.Warnings = r.waiting, r.kit.warnings
	switch {
	case err != nil:
	case r.prompt != "" && len(r.waiting) > 0:
		err = errors.New("the prompt was not sent: calls wait for approval")
	case result.State == states.Errs:
		err = &Error{Reason: result.Reason, Cause: result.Cause, Err: r.failure}
	}
	if len(r.observers) > 0 {
		r.observe(ctx, Observation{Kind: ObserveEnd, Step: result.Steps, Result: new(result), Err: err})
	}
	return result, err
}

// begin records the setup if it is new, and lets a stopped run go on.
func (r *run) begin(ctx context.Context) error {
	mem := &r.machine.mem
	if r.prompt == "" && r.over() {
		return nil
	}
	if !r.configured() {
		r.machine.ready = r.kit.setup
		if err := r.record(ctx, Event{Kind: EventConfigure, Config: &r.config}); err != nil {
			return err
		}
	}
	if !mem.Prompted || r.machine.State().Ended() {
		return r.sendPrompt(ctx)
	}
	return nil
}

// configured reports whether the journal has the run's present setup.
func (r *run) configured() bool {
	recorded := r.machine.mem.Config
	return recorded != nil && sameJSON(&r.config, recorded)
}

// over reports whether the run has ended in a way that only text can undo. A
// sub-agent's end is its result, which the parent is free to act on.
func (r *run) over() bool {
	reason := r.machine.mem.Reason
	return reason.NeedsPrompt() || r.path != "" && reason != "" && reason != states.Cancelled
}

func (r *run) sendPrompt(ctx context.Context) error {
	ev := Event{Kind: EventPrompt, Text: r.prompt}
	if !r.machine.mem.Prompted {
		ev.History = r.history
	}
	r.prompt = ""
	return r.record(ctx, ev)
}

// loop carries out effects until none is left that it can.
func (r *run) loop(ctx context.Context) error {
	var effects []Effect
	for len(r.waiting) == 0 {
		effects = r.machine.appendPending(effects[:0])
		var err error
		switch e := &effects[0]; {
		case r.prompt != "" && (e.Kind == EffectRequest || e.Kind == EffectFinished):
			err = r.sendPrompt(ctx)
		case e.Kind == EffectFinished:
			return nil
		case ctx.Err() != nil:
			err = r.cancel(ctx, llm.Usage{})
		case e.Kind == EffectRequest:
			err = r.request(ctx, e)
		case e.Kind == EffectApproval:
			err = r.approve(ctx, effects)
		case e.Kind == EffectLost:
			err = r.record(ctx, Event{Kind: EventLost, Step: e.Step, Index: e.Index})
		case e.ReadOnly:
			err = r.read(ctx, effects)
		default:
			err = r.act(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record decides, writes down and applies. After an error the run must stop: the
// machine has taken no edge, but its counts are ahead of the journal.
func (r *run) record(ctx context.Context, ev Event) error {
	rec := &r.machine.scratch
	if _, kept := r.journal.(*MemoryJournal); kept || len(r.observers) > 0 {
		rec = new(Record)
	}
	rec.Event, rec.Verdicts = ev, nil
	rec.Time, rec.Resumed = time.Now(), r.resumed
	if err := r.machine.plan(rec, deciding); err != nil {
		return err
	}
	if err := r.write(rec); err != nil {
		return fmt.Errorf("%w: %w", ErrJournal, err)
	}
	if err := r.machine.commit(); err != nil {
		return err
	}
	r.conv.apply(rec)
	r.resumed, r.failure = false, nil
	if len(r.observers) > 0 {
		r.observe(ctx, Observation{Kind: ObserveRecord, Step: rec.Step, Record: rec})
	}
	return nil
}

func (r *run) write(rec *Record) error {
	if memory, ok := r.journal.(*MemoryJournal); ok {
		return memory.keep(rec) // spares a copy
	}
	return r.journal.Append(r.uncancelled, *rec)
}

func (r *run) cancel(ctx context.Context, spent llm.Usage) error {
	err := r.record(ctx, Event{Kind: EventCancel, Usage: spent})
	if r.failure = ctx.Err(); !errors.Is(context.Cause(ctx), r.failure) {
		r.failure = errors.Join(r.failure, context.Cause(ctx))
	}
	return err
}

func (r *run) request(ctx context.Context, e *Effect) error {
	if !sleep(ctx, e.Delay) {
		return nil
	}
	req := r.conv.Request()
	r.streamed = false
	if len(r.observers) > 0 {
		r.observe(ctx, Observation{Kind: ObserveEffect, Step: e.Step, Effect: *e})
		req.OnText = r.textObserver(ctx, e.Step, req.Messages[len(req.Messages)-1].Automatic)
	}
	reply, failure := perform.Request(ctx, r.kit.models[e.Model], req)
	r.reply = reply
	ev := Event{Kind: EventReply, Reply: &r.reply}
	if failure != nil {
		ev = Event{Kind: EventError, Err: failure}
	} else if reply.Final() {
		for _, c := range r.checks {
			ev.Checks = append(ev.Checks, perform.Check(ctx, c.name, c.run, reply.Text))
		}
	}
	// A failure that may be the cancellation's doing says nothing about the run.
	interrupted := ctx.Err() != nil && (failure != nil || slices.ContainsFunc(ev.Checks, failed))
	if r.streamed && (failure != nil || interrupted) {
		r.observe(ctx, Observation{Kind: ObserveDiscard, Step: e.Step})
	}
	if interrupted {
		return r.cancel(ctx, reply.Usage)
	}
	err := r.record(ctx, ev)
	if failure != nil {
		r.failure = failure.Err
	}
	return err
}

func (r *run) textObserver(ctx context.Context, step int, afterNudge bool) func(string) {
	return func(delta string) {
		r.streamed = true
		r.observe(ctx, Observation{Kind: ObserveText, Step: step, Text: delta, AfterNudge: afterNudge})
	}
}

// sleep reports whether the whole delay passed.
func sleep(ctx context.Context, delay time.Duration) bool {
	if delay <= 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
