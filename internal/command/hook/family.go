package hook

import (
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/history"
)

// For the rules' conditions, an agent and its sub-agents have one history. Each run
// takes in what the others have done, and holds their open calls in doubt.

// top returns the id of the run of the session's own agent.
func (r *run) top() string { return r.hook.runID(r.event.Session, "") }

func (r *run) configOf(id string) fsm.Config {
	c := fsm.Config{RunID: id, Name: r.hook.Client.Name, Policy: r.config.Policy}
	if id != r.top() {
		c.Parent = r.top()
		c.Depth = 1
	}
	return c
}

// configureEvent makes a sub-agent also keep what only its parent's conditions ask about.
func configureEvent(c fsm.Config) fsm.Event {
	ev := fsm.Event{Kind: fsm.EventConfigure, Config: &c}
	if c.Parent == "" {
		return ev
	}
	if h := follow.Start(c.Policy).Machine().History(); !h.IsIdle() {
		ev.Shared = &history.News{Needs: h.Needs()}
	}
	return ev
}

// open returns a run of the session. For a new condition it goes through its own calls
// again, and then hears anew of the others', of which it has kept too little.
func (r *run) open(id string) (*store, error) {
	s, err := openStore(r.folder, id, r.hook.Client.host(r.hook.Watch))
	if err != nil {
		return nil, err
	}
	s.run.Earlier = func() ([]fsm.Record, error) {
		if id == r.top() {
			for other := range r.session.Heard {
				r.session.Heard[other] = false
			}
		}
		records, err := s.records()
		for i := range records {
			records[i].Shared = nil
		}
		return records, err
	}
	return s, nil
}

// hear gives the follower what the session's other runs have recorded. It returns
// their calls that are still open.
func (r *run) hear() (open []openCall) {
	own := r.follower.Machine()
	if own.History().IsIdle() {
		return nil
	}
	for _, id := range append([]string{r.top()}, slices.Sorted(maps.Keys(r.session.Heard))...) {
		if id == r.id || r.session.Heard[id] {
			continue
		}
		other, err := r.open(id)
		if err != nil {
			r.fail(err)
			return nil
		}
		if other.JournalSize > 0 && !other.run.Machine().History().Keeps(own.History().Needs()) {
			// It has had no event since the config changed.
			other.run.Record(configureEvent(r.configOf(id)))
			r.fail(other.run.Fault())
		}
		open = append(open, other.Open...)
		if news := own.NewsFrom(other.run.Machine()); news != nil {
			r.record(fsm.Event{Kind: fsm.EventNote, Time: r.store.Time, Shared: news})
		}
		if r.id == r.top() {
			r.session.Heard[id] = len(other.Open) == 0
		}
	}
	return open
}

// inDoubt returns, for a reply, the calls outside it that may have had their effect.
func (r *run) inDoubt() *history.News {
	late := slices.DeleteFunc(slices.Clone(r.store.Open), func(c openCall) bool { return !c.Late })
	var calls []history.Call
	for _, c := range append(r.hear(), late...) {
		if c.Result == nil || !c.Result.IsError {
			calls = append(calls, history.Call{Tool: c.Call.Name, Args: c.Call.Args, Step: r.follower.Machine().Totals().Steps + 1, InDoubt: true})
		}
	}
	if calls == nil || r.follower.Machine().History().IsIdle() {
		return nil
	}
	return &history.News{Open: calls}
}
