package track

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// This file holds all that a cursor does with the store. Each fault goes to [Cursor.fail].

const (
	// maxRuns bounds the runs in memory.
	maxRuns = 4096
	// idle is how long an unused run stays in memory. A longer gap is no part of its time.
	idle = 15 * time.Minute
)

// run is a journal, with the state at the last record that was seen of it. To keep one
// in memory only saves reading it whole: other proxies may add to it at any time.
type run struct {
	id      string
	journal fsm.Journal
	used    time.Time // the tracker's lock guards it

	mu    sync.Mutex
	state *state
}

func (t *Tracker) newRun(id string) *run {
	return &run{id: id, journal: t.Store.Journal(id), state: t.empty}
}

// load returns the run with an id as it stands now, or nil if it has no record.
func (c *Cursor) load(id string) *match {
	if id == "" {
		return nil
	}
	c.tracker.mu.Lock()
	r := c.tracker.runs[id]
	c.tracker.mu.Unlock()
	if r == nil {
		r = c.tracker.newRun(id)
	}
	if s := c.refresh(r); s != nil && s.count > 0 {
		return &match{run: r, state: s, sure: true}
	}
	return nil
}

// refresh reads what has been added to a run's journal, and returns the state at its end, or nil.
func (c *Cursor) refresh(r *run) *state {
	r.mu.Lock()
	defer r.mu.Unlock()
	records, err := journalfile.RecordsAfter(c.ctx, r.journal, r.state.count)
	next := r.state
	if err == nil && len(records) > 0 {
		next, err = next.after(records)
	}
	if !c.reach(r, next, err) {
		return nil
	}
	return next
}

// append adds records to the run's journal, unless another request has got ahead of them.
// after is the state that they lead to.
func (c *Cursor) append(records []fsm.Record, after *state) (written, moved bool) {
	r := c.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.count != records[0].Seq-1 {
		return false, true
	}
	// To wait for the disk costs more than all else that a request does. It is worth that
	// only before a call that a rule has counted, which a power cut must not uncount.
	err := journalfile.AppendAll(c.ctx, r.journal, records, c.tracker.Strict && len(after.Cleared()) > 0)
	if errors.Is(err, journal.ErrLocked) {
		c.tracker.keep(r, false) // Its journal may be gone.
		return false, true
	}
	return c.reach(r, after, err), false
}

// reach gives a run the state that a read or a write has led to, and reports whether that
// went well. The caller holds the run's lock.
func (c *Cursor) reach(r *run, s *state, err error) bool {
	if err != nil {
		c.fail(fmt.Errorf("run %s: %w", r.id, err))
	} else {
		r.state = s
	}
	// A halted run writes nothing, and so would not notice that its journal has been deleted.
	c.tracker.keep(r, err == nil && s.count > 0 && s.Halt() == nil)
	return err == nil
}

// keep has a run stay in memory, or leave it.
func (t *Tracker) keep(r *run, stays bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.runs, r.id)
	for id := range t.runs {
		if len(t.runs) < maxRuns {
			break
		}
		delete(t.runs, id)
	}
	if stays {
		r.used = time.Now()
		t.runs[r.id] = r
	}
}

// sweep takes idle runs out of memory, until the tracker stops.
func (t *Tracker) sweep() {
	for t.sleep(context.Background(), idle/2) == nil {
		t.mu.Lock()
		maps.DeleteFunc(t.runs, func(_ string, r *run) bool { return time.Since(r.used) >= idle })
		t.mu.Unlock()
	}
}

// follow loads the run that a key is linked to, if there is one.
func (c *Cursor) follow(key string) *match {
	m := c.load(c.linked(key))
	if m != nil {
		m.alone = c.linked(rivalKey(key)) == ""
	}
	return m
}

func (c *Cursor) linked(key string) string {
	id, err := c.tracker.Store.Linked(c.ctx, key)
	c.fail(err)
	return id
}

// link makes a key lead to the run. If it led to another run before, that is noted, since
// it no longer tells the two apart.
func (c *Cursor) link(key string) {
	t, ctx := c.tracker, c.ctx
	lock := &t.linking[xxhash.Sum64String(key)%uint64(len(t.linking))]
	lock.Lock()
	defer lock.Unlock()
	before, err := t.Store.Linked(ctx, key)
	if err == nil && before != "" && before != c.run.id {
		err = t.Store.Link(ctx, rivalKey(key), c.run.id)
	}
	if err == nil && before != c.run.id {
		err = t.Store.Link(ctx, key, c.run.id)
	}
	c.fail(err)
}

func rivalKey(key string) string { return key + "-again" }

// Delivered reports whether some run has had a call with this id, which should be
// random. A server that caches its replies sends such an id again.
func (c *Cursor) Delivered(id string) bool { return c.linked(c.history.idKey(id)) != "" }
