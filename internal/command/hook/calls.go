package hook

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// The machine takes a reply with all of its calls, and then their results in
// order. A hook is told of one call at a time, of results in any order, and of some
// results never. So before a call we only ask the machine what it would decide,
// and keep the call open. The calls that belong together become one step when they
// have ended: those of a batch, or else those that ran at the same time.

// maxOpen bounds the open calls, and the ids that are kept of recorded ones.
const maxOpen = 64

// openCall is a call that is not in the journal yet.
type openCall struct {
	Call  llm.Call  `json:"call"`
	Began time.Time `json:"began"`
	// Result is nil until the call has ended.
	Result *llm.Result `json:"result,omitempty"`
	// Ran is set if the client ran the call, which means that it was approved.
	Ran bool `json:"ran,omitempty"`
	// Late is set once a later step has begun. No step waits for such a call: it
	// is slow, or the client refused it and will never say so.
	Late bool `json:"late,omitempty"`
	// Creates is set if the call writes a file that did not exist.
	Creates bool `json:"creates,omitempty"`
}

func (c openCall) ended() bool { return c.Result != nil }

func (r *run) beforeCall(ctx context.Context) error {
	if err := r.resume(ctx); err != nil {
		return err
	}
	c := openCall{Call: r.event.call(), Began: time.Now()}
	if err := r.makeWayFor(ctx, c.Call); err != nil {
		return err
	}
	// Some models give every call the same id.
	r.store.Recorded = slices.DeleteFunc(r.store.Recorded, func(id string) bool { return id == c.Call.ID })
	if r.haltCause() != "" {
		r.denyForHalt()
		return nil
	}
	verdicts, err := r.preview(c.Call)
	if err != nil {
		return err
	}
	denial, question := r.objections(verdicts)
	if denial == "" {
		denial = r.checkWrite(&c)
	}
	if denial != "" {
		halts := slices.ContainsFunc(verdicts, func(v guards.Verdict) bool { return v.Action == guards.Halt })
		return r.deny(ctx, c, denial, halts)
	}
	r.store.Open = append(r.store.Open, c)
	r.answer.ask = question
	if r.hook.Client.tellsEarly && question == "" {
		r.tell()
	}
	return nil
}

// preview returns the verdicts to obey that a call would get as the last of the
// open step.
func (r *run) preview(call llm.Call) ([]guards.Verdict, error) {
	reply := new(llm.Reply)
	for _, c := range r.store.Open {
		if !c.Late {
			reply.Calls = append(reply.Calls, c.Call)
		}
	}
	reply.Calls = append(reply.Calls, call)
	rec, err := r.session.Machine().Decide(fsm.Event{Kind: fsm.EventReply, Reply: reply})
	return slices.DeleteFunc(rec.Verdicts, func(v guards.Verdict) bool {
		return v.Ignored || v.Hook != transitions.CallHook || v.Index != len(reply.Calls)
	}), err
}

// deny ends a call before it runs. No later event mentions it, except a batch.
func (r *run) deny(ctx context.Context, c openCall, denial string, halts bool) error {
	r.answer.deny = denial
	c.Result = &llm.Result{Text: denial, IsError: true}
	if halts {
		// In one step with this call, those that have run would count as never run.
		if err := r.recordEnded(ctx); err != nil {
			return err
		}
	}
	r.store.Open = append(r.store.Open, c)
	if r.store.Batched && !halts {
		return nil
	}
	if err := r.recordEnded(ctx); err != nil {
		return err
	}
	if r.haltCause() != "" {
		r.denyForHalt()
	} else {
		r.tell()
	}
	return nil
}

// makeWayFor records the step that has ended if the model makes this call.
func (r *run) makeWayFor(ctx context.Context, call llm.Call) error {
	s := r.store
	if call.ID != "" {
		// An event that comes again takes the place of the first.
		s.Open = slices.DeleteFunc(s.Open, func(c openCall) bool { return c.Call.ID == call.ID && !c.ended() })
	}
	for i, c := range s.Open {
		if c.Call.Name == r.hook.Client.failsSilently && !c.ended() {
			// The arguments keep the failures of different calls from counting as one error.
			failure := "[The client reported no result, so this call failed.]\n" + text.Clip(c.Call.Args, 1000)
			s.Open[i].Result = &llm.Result{Text: failure, IsError: true}
		}
	}
	switch {
	case len(s.Open) >= maxOpen:
		return r.recordAll(ctx)
	case !s.Batched:
		return r.recordEnded(ctx)
	}
	return nil
}

// cannotAsk is the reason for denying a call that needs approval, in a client that
// would run it unasked.
const cannotAsk = "it needs approval, and a hook of this client cannot ask for that"

// objections returns the text that denies a call, and the cause for which it needs
// approval, if the verdicts hold either.
func (r *run) objections(verdicts []guards.Verdict) (denial, question string) {
	for _, v := range verdicts {
		switch v.Action {
		case guards.Deny, guards.Halt:
			return cmp.Or(v.Text, "This call was not run."), ""
		case guards.Ask:
			question = "agentfsm: " + cmp.Or(v.Cause, "the call needs approval")
		}
	}
	if question != "" && !r.hook.Client.asks {
		return "This call was not run: " + cannotAsk + ".", ""
	}
	return "", question
}

// stopOrder goes before the cause of a halt, for a model that will be asked again.
const stopOrder = "No further call will run. Stop now, and tell the user this: "

// denyForHalt is all that stops a client which a hook cannot halt.
func (r *run) denyForHalt() {
	r.answer.halt = r.haltCause()
	r.answer.deny = "This call was not run. " + stopOrder + r.answer.halt
}

func (r *run) afterCall(ctx context.Context) error {
	if err := r.resume(ctx); err != nil {
		return err
	}
	c, began := r.find(r.event.call())
	if c != nil {
		c.Result = new(r.event.result())
		c.Ran = true
		if err := r.register(c); err != nil {
			return err
		}
	}
	// Whether this version of the client sends batches shows only after its first
	// reply. If we are not told of a call's start, we may not be told of batches either.
	awaitsBatch := r.store.Batched || r.hook.Client.batches && began && r.session.Machine().Totals().Steps == 0
	running := slices.ContainsFunc(r.store.Open, func(c openCall) bool { return !c.ended() && !c.Late })
	if !awaitsBatch && !running {
		if err := r.recordEnded(ctx); err != nil {
			return err
		}
	}
	r.tell()
	return nil
}

// afterBatch ends a step of Claude Code. The batch has each result as the model
// reads it, and also the calls that the client refused with no other event.
func (r *run) afterBatch(ctx context.Context) error {
	if err := r.resume(ctx); err != nil {
		return err
	}
	r.store.Batched = true
	for _, use := range r.event.Batch {
		c, began := r.find(use.call())
		if c == nil {
			continue
		}
		result := use.result()
		// Only the event after a call tells a failure from a success. A call that
		// began and had no such event was refused.
		if began && (!c.ended() || c.Result.IsError) {
			result.IsError = true
		}
		c.Result = &result
	}
	if err := r.recordEnded(ctx); err != nil {
		return err
	}
	r.tell()
	return nil
}

// find returns the open call that an event is about, and whether it was open before.
// It returns nil for a call that is in the journal already.
func (r *run) find(call llm.Call) (c *openCall, began bool) {
	s := r.store
	if call.ID != "" && slices.Contains(s.Recorded, call.ID) {
		return nil, false
	}
	sum := digest.Call(call.Name, call.Args, nil)
	matches := func(c openCall) bool {
		if call.ID != "" {
			return c.Call.ID == call.ID
		}
		return !c.ended() && digest.Call(c.Call.Name, c.Call.Args, nil) == sum
	}
	// Of calls that look alike, an older one is likelier to have been refused.
	for i, c := range slices.Backward(s.Open) {
		if matches(c) {
			return &s.Open[i], true
		}
	}
	s.Open = append(s.Open, openCall{Call: call, Began: time.Now()})
	return &s.Open[len(s.Open)-1], false
}

// recordEnded makes a step of the calls that have ended.
func (r *run) recordEnded(ctx context.Context) error {
	if !slices.ContainsFunc(r.store.Open, openCall.ended) {
		return nil
	}
	var step, late []openCall
	for _, c := range r.store.Open {
		if c.ended() {
			step = append(step, c)
		} else {
			c.Late = true
			late = append(late, c)
		}
	}
	r.store.Open = late
	return r.recordStep(ctx, step)
}

// recordAll leaves no call open. Those with no result are a step of their own, which
// the guards take as no evidence.
func (r *run) recordAll(ctx context.Context) error {
	if err := r.recordEnded(ctx); err != nil {
		return err
	}
	step := r.store.Open
	r.store.Open = nil
	return r.recordStep(ctx, step)
}

// recordStep records a reply with these calls, and their results. A halted run
// takes no more.
func (r *run) recordStep(ctx context.Context, step []openCall) error {
	if len(step) == 0 || r.session.Machine().State() != states.Wait || r.haltCause() != "" {
		return nil
	}
	reply := new(llm.Reply)
	for _, c := range step {
		reply.Calls = append(reply.Calls, c.Call)
		if c.Call.ID != "" {
			r.store.Recorded = append(r.store.Recorded, c.Call.ID)
		}
	}
	r.store.Recorded = r.store.Recorded[max(len(r.store.Recorded)-maxOpen, 0):]
	// The time of calls that overlap must count once against the budget.
	began := step[0].Began
	if began.Before(r.store.Time) {
		began = r.store.Time
	}
	if _, err := r.record(ctx, fsm.Event{Kind: fsm.EventReply, Time: began, Reply: reply}); err != nil {
		return err
	}
	return r.answerCalls(ctx, step)
}

// answerCalls tells the machine how each call that it waits for has ended.
func (r *run) answerCalls(ctx context.Context, step []openCall) error {
	for r.session.Machine().State() == states.TPre || r.session.Machine().State() == states.Tool {
		effect := r.session.Machine().Pending()[0]
		var c openCall
		if effect.Index <= len(step) {
			c = step[effect.Index-1]
		}
		ev := fsm.Event{Kind: fsm.EventResult, Step: effect.Step, Index: effect.Index}
		switch {
		case effect.Kind == fsm.EffectApproval:
			ev.Kind = fsm.EventApproval
			ev.Approved = c.Ran
			if !c.Ran && !r.hook.Client.asks {
				ev.Text = cannotAsk
			}
		case c.ended():
			ev.Result = c.Result
		default:
			ev.Result = &llm.Result{Text: "[The client reported no result.]"}
			ev.Missing = true
		}
		if _, err := r.record(ctx, ev); err != nil {
			return err
		}
	}
	return nil
}
