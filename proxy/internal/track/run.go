package track

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// maxRuns bounds the runs in memory.
const maxRuns = 4096

// run is a journal, with the state at the last record that was seen of it. To keep one
// in memory only saves reading it whole: other proxies may add to it at any time.
type run struct {
	id      string
	journal fsm.Journal
	used    time.Time // the tracker's lock guards it

	mu    sync.Mutex
	state *state
}

// errMoved is the error for records that another request has got ahead of.
var errMoved = journalError(errors.New("another request of the run came between"))

func journalError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", fsm.ErrJournal, err)
}

func (t *Tracker) newRun(id string) *run {
	return &run{id: id, journal: t.Store.Journal(id), state: t.empty}
}

// load returns the run with an id as it stands now, or nil if it has no record.
func (t *Tracker) load(ctx context.Context, id string) (*match, error) {
	t.mu.Lock()
	r := t.runs[id]
	t.mu.Unlock()
	if r == nil {
		r = t.newRun(id)
	}
	s, err := t.refresh(ctx, r)
	if err != nil || s.count == 0 {
		return nil, err
	}
	return &match{run: r, state: s, sure: true}, nil
}

// refresh reads what has been added to a run's journal, and returns the state at its end.
func (t *Tracker) refresh(ctx context.Context, r *run) (*state, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	records, err := journalfile.RecordsAfter(ctx, r.journal, r.state.count)
	next := r.state
	if err == nil && len(records) > 0 {
		next, err = next.after(records)
	}
	if err != nil {
		t.forget(r)
		return nil, journalError(fmt.Errorf("run %s: %w", r.id, err))
	}
	r.state = next
	t.keep(r)
	return next, nil
}

// append adds records to a run's journal. after is the state that they lead to.
func (t *Tracker) append(ctx context.Context, r *run, records []fsm.Record, after *state) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.count != records[0].Seq-1 {
		return errMoved
	}
	// To wait for the disk costs more than all else that a request does. It is worth that
	// only before a call that a rule has counted, which a power cut must not uncount.
	err := journalfile.AppendAll(ctx, r.journal, records, t.Strict && len(after.Cleared()) > 0)
	if err == nil {
		r.state = after
		t.keep(r)
		return nil
	}
	t.forget(r) // its journal may be gone
	if errors.Is(err, journal.ErrLocked) {
		return errMoved
	}
	return journalError(fmt.Errorf("run %s: %w", r.id, err))
}

// keep has a run stay in memory, or leave it. The caller holds the run's lock. A halted
// run writes nothing, and so would not notice that its journal has been deleted.
func (t *Tracker) keep(r *run) {
	if r.state.count == 0 || r.state.Halt() != nil {
		t.forget(r)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs[r.id] == nil && len(t.runs) >= maxRuns {
		for id := range t.runs {
			delete(t.runs, id)
			break
		}
	}
	r.used = time.Now()
	t.runs[r.id] = r
}

func (t *Tracker) forget(r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.runs, r.id)
}

// sweep takes idle runs out of memory, until the tracker stops.
func (t *Tracker) sweep() {
	for t.sleep(context.Background(), t.Idle/2) == nil {
		t.mu.Lock()
		maps.DeleteFunc(t.runs, func(_ string, r *run) bool { return time.Since(r.used) >= t.Idle })
		t.mu.Unlock()
	}
}
