package track

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/states"
)

// Cursor is one request's own copy of a run, so requests never wait for each
// other. Its records reach the journal when it is saved.
type Cursor struct {
	match
	tracker *Tracker
	ctx     context.Context // of the request
	history *history
	// twin is set if the run has answered a request like this one, which may have been a
	// stranger's. If the reply is the same too, the copy can wait until the two part.
	twin bool

	saved *state // as far as the journal holds the run
	// These wait to be saved: records of another run, new records, and keys for this one.
	copied, pending []fsm.Record
	links           []string
	// notes go on the next record.
	notes map[string]string

	judged  *judgement // the latest reply
	trouble error      // the first that has yet to be reported
}

func (t *Tracker) newCursor(ctx context.Context) *Cursor {
	return &Cursor{tracker: t, ctx: ctx, match: match{state: t.empty, at: nowhere}, notes: map[string]string{}}
}

// fail notes a fault of the store, or a refusal, unless err is nil. The cursor goes on as
// well as it can.
func (c *Cursor) fail(err error) { c.trouble = cmp.Or(c.trouble, err) }

// report returns what has gone wrong since the last report, for the client. A fault of the store
// is only a warning, unless there is a safety rule, which may depend on the journal.
func (c *Cursor) report() error {
	err := c.trouble
	c.trouble = nil
	if fault := c.state.Fault(); fault != nil {
		return &dialect.Refusal{Status: http.StatusInternalServerError, Code: "agentfsm_error", Message: fault.Error()}
	}
	if _, refused := errors.AsType[*dialect.Refusal](err); refused || err == nil {
		return err
	}
	err = fmt.Errorf("%w: %w", fsm.ErrJournal, err)
	if c.tracker.Strict {
		return &dialect.Refusal{Status: http.StatusServiceUnavailable, Code: "agentfsm_journal", Message: err.Error()}
	}
	c.tracker.OnWarning(err)
	return nil
}

// maxTries bounds how often a request starts again because another got ahead of it.
const maxTries = 64

var errMoved = errors.New("another request of the run came between")

// retry calls try until no other request has come between what it read and what it wrote.
func (c *Cursor) retry(try func() (moved bool)) {
	for range maxTries {
		if !try() {
			return
		}
	}
	c.fail(errMoved)
}

// Halt returns why a guard has ended the run, or nil. The reason is
// [states.Completed] if an answer that the model gave earlier stands.
func (c *Cursor) Halt() *fsm.Error { return c.state.Halt() }

// RunID returns the id of the run's journal.
func (c *Cursor) RunID() string { return c.run.id }

// Phase returns the run's phase, or "".
func (c *Cursor) Phase() string { return c.state.Machine().Phase() }

// enter puts the cursor at the end of what a run's journal holds.
func (c *Cursor) enter(r *run, saved *state) {
	c.run = r
	c.saved = saved
	c.copied = nil
	c.pending = nil
	c.adopt(saved)
}

// adopt makes a copy of a state the cursor's own, whose new records wait to be saved.
func (c *Cursor) adopt(from *state) {
	s := from.clone()
	c.state = s
	s.OnRecord = func(rec *fsm.Record) error {
		c.pending = append(c.pending, *rec)
		c.attachNotes()
		return s.takeIn(&c.pending[len(c.pending)-1])
	}
	s.Earlier = func() ([]fsm.Record, error) {
		stored, err := c.run.journal.Records(c.ctx)
		return withoutHearsay(slices.Concat(stored[:min(c.saved.count, len(stored))], c.copied, c.pending)), err
	}
}

// attachNotes puts the notes on the latest record, which must be pending.
func (c *Cursor) attachNotes() {
	if last := &c.pending[len(c.pending)-1]; len(c.notes) > 0 {
		maps.Copy(c.notes, last.Notes)
		last.Notes = c.notes
		c.notes = map[string]string{}
	}
}

// fork moves the cursor to a new run that begins with the first count records of its own.
func (c *Cursor) fork(id string, count int) {
	own := c.state.identity
	records, err := c.run.journal.Records(c.ctx)
	if err == nil && len(records) < count {
		err = errors.New("records have been taken out of it")
	}
	records = slices.Clone(records[:min(count, len(records))])
	for i, rec := range records {
		if rec.Config != nil {
			records[i].Config = new(*rec.Config)
			records[i].Config.RunID = id
		}
	}
	s, damage := c.tracker.empty.after(records)
	c.enter(c.tracker.newRun(id), c.tracker.empty)
	if err = cmp.Or(err, damage); err != nil {
		c.fail(err)
		c.at = nowhere
		c.identify(own)
		return
	}
	c.copied = records
	c.adopt(s)
}

func (c *Cursor) identify(own identity) {
	c.state.identity = own
	c.notes[identityNote] = encode(own)
}

func encode[T fsm.Config | identity | note | claim | *Held](value T) string {
	text, _ := json.Marshal(value) // It is plain data.
	return string(text)
}

func (c *Cursor) record(ev fsm.Event) {
	ev.Resumed = c.state.count > 0 && time.Since(c.state.time) > idle
	c.state.Record(ev)
}

// note makes a record that only holds a note.
func (c *Cursor) note(key, text string) {
	c.record(fsm.Event{Kind: fsm.EventNote, Notes: map[string]string{key: text}})
}

// canEndTurn reports whether the latest record is pending, and has no turn's note.
func (c *Cursor) canEndTurn() bool {
	return len(c.pending) > 0 && c.state.latest().count < c.state.count
}

// endTurn puts a turn's note on the latest record, if it can.
func (c *Cursor) endTurn(n note) {
	if !c.canEndTurn() {
		return
	}
	if c.tracker.Host.Watch {
		n.Patch = dialect.Patch{}
	}
	if !n.Patch.IsZero() {
		n.API = c.history.API.Name()
	}
	c.notes[turnNote] = encode(n)
	c.attachNotes()
	c.state.endTurn(n)
}

// save writes the pending records, and then their links. It reports whether it could not
// because another request has added to the run meanwhile.
func (c *Cursor) save() (moved bool) {
	if c.state.Fault() != nil || len(c.pending) == 0 {
		return false
	}
	// What has happened is written down even if the client has gone.
	defer func(request context.Context) { c.ctx = request }(c.ctx)
	c.ctx = context.WithoutCancel(c.ctx)
	after := c.state.clone()
	if written, moved := c.append(slices.Concat(c.copied, c.pending), after); !written {
		return moved
	}
	for _, rec := range c.pending {
		c.tracker.OnRecord(c.run.id, rec)
	}
	if halt := after.Halt(); halt != nil && halt != c.saved.Halt() && halt.Reason != states.Completed && !c.tracker.Host.Watch {
		c.tracker.OnNewHalt(c.run.id, halt)
	}
	for _, key := range c.links {
		c.link(key)
	}
	c.passHaltOn()
	c.saved = after
	c.copied = nil
	c.pending = nil
	c.links = nil
	return false
}

// keepUp takes in what other requests have added to the run, in place of the pending
// records, and reports whether that is more than notes.
func (c *Cursor) keepUp() (moved bool) {
	if c.saved.count == 0 && !c.sure {
		return false // Nobody else knows of this run.
	}
	now := c.refresh(c.run)
	if now == nil || now.count == c.saved.count {
		return false
	}
	moved = now.lastEvent != c.saved.lastEvent
	c.enter(c.run, now)
	return moved
}

// amend has change make records for another run as it stands, and saves them.
func (c *Cursor) amend(runID string, change func(*Cursor)) {
	c.retry(func() bool {
		m := c.load(runID)
		return m != nil && c.amendAt(m, change)
	})
}

// amendAt is like [Cursor.save] for records that change makes at the end of a match.
func (c *Cursor) amendAt(m *match, change func(*Cursor)) (moved bool) {
	other := c.tracker.newCursor(c.ctx)
	other.enter(m.run, m.state)
	change(other)
	moved = other.save()
	c.fail(cmp.Or(other.state.Fault(), other.trouble))
	return moved
}
