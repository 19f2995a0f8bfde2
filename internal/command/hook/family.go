package hook

import (
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

// For the rules' conditions, an agent and its sub-agents have one history. Each run
// takes in what the others have done, and holds their open calls in doubt.

// hear gives run, which is the follower or a copy of it, what the session's other runs
// have recorded. It returns their calls that are still open.
func (r *run) hear(run *follow.Run) (open []openCall, err error) {
	if run.Machine().History().IsIdle() {
		return nil, nil
	}
	others := slices.Clone(r.session.Unheard)
	if r.event.Agent != "" {
		others = slices.Insert(others, 0, r.hook.runID(r.event.Session, ""))
	}
	for _, id := range others {
		if id == r.id {
			continue
		}
		other, err := openStore(r.folder, id, follow.Host{})
		if err != nil {
			return nil, err
		}
		open = append(open, other.Open...)
		if news := run.Machine().NewsFrom(other.run.Machine()); news != nil {
			run.Record(fsm.Event{Kind: fsm.EventNote, Time: r.store.Time, Shared: news})
		}
		if run == r.follower && r.event.Agent == "" && len(other.Open) == 0 {
			r.session.Unheard = slices.DeleteFunc(r.session.Unheard, func(unheard string) bool { return unheard == id })
		}
	}
	return open, nil
}

// holdInDoubt tells a copy of the run of calls that may have had their effect.
func holdInDoubt(preview *follow.Run, open []openCall) {
	h := preview.Machine().History()
	for _, c := range open {
		if c.Result == nil || !c.Result.IsError {
			*h = h.WithCall(history.Call{Tool: c.Call.Name, Args: c.Call.Args, Step: preview.Machine().Totals().Steps + 1, InDoubt: true})
		}
	}
}
