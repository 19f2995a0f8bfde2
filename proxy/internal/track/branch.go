package track

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
)

// branch is one journal, as far as it is kept in memory.
type branch struct {
	id  string
	end atomic.Pointer[state]
	// before is the state before the latest records, where a retry starts.
	before atomic.Pointer[state]

	mu      sync.Mutex  // is held while the journal is written
	journal fsm.Journal // nil while it is closed

	// The tracker's lock guards these.
	element *list.Element // nil if it is not in memory
	keys    []string
	anchor  string // of its latest turn
	aside   string // the mark of the latest reply that was put aside
	used    time.Time
}

func (b *branch) tip() *state { return b.end.Load() }

// answered reports whether the records after the first count are one reply, and no more.
func (b *branch) answered(count int) bool {
	places := b.tip().places
	return len(places) > 1 && places[len(places)-2].count == count
}

func journalError(id string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: run %s: %w", fsm.ErrJournal, id, err)
}

func closeJournal(j fsm.Journal) error {
	if closer, ok := j.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// release closes a branch's journal. The caller holds the branch's lock.
func (b *branch) release() error {
	err := closeJournal(b.journal)
	b.journal = nil
	return journalError(b.id, err)
}

func (t *Tracker) warn(err error) {
	if err != nil {
		t.OnWarning(err)
	}
}

func (t *Tracker) read(ctx context.Context, id string) ([]fsm.Record, error) {
	j, err := t.Store(id)
	if err != nil {
		return nil, journalError(id, err)
	}
	records, err := j.Records(ctx)
	return records, journalError(id, errors.Join(err, closeJournal(j)))
}

// firstRecords returns the first count records of a branch.
func (t *Tracker) firstRecords(ctx context.Context, b *branch, count int) ([]fsm.Record, error) {
	records, err := t.read(ctx, b.id)
	if err == nil && len(records) < count {
		// The conversation's next request begins a new journal, from its history.
		err = errors.Join(journalError(b.id, errors.New("records have been taken out of it")), t.forget(b))
	}
	if err != nil {
		return nil, err
	}
	return records[:count:count], nil
}

func (t *Tracker) stateAt(ctx context.Context, at spot) (*state, error) {
	for _, s := range []*state{at.branch.tip(), at.branch.before.Load()} {
		if s != nil && s.count == at.count {
			return s, nil
		}
	}
	records, err := t.firstRecords(ctx, at.branch, at.count)
	if err != nil {
		return nil, err
	}
	s, err := replay(records, t.Guards)
	if err == nil {
		at.branch.before.Store(s)
	}
	return s, journalError(at.branch.id, err)
}

// nthID names the journals of conversations that are alike up to a mark, from 1.
func nthID(mark string, n int) string {
	if n == 1 {
		return mark
	}
	return mark + "-" + strconv.Itoa(n)
}

// loadNamed loads each journal that is named after a mark.
func (t *Tracker) loadNamed(ctx context.Context, mark string) (found bool, err error) {
	for n := 1; ; n++ {
		exists, err := t.loadJournal(ctx, nthID(mark, n))
		if !exists || err != nil {
			return n > 1, err
		}
	}
}

func (t *Tracker) loadJournal(ctx context.Context, id string) (exists bool, err error) {
	records, err := t.read(ctx, id)
	if err != nil || len(records) == 0 {
		return false, err
	}
	s, err := replay(records, t.Guards)
	if err != nil {
		return true, journalError(id, err)
	}
	s.resumed = true
	b := t.inMemory(id)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tip() == nil || b.tip().count < s.count {
		t.warn(b.release())
		b.end.Store(s)
		t.register(b, 0)
	}
	return true, nil
}

// inMemory returns the branch with that id, or else a new one that has no state yet.
func (t *Tracker) inMemory(id string) *branch {
	t.mu.Lock()
	defer t.mu.Unlock()
	for e := t.recent.Front(); e != nil; e = e.Next() {
		if b := e.Value.(*branch); b.id == id {
			return b
		}
	}
	return &branch{id: id}
}

// LinkPrefix starts the id of a link, which is a journal whose last record names a
// run as its parent. It finds a run by a key that no history holds.
const LinkPrefix = "link-"

func (t *Tracker) link(ctx context.Context, key, runID string) error {
	id := LinkPrefix + key
	j, err := t.Store(id)
	if err != nil {
		return journalError(id, err)
	}
	records, err := j.Records(ctx)
	if err == nil {
		config := &fsm.Config{RunID: id, Parent: runID}
		err = j.Append(ctx, fsm.Record{Seq: len(records) + 1, Event: fsm.Event{Kind: fsm.EventConfigure, Config: config}})
	}
	return journalError(id, errors.Join(err, closeJournal(j)))
}

func (t *Tracker) loadLinked(ctx context.Context, key string) error {
	records, err := t.read(ctx, LinkPrefix+key)
	if err != nil || len(records) == 0 || records[len(records)-1].Config == nil {
		return err
	}
	_, err = t.loadJournal(ctx, records[len(records)-1].Config.Parent)
	return err
}

// save writes a cursor's pending records to its branch. If that has moved on, or has
// another writer, they go to a copy of it.
func (t *Tracker) save(ctx context.Context, c *Cursor) error {
	// What has happened is written down even if the client has gone.
	ctx = context.WithoutCancel(ctx)
	if len(c.pending) > 0 && (c.branch == nil || !t.extend(ctx, c)) {
		if err := t.fork(ctx, c); err != nil {
			return err
		}
	}
	for _, rec := range c.pending {
		t.OnRecord(c.branch.id, named(rec, c.branch.id))
	}
	if len(c.pending) > 0 {
		c.saved = c.state
		c.state = c.state.clone()
	}
	c.pending = nil
	c.name = ""
	return nil
}

// extend reports whether the pending records could be added to the cursor's branch.
func (t *Tracker) extend(ctx context.Context, c *Cursor) bool {
	b := c.branch
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tip().count != c.saved.count || t.write(ctx, b, c.pending) != nil {
		return false
	}
	t.moveOn(b, c)
	return true
}

// fork gives the cursor a new branch, with its saved records and the pending ones.
func (t *Tracker) fork(ctx context.Context, c *Cursor) error {
	var records []fsm.Record
	if c.branch != nil {
		var err error
		records, err = t.firstRecords(ctx, c.branch, c.saved.count)
		if err != nil {
			return err
		}
	}
	records = slices.Concat(records, c.pending)
	b, err := t.claim(ctx, c.name, records[0])
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := t.write(ctx, b, records[1:]); err != nil {
		return err
	}
	c.branch = b
	t.moveOn(b, c)
	return nil
}

// claim begins a journal under the first free id for a mark. To write its first record
// claims the id, even against another process. A store need not say why it refuses a
// record, so only several refusals for journals that look empty count as its fault.
func (t *Tracker) claim(ctx context.Context, mark string, first fsm.Record) (*branch, error) {
	const maxFailures = 8
	failures := 0
	for n := 1; ; n++ {
		b := &branch{id: nthID(mark, n)}
		err := t.write(ctx, b, []fsm.Record{first})
		if err == nil {
			return b, nil
		}
		// A file that another request has just made may have no record yet.
		if !errors.Is(err, fs.ErrExist) && !t.taken(ctx, b.id) {
			failures++
		}
		if failures == maxFailures {
			return nil, err
		}
	}
}

func (t *Tracker) taken(ctx context.Context, id string) bool {
	records, err := t.read(ctx, id)
	return err == nil && len(records) > 0
}

// moveOn makes a cursor's state the branch's. The caller holds the branch's lock.
func (t *Tracker) moveOn(b *branch, c *Cursor) {
	b.before.Store(c.saved)
	b.end.Store(c.state)
	t.register(b, len(c.saved.places))
	if c.state.machine.State().Ended() {
		t.warn(b.release())
	}
}

func (t *Tracker) write(ctx context.Context, b *branch, records []fsm.Record) (err error) {
	if b.journal == nil {
		b.journal, err = t.Store(b.id)
		if err != nil {
			b.journal = nil
			return journalError(b.id, err)
		}
	}
	for _, rec := range records {
		if err := b.journal.Append(ctx, named(rec, b.id)); err != nil {
			return errors.Join(journalError(b.id, err), b.release())
		}
	}
	return nil
}

// named returns a record for the journal with that id.
func named(rec fsm.Record, id string) fsm.Record {
	if rec.Config != nil {
		rec.Config = new(*rec.Config)
		rec.Config.RunID = id
	}
	return rec
}
