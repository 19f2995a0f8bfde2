package journal

import (
	"context"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
	"github.com/agentfsm/agentfsm/states"
)

// Store holds the journals of many runs, for any number of processes. [Folder] is
// one, and the package postgres has another.
type Store interface {
	// Journal returns a run's journal, which is empty if it is new and needs no closing.
	// While [fsm.Agent.Run] or Resume is at work on it, that call owns the run. Any
	// other Run, Resume or Append then fails with [ErrLocked].
	Journal(id string) fsm.Journal
	// List returns the runs that the query matches, the one written last first. A
	// sub-agent's run is part of its parent's, and is listed only if that is gone.
	List(ctx context.Context, q Query) ([]*Run, error)
	// Delete removes runs with their sub-agents, attachments and links, and returns the
	// ids of those that it removed. A run that has an owner stays, and the error then
	// wraps [ErrLocked]. Each call lists the store, so give it many ids at once.
	Delete(ctx context.Context, ids ...string) (deleted []string, err error)
	// Link makes key lead to a run that has a record, and no longer to any other.
	Link(ctx context.Context, key, id string) error
	// Linked returns the id of the run that key leads to, or "" if there is none.
	Linked(ctx context.Context, key string) (id string, err error)
}

// Run is a stored run in brief, with its ID, State, Reason, Meta and totals, and the
// time when it was last Updated. Its Status is one of these:
//
//	running     a process owns it
//	paused      it waits for approval
//	stopped     it has not ended and has no owner, as after a crash or a drain
//	ended       its State is DONE or ERRS
//	unreadable  its Problem says why
type Run = runs.Run

// Query chooses runs. A run has to match each field that is set.
type Query struct {
	States []states.State // any of these
	Status string         // that of a [Run]
	Meta   map[string]string
	Before time.Time // it was last written before then
}

// Filter removes the runs that q does not match from all, and returns the rest.
func (q Query) Filter(all []*Run) []*Run {
	return slices.DeleteFunc(all, func(r *Run) bool { return !q.matches(r) })
}

func (q Query) matches(r *Run) bool {
	for key, wanted := range q.Meta {
		if value, ok := r.Meta[key]; !ok || value != wanted {
			return false
		}
	}
	return (len(q.States) == 0 || slices.Contains(q.States, r.State)) &&
		(q.Status == "" || q.Status == string(r.Status)) &&
		(q.Before.IsZero() || r.Updated.Before(q.Before))
}
