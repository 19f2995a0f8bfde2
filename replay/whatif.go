package replay

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/transcript/finding"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// rerun is a shadow run of a journal. Under the recorded policy it
// has the recorded findings, so any others are owed to a change of those.
type rerun struct {
	machine *fsm.Machine
	see     func(*fsm.Record)
	rec     fsm.Record
	err     error
	was     *fsm.Record // the record being followed
	// results are those of the step's calls, by a tool or by a verdict; a call
	// that has none yet has a zero event. The machine has taken the first fed.
	results []fsm.Event
	fed     int
	// rested says that the time since the last event was spent waiting.
	rested bool
}

func whatIf(records []fsm.Record, p guards.Policy, own []guards.Guard, see func(*fsm.Record)) error {
	names, err := guards.Names(own...)
	r := rerun{machine: fsm.NewMachine(own...), see: see, err: err}
	for i := 0; i < len(records) && r.err == nil; i++ {
		r.was = &records[i]
		ev := r.was.Event
		r.rested = r.rested || ev.Resumed || ev.Kind == fsm.EventApproval
		switch ev.Kind {
		case fsm.EventConfigure:
			r.configure(ev, p, names)
		case fsm.EventReply, fsm.EventError:
			r.request(ev)
		case fsm.EventStart:
			r.results[ev.Index-1].Unsure = true // It stays so if no result comes.
		case fsm.EventResult:
			r.results[ev.Index-1] = ev
		case fsm.EventCancel:
			if ev.Index > 0 {
				continue // The sub-agent's call stays open, and its result may yet come.
			}
			if r.results, r.fed = nil, 0; !r.machine.State().Ended() {
				r.feed(ev)
			}
			continue
		case fsm.EventPrompt:
			if r.fed == len(r.results) { // Otherwise it returns to a sub-agent's call.
				r.feed(ev)
			}
		case fsm.EventTimeout, fsm.EventSummary:
			if r.machine.State() == states.Wait {
				r.feed(ev)
			}
		case fsm.EventSteer, fsm.EventForget:
			r.feed(ev)
		}
		r.answer()
	}
	return r.err
}

func (r *rerun) configure(ev fsm.Event, p guards.Policy, own []string) {
	ev.Config = new(*ev.Config)
	if p.Rules != nil {
		ev.Config.Policy = ev.Config.Policy.WithoutRules()
	}
	ev.Config.Policy, _, r.err = guards.Resolve(ev.Config.Policy, p)
	if len(ev.Config.Tools) == 0 && !ev.Config.Shadow {
		// A shadow run takes every agent for one with tools, whose finish is nudged.
		ev.Config.Policy.Nudge.OnFinish = new(false)
	}
	ev.Config.Guards, ev.Config.Shadow = own, true
	r.feed(ev)
}

func (r *rerun) request(ev fsm.Event) {
	if r.machine.State().Ended() { // the recorded run was nudged, and this one is not
		if r.rec, r.err = r.machine.Step(fsm.Event{Kind: fsm.EventPrompt, Time: ev.Time}); r.err == nil {
			r.see(&r.rec)
		}
	}
	r.results, r.fed = nil, 0
	if ev.Reply != nil && ev.Reply.Stop != llm.Refusal {
		r.results = make([]fsm.Event, len(ev.Reply.Calls))
	}
	r.feed(ev)
}

// answer feeds the results that are due, with those that the record's verdicts gave.
func (r *rerun) answer() {
	for _, v := range r.was.Verdicts {
		if (v.Action == guards.Deny || v.Action == guards.Supply) && !v.Ignored {
			r.results[v.Index-1] = fsm.Event{
				Kind: fsm.EventResult, Step: r.was.Step, Index: v.Index,
				Result:  &llm.Result{Text: v.Text, IsError: v.Action == guards.Deny},
				NotRun:  true,
				Unsure:  r.results[v.Index-1].Unsure,
				Missing: r.was.Reason != "" && finding.StandsIn(&v),
			}
		}
	}
	for ; r.fed < len(r.results) && r.results[r.fed].Kind != ""; r.fed++ {
		ev := r.results[r.fed]
		ev.Time = r.was.Time
		r.feed(ev)
	}
}

// feed decides an event, and then takes the turns that the recorded run took.
func (r *rerun) feed(ev fsm.Event) {
	if r.err != nil {
		return
	}
	ev.Resumed, r.rested = r.rested, false
	ev.Summarisable = r.was.Summarisable // A result that a verdict gave has no event of its own.
	if r.rec, r.err = r.machine.Decide(ev); r.err != nil {
		return
	}
	r.obeyVeto()
	r.obeyCompaction()
	if r.err = r.machine.Apply(r.rec); r.err == nil {
		r.see(&r.rec)
	}
}

// obeyVeto takes a nudge or retry that the recorded run took too, so that it
// counts towards its limit.
func (r *rerun) obeyVeto() {
	// With a message unread, a run goes on to the request guards even without its veto.
	given := slices.DeleteFunc(slices.Clone(r.rec.Verdicts), func(v guards.Ruling) bool { return v.Hook == transitions.RequestHook })
	if len(given) != 1 || len(r.was.Verdicts) == 0 {
		return
	}
	now, was := given[0], r.was.Verdicts[0]
	if was.Ignored || was.Action != now.Action || now.Action != guards.Nudge && now.Action != guards.Retry {
		return
	}
	now.Ignored = false
	r.rec.Verdicts, r.rec.Edges, r.rec.Reason, r.rec.Cause = []guards.Ruling{now}, r.was.Edges[:1:1], "", ""
	if halt := r.was.Verdicts[len(r.was.Verdicts)-1]; halt.Reason == states.Budget && halt.Hook == transitions.RequestHook {
		r.rec.Verdicts = append(r.rec.Verdicts, halt) // The run could not afford that request.
		r.rec.Edges = r.was.Edges
	}
}

// obeyCompaction forgets what the recorded model could no longer see.
func (r *rerun) obeyCompaction() {
	if n := len(r.rec.Edges); n == 0 || r.rec.Edges[n-1].To != states.Wait {
		return
	}
	compacts := func(v guards.Ruling) bool { return v.Hook == transitions.RequestHook && v.Action == guards.Compact }
	if i := slices.IndexFunc(r.was.Verdicts, compacts); i >= 0 && !r.was.Verdicts[i].Ignored {
		r.rec.Verdicts = append(slices.DeleteFunc(r.rec.Verdicts, compacts), r.was.Verdicts[i])
	}
}
