package follow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

var errOpenCalls = errors.New("the run has open calls")

const wentOn = "the run went on before anyone approved it."

// Configure sets the run up, or changes its setup. The policy must not be resolved
// yet. A config with a Parent is a sub-agent's, which no check or workflow binds.
func (r *Run) Configure(c fsm.Config) { r.Record(fsm.Event{Kind: fsm.EventConfigure, Config: &c}) }

// Prompt takes in a user's turn, which lifts a halt. Without text it only says that
// the agent is about to ask its model again, and lifts none.
func (r *Run) Prompt(text string) { r.Record(fsm.Event{Kind: fsm.EventPrompt, Text: text}) }

// Reply has the guards judge a reply of the model, and returns [Run.Cleared]. A final
// reply needs the outcome of each check that the machine's pending request names.
func (r *Run) Reply(reply llm.Reply, checks ...guards.Check) []Call {
	r.Record(fsm.Event{Kind: fsm.EventReply, Reply: &reply, Checks: checks})
	return r.Cleared()
}

// Result takes in the result of the latest reply's call with that index. Results may
// come in any order.
func (r *Run) Result(index int, result llm.Result) {
	r.Record(fsm.Event{Kind: fsm.EventResult, Index: index, Result: &result})
}

// Record takes in any event, and first records what must have come before it, since an
// agent does not tell of everything. An event without a time happened now. While a halt
// stands, replies and results are dropped, so that none of their calls is cleared.
func (r *Run) Record(ev fsm.Event) {
	if ev.Time.IsZero() && !r.host.Past {
		ev.Time = time.Now()
	}
	switch ev.Kind {
	case fsm.EventConfigure:
		r.configure(&ev)
	case fsm.EventPrompt:
		r.prompt(&ev)
	case fsm.EventReply, fsm.EventError:
		r.request(&ev)
	case fsm.EventResult:
		r.result(&ev)
	case fsm.EventForget:
		r.closeStep(ev.Time)
		if len(r.machine.Pending()) > 0 {
			r.step(&ev)
		}
	default:
		r.step(&ev)
	}
}

func (r *Run) configure(ev *fsm.Event) {
	if r.fault != nil {
		return
	}
	if ev.Config != nil {
		ev.Config = new(r.host.complete(*ev.Config, r.own))
		r.fault = r.host.checkObeys()
	}
	if r.fault == nil && r.Earlier != nil && len(r.machine.Pending()) > 0 {
		if ev.Shared, r.fault = r.recall(*ev); r.fault != nil {
			return
		}
	}
	r.step(ev)
	if r.fault != nil {
		r.fault = fmt.Errorf("the policy is refused: %w", r.fault)
	}
}

// recall returns the history that a new config's conditions would have kept. It is nil if
// the run's own will do.
func (r *Run) recall(configure fsm.Event) (*history.News, error) {
	probe := r.machine.Clone()
	_, _ = probe.Step(configure) // The run's own machine will give the same error.
	needs := probe.History().Needs()
	if r.machine.History().Keeps(needs) {
		return nil, nil
	}
	records, err := r.Earlier()
	again := fsm.NewMachine(r.own...)
	*again.History() = again.History().Keeping(needs)
	for _, rec := range records {
		if rec.Config != nil {
			rec.Shared = nil // This is an earlier recall.
		}
		err = cmp.Or(err, again.Apply(rec))
	}
	return &history.News{Whole: again.History()}, err
}

func (r *Run) prompt(ev *fsm.Event) {
	switch {
	case ev.Text == "" && r.host.Journal:
		r.step(ev)
		return
	case ev.Text == "":
		r.goOn(ev)
		return
	}
	r.closeStep(ev.Time)
	r.denyWaiting(ev.Time, "the user sent a new prompt instead.")
	r.step(ev)
}

// goOn makes the machine wait for a reply, as the agent does, unless it is halted.
func (r *Run) goOn(before *fsm.Event) {
	r.closeStep(before.Time)
	unprompted := r.machine.Totals().Steps == 0 && len(r.machine.Pending()) == 0
	if r.halt == nil && (unprompted || r.machine.State().Ended()) {
		ev := fsm.Event{Kind: fsm.EventPrompt, Time: before.Time, Resumed: before.Resumed}
		if before.Kind == fsm.EventPrompt {
			ev = *before
		}
		r.step(&ev)
	}
}

// request takes in a reply, or the failure to get one.
func (r *Run) request(ev *fsm.Event) {
	if r.host.watches() {
		r.closeStep(ev.Time)
		r.denyWaiting(ev.Time, wentOn)
	}
	r.goOn(ev)
	if r.halt != nil || len(r.Waiting()) > 0 {
		r.calls = r.calls[:0]
		return
	}
	if ev.Reply != nil && len(ev.Reply.Calls) > 0 && !r.host.Journal {
		ev.Reply = r.asRun(ev.Reply)
	}
	if ev.Reply != nil && r.Dir != "" {
		ev.Folders = perform.Folders(r.machine.Policy(), ev.Reply.Calls, func(string) string { return r.Dir })
	}
	r.step(ev)
}

// asRun returns a reply with its calls as the agent runs them.
func (r *Run) asRun(reply *llm.Reply) *llm.Reply {
	renames := r.host.CodingAgent && !r.strict
	if !renames && reply.Stop != llm.Refusal {
		return reply
	}
	reply = new(*reply)
	// The machine drops the calls of a refusal, but an agent would run them.
	if reply.Stop == llm.Refusal {
		reply.Stop = ""
	}
	if renames {
		reply.Calls = slices.Clone(reply.Calls)
		for i, call := range reply.Calls {
			reply.Calls[i] = envelope.Call(call)
		}
	}
	return reply
}

// result records a result, or keeps it until its turn. That of a withheld call is dropped.
// An event that holds none says that the call will never have one.
func (r *Run) result(ev *fsm.Event) {
	if ev.Result == nil {
		ev.Result = &llm.Result{Text: "[The client reported no result.]"}
		ev.Missing = true
	}
	switch {
	case r.fault != nil || r.halt != nil:
	case ev.Index < 1 || ev.Index > len(r.calls):
		r.fault = fmt.Errorf("the latest reply has no call %d", ev.Index)
	case ev.Index == r.due():
		ev.Step = r.machine.Totals().Steps
		r.step(ev)
	case r.calls[ev.Index-1].open():
		r.calls[ev.Index-1].early = new(*ev)
	}
}

// due returns the index of the call whose result the machine takes next, or 0.
func (r *Run) due() int {
	if r.fault != nil || r.machine.State() != states.Tool {
		return 0
	}
	return slices.IndexFunc(r.calls, Call.open) + 1
}

// closeStep says that the calls which are still open will never have a result. The
// guards take that as no evidence either way.
func (r *Run) closeStep(now time.Time) {
	if r.machine.State() == states.TPre {
		r.denyWaiting(now, wentOn)
	}
	for index := r.due(); index > 0; index = r.due() {
		r.result(cmp.Or(r.calls[index-1].early, &fsm.Event{Kind: fsm.EventResult, Time: now, Resumed: true, Index: index}))
	}
}

// step records an event, and then what follows from it without the host.
func (r *Run) step(ev *fsm.Event) {
	r.apply(ev)
	r.denyUnasked()
	if index := r.due(); index > 0 && r.calls[index-1].early != nil {
		r.result(r.calls[index-1].early)
	}
}

// denyUnasked denies what waits for an approval that the host cannot ask for.
func (r *Run) denyUnasked() {
	canWait := r.host.Pauses
	if r.hasOpenCalls() {
		canWait = r.host.obeys(guards.Ask)
	}
	if !canWait && !r.host.watches() {
		r.denyWaiting(r.rec.Time, "it needs approval, and nobody can give that in this run.")
	}
}

func (r *Run) denyWaiting(now time.Time, reason string) {
	for waiting := r.Waiting(); len(waiting) > 0 && r.fault == nil; waiting = r.Waiting() {
		r.apply(&fsm.Event{Kind: fsm.EventApproval, Time: now, Step: waiting[0].Step, Index: waiting[0].Index, Text: reason, Missing: true})
	}
}

// apply has the machine decide one event, and hands the record over.
func (r *Run) apply(ev *fsm.Event) {
	if r.fault != nil {
		return
	}
	// The clock never goes back, so the time of calls that overlap counts once.
	if !ev.Time.IsZero() && ev.Time.Before(r.rec.Time) {
		ev.Time = r.rec.Time
	}
	if r.rec, r.fault = r.machine.Step(*ev); r.fault != nil {
		return
	}
	r.takeIn(&r.rec)
	if r.OnRecord != nil {
		r.fault = r.OnRecord(&r.rec)
	}
}
