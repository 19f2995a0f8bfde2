package hook

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/notify"
	"github.com/agentfsm/agentfsm/llm"
)

// The guards take a reply with all of its calls, and then their results. A hook is
// told of one call at a time, and of some results never. So before a call we only ask
// what the guards would decide, and keep the call open. The calls that belong together
// become one step when they have ended: those of a batch, or else those that ran at
// the same time. What the guards then say against a call that we let through is
// recorded as ignored.

const (
	maxOpen = 256 // the most calls of one step
	keptIDs = 64  // of recorded calls, to know an event about one that comes late
)

// openCall is a call that is not in the journal yet.
type openCall struct {
	Call  llm.Call  `json:"call"`
	Began time.Time `json:"began"`
	Cwd   string    `json:"cwd"` // where its relative paths start
	// Ended is zero until the call has ended. Result is nil even then, if the client
	// gave it in no form that we know.
	Ended  time.Time   `json:"ended,omitzero"`
	Result *llm.Result `json:"result,omitempty"`
	// Unsure is set if the result does not show whether the call succeeded.
	Unsure bool `json:"unsure,omitempty"`
	// Released is set if nothing of ours stood in its way. Ran is set if the client ran
	// it, which means that it was approved.
	Released bool `json:"released,omitempty"`
	Ran      bool `json:"ran,omitempty"`
	// Late is set once a later step has begun. No step waits for such a call: it
	// is slow, or the client refused it and will never say so.
	Late bool `json:"late,omitempty"`
	// Creates is set if the call writes a file that did not exist, and Stale if it
	// edits one that has changed since the model saw it.
	Creates bool `json:"creates,omitempty"`
	Stale   bool `json:"stale,omitempty"`
}

func (c openCall) ended() bool { return !c.Ended.IsZero() }

func (c *openCall) fail(cause string) {
	c.Ended = c.Began
	c.Result = &llm.Result{Text: cause, IsError: true}
}

func (r *run) beforeCall() {
	r.resume()
	c := openCall{Call: r.event.call(), Began: time.Now(), Cwd: r.event.Cwd}
	r.makeWayFor(c.Call)
	if r.haltCause() != "" {
		r.denyForHalt()
		return
	}
	if !r.hook.Watch && r.budgetIsSpent() {
		r.deny(c, "This call was not run: the session's budget is spent.", true)
		return
	}
	step := slices.DeleteFunc(append(slices.Clone(r.store.Open), c), func(c openCall) bool { return c.Late })
	preview := r.preview(r.replyOf(step))
	if r.fault != nil {
		return
	}
	r.store.Recent.look()
	if judged := preview.Calls()[len(step)-1]; judged.Withheld {
		r.deny(c, cmp.Or(judged.Answer, "This call was not run."), preview.Halt() != nil)
		return
	}
	if denial := r.checkWrite(&c); denial != "" {
		r.deny(c, denial, false)
		return
	}
	waiting := slices.DeleteFunc(preview.Waiting(), func(e fsm.Effect) bool { return e.Index != len(step) })
	c.Released = len(waiting) == 0
	r.store.Open = append(r.store.Open, c)
	r.noteChange(c.Call)
	if !c.Released {
		r.answer.ask = "agentfsm: " + cmp.Or(waiting[0].Cause, "the call needs approval")
		r.notify(notify.Paused(r.id, waiting))
	} else if r.hook.Client.tellsEarly {
		r.tell()
	}
}

// replyOf returns the event of a reply with these calls, and readies the follower for it.
func (r *run) replyOf(step []openCall) fsm.Event {
	first := slices.MinFunc(step, func(a, b openCall) int { return a.Began.Compare(b.Began) })
	ev := fsm.Event{Kind: fsm.EventReply, Time: r.notEarlier(first.Began), Reply: &llm.Reply{Usage: r.unrecordedUsage()}, Shared: r.inDoubt()}
	for i, c := range step {
		ev.Reply.Calls = append(ev.Reply.Calls, c.Call)
		if c.Released {
			ev.Released = append(ev.Released, i+1)
		}
	}
	r.follower.Dir = step[len(step)-1].Cwd
	return ev
}

// preview returns a copy of the run that has judged a reply.
func (r *run) preview(reply fsm.Event) *follow.Run {
	preview := r.follower.Clone()
	preview.Record(reply)
	r.fail(preview.Fault())
	return preview
}

// deny ends a call before it runs. No later event mentions it, except a batch.
func (r *run) deny(c openCall, denial string, halts bool) {
	r.answer.deny = denial
	c.fail(denial)
	if halts {
		// In one step with this call, those that have run would count as never run.
		r.recordEnded()
	}
	r.store.Open = append(r.store.Open, c)
	if r.store.Batched && !halts {
		return
	}
	r.recordEnded()
	if r.haltCause() != "" {
		r.denyForHalt()
	} else {
		r.tell()
	}
}

// makeWayFor records the step that has ended if the model makes this call.
func (r *run) makeWayFor(call llm.Call) {
	s := r.store
	if call.ID != "" {
		// An event that comes again takes the place of the first.
		s.Open = slices.DeleteFunc(s.Open, func(c openCall) bool { return c.Call.ID == call.ID && !c.ended() })
	}
	if len(s.Open) == 0 {
		// Until now a batch could name any call of its reply.
		s.Recorded = s.Recorded[max(len(s.Recorded)-keptIDs, 0):]
	}
	for i, c := range s.Open {
		if c.Call.Name == r.hook.Client.failsSilently && !c.ended() {
			// The arguments keep the failures of different calls from counting as one error.
			s.Open[i].fail("[The client reported no result, so this call failed.]\n" + text.Clip(c.Call.Args, 1000))
		}
	}
	if len(s.Open) >= maxOpen {
		r.recordAll()
		s.Batched = r.hook.Client.batches // The rest of the reply is still to come.
	} else if !s.Batched {
		r.recordEnded()
	}
	// Some models give every call the same id.
	s.Recorded = slices.DeleteFunc(s.Recorded, func(id string) bool { return id == call.ID })
}

// stopOrder goes before the cause of a halt, for a model that will be asked again.
const stopOrder = "No further call will run. Stop now, and tell the user this: "

// denyForHalt is all that stops a client which a hook cannot halt.
func (r *run) denyForHalt() {
	r.tellHalt()
	r.answer.deny = "This call was not run. " + stopOrder + r.answer.halt
}

func (r *run) noteChange(call llm.Call) {
	job := r.hook.Client.tools[call.Name].job
	r.session.Changes.note(call, job, r.event.Agent != "")
	r.store.Recent.Busy = r.store.Recent.Busy || job != looks && job != reads
}

func (r *run) afterCall() {
	r.resume()
	c, began := r.find(r.event.call())
	c.Ended = time.Now()
	if took := r.event.Milliseconds; took > 0 {
		// The time before that was the user's, who was asked for permission.
		c.Began = c.Ended.Add(-time.Duration(took * float64(time.Millisecond)))
	}
	c.Result, c.Unsure = r.event.result(r.hook.Client)
	c.Ran = true
	c.Released = c.Released || !began
	if !began {
		r.store.Recent.look()
		r.noteChange(c.Call)
	}
	r.register(c)
	// Whether this version of the client sends batches shows only after its first
	// reply. If we are not told of a call's start, we may not be told of batches either.
	awaitsBatch := r.store.Batched || r.hook.Client.batches && began && r.follower.Machine().Totals().Steps == 0
	running := slices.ContainsFunc(r.store.Open, func(c openCall) bool { return !c.ended() && !c.Late })
	if !awaitsBatch && !running {
		r.recordEnded()
		r.store.Recent.rest()
	}
	r.tell()
}

// afterBatch ends a step of Claude Code. The batch has each result as the model
// reads it, and also the calls that the client refused with no other event.
func (r *run) afterBatch() {
	r.resume()
	r.store.Batched = true
	for _, use := range r.event.Batch {
		c, began := r.find(use.call())
		// Only the event after a call tells a failure from a success. A call that
		// began and had no such event was refused.
		failed := began && (!c.ended() || c.Result != nil && c.Result.IsError)
		result, _ := use.result(r.hook.Client)
		c.Result = cmp.Or(result, c.Result, new(llm.Result))
		c.Result.IsError = c.Result.IsError || failed
		if !c.ended() {
			c.Ended = c.Began
		}
	}
	r.recordEnded()
	r.store.Recent.rest()
	r.tell()
}

// find returns the open call that an event is about, and whether it was open before.
// A call that is in the journal already does not become open again.
func (r *run) find(call llm.Call) (c *openCall, began bool) {
	s := r.store
	if call.ID != "" && slices.Contains(s.Recorded, call.ID) {
		return &openCall{Call: call}, false
	}
	sum := digest.Call(call.Name, environ.Secrets().HideJSON(call.Args), nil) // as open calls are saved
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
	s.Open = append(s.Open, openCall{Call: call, Began: time.Now(), Cwd: r.event.Cwd})
	return &s.Open[len(s.Open)-1], false
}

// recordEnded makes a step of the calls that have ended.
func (r *run) recordEnded() {
	if !slices.ContainsFunc(r.store.Open, openCall.ended) {
		return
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
	r.recordStep(step)
}

// recordAll leaves no call open. Those with no result are a step of their own, which
// the guards take as no evidence.
func (r *run) recordAll() {
	r.recordEnded()
	step := r.store.Open
	r.store.Open = nil
	r.recordStep(step)
}

// recordStep records a reply with these calls, and their results. A run that is halted or
// paused takes no reply, so those that may have had an effect wait until it goes on.
func (r *run) recordStep(step []openCall) {
	if r.follower.Halt() != nil || r.paused() {
		for _, c := range step {
			if c.Released || c.Ran {
				c.Late = true
				r.store.Open = append(r.store.Open, c)
			}
		}
		return
	}
	if len(step) == 0 {
		return
	}
	reply := r.replyOf(step)
	for i, c := range step {
		if c.Call.ID != "" {
			r.store.Recorded = append(r.store.Recorded, c.Call.ID)
		}
		// The user has approved this one, which is recorded unless the guards would now withhold it.
		if c.Ran && !c.Released && r.preview(reply).Calls()[i].Withheld {
			reply.Released = append(reply.Released, i+1)
		}
	}
	r.record(reply)
	r.endCalls(step)
}

// notEarlier keeps the journal's clock from going back, so that the time of calls
// which overlap counts once.
func (r *run) notEarlier(t time.Time) time.Time {
	if t.Before(r.store.Time) {
		return r.store.Time
	}
	return t
}

// endCalls tells the follower how each call that it waits for has ended.
func (r *run) endCalls(step []openCall) {
	callAt := func(index int) openCall {
		if index > len(step) {
			return openCall{}
		}
		return step[index-1]
	}
	for _, e := range r.follower.Waiting() {
		if e.Index > 0 {
			r.record(fsm.Event{Kind: fsm.EventApproval, Time: r.store.Time, Step: e.Step, Index: e.Index, Approved: callAt(e.Index).Ran})
		}
	}
	cleared := r.follower.Cleared()
	began := r.store.Time
	for i, call := range cleared {
		c := callAt(call.Index)
		ev := fsm.Event{Kind: fsm.EventResult, Time: r.notEarlier(c.Ended), Index: call.Index, Result: c.Result, Unsure: c.Unsure}
		if c.Began.Before(began) && c.ended() {
			ev.Elapsed = c.Ended.Sub(c.Began) // It began before the step that came before it had ended.
		}
		if i == len(cleared)-1 {
			ev.Halt = r.session.Halt
		}
		r.record(ev)
	}
}
