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

// recall returns the history that a new config's conditions would have kept, from the
// journal. It is nil if the run's own will do.
func (r *run) recall(c fsm.Config) (*history.News, error) {
	if r.store.JournalSize == 0 {
		return nil, nil
	}
	probe := r.follower.Clone()
	probe.Configure(c)
	needs := probe.Machine().History().Needs()
	if r.follower.Machine().History().Keeps(needs) {
		return nil, nil
	}
	records, err := r.store.records()
	if err != nil {
		return nil, err
	}
	again := fsm.NewMachine()
	*again.History() = again.History().Keeping(needs)
	for _, rec := range records {
		if rec.Config != nil {
			rec.Shared = nil // This is an earlier recall.
		}
		if err := again.Apply(rec); err != nil {
			return nil, err
		}
	}
	r.store.Entries = 0 // They are all written anew.
	r.store.EntriesSize = 0
	return &history.News{Whole: again.History()}, nil
}
