package track

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/states"
)

// Cursor is one request's own copy of a run, so requests never wait for each
// other. Its records reach the journal when it is saved.
type Cursor struct {
	tracker *Tracker
	history *history
	at      position
	// sure is set if the request has the run's name or one of its ids.
	sure bool
	// twin is set if the run has answered a request like this one, which may have been a
	// stranger's. If the reply is the same too, the copy can wait until the two part.
	twin bool

	run   *run
	saved *state // as far as the journal holds the run
	state *state
	// These wait to be saved: records of another run, new records, and keys for this one.
	copied, pending []fsm.Record
	links           []string
	// notes go on the next record.
	notes map[string]string

	judged *judgement // the latest reply
}

// Halt returns why a guard has ended the run, or nil. The reason is
// [states.Completed] if an answer that the model gave earlier stands.
func (c *Cursor) Halt() *fsm.Error { return c.state.Halt() }

// RunID returns the id of the run's journal.
func (c *Cursor) RunID() string { return c.run.id }

// Phase returns the run's phase, or "".
func (c *Cursor) Phase() string { return c.state.Machine().Phase() }

// Patched returns the request's body with all that the proxy has added to its history, and
// the stored response that it goes on from. The cursor then lets go of the request.
func (c *Cursor) Patched(body []byte) (patched []byte, previous string) {
	h := c.history
	if changed := h.Patched(c.state.patches(h)); changed != nil {
		body = changed
	}
	previous = h.Previous
	i := c.state.lastPlace(func(p *place) bool { return h.Previous != "" && p.Alias == h.seed })
	if i >= 0 && c.state.places[i].LastResponse != "" {
		previous = c.state.places[i].LastResponse
		body = dialect.WithPrevious(body, previous, c.state.places[i].Unsent)
	}
	c.history = h.tail()
	return body, previous
}

// begin puts the cursor on a run that has no journal yet.
func (c *Cursor) begin(id string, s *state) {
	c.run = c.tracker.newRun(id)
	c.saved = c.run.state
	c.adopt(s)
}

// adopt makes a copy of a state the cursor's own, whose new records wait to be saved.
func (c *Cursor) adopt(from *state) {
	s := from.clone()
	c.state = s
	s.OnRecord = func(rec *fsm.Record) error {
		c.pending = append(c.pending, *rec)
		for key, text := range c.notes {
			c.annotate(key, text)
		}
		clear(c.notes)
		return s.takeIn(&c.pending[len(c.pending)-1])
	}
	s.Earlier = func() ([]fsm.Record, error) {
		stored, err := c.run.journal.Records(context.Background())
		return slices.Concat(stored[:min(c.saved.count, len(stored))], c.copied, c.pending), journalError(err)
	}
}

// fork moves the cursor to a new run that begins with the first count records of its own.
func (c *Cursor) fork(ctx context.Context, id string, count int) error {
	records, err := c.run.journal.Records(ctx)
	if err == nil && len(records) < count {
		err = errors.New("records have been taken out of it")
	}
	var s *state
	if err == nil {
		c.copied = slices.Clone(records[:count])
		for i, rec := range c.copied {
			if rec.Config != nil {
				c.copied[i].Config = new(*rec.Config)
				c.copied[i].Config.RunID = id
			}
		}
		s, err = c.tracker.empty.after(c.copied)
	}
	if err != nil {
		own := c.state.identity
		c.copied = nil
		c.at = position{-1, -1}
		c.begin(id, c.tracker.empty)
		c.identify(own)
		return journalError(err)
	}
	c.begin(id, s)
	return nil
}

func (c *Cursor) identify(own identity) {
	c.state.identity = own
	c.notes[identityNote] = encode(own)
}

func encode[T identity | note | *Held](value T) string {
	text, _ := json.Marshal(value) // it is plain data
	return string(text)
}

func (c *Cursor) record(ev fsm.Event) {
	ev.Resumed = c.state.count > 0 && time.Since(c.state.time) > c.tracker.Idle
	c.state.Record(ev)
}

// annotate puts a note on the latest record, which must be pending.
func (c *Cursor) annotate(key, text string) {
	last := &c.pending[len(c.pending)-1]
	notes := map[string]string{key: text}
	maps.Copy(notes, last.Notes)
	last.Notes = notes
}

// needRecord makes sure that there is a pending record which can take a turn's note.
func (c *Cursor) needRecord() {
	if len(c.pending) == 0 || c.state.latest().count == c.state.count {
		c.record(fsm.Event{Kind: fsm.EventNote})
	}
}

// endTurn puts a note on the latest record, unless that is saved or has one.
func (c *Cursor) endTurn(n note) {
	if len(c.pending) == 0 || c.state.latest().count == c.state.count {
		return
	}
	if c.tracker.Host.Watch {
		n.Patch = dialect.Patch{}
	}
	if !n.Patch.IsZero() {
		n.API = c.history.API.Name()
	}
	c.annotate(turnNote, encode(n))
	c.state.endTurn(n)
}

// save writes the pending records, and then their links. It returns [errMoved] if
// another request has added to the run meanwhile.
func (c *Cursor) save(ctx context.Context) error {
	if err := c.state.Fault(); err != nil || len(c.pending) == 0 {
		return err
	}
	// What has happened is written down even if the client has gone.
	ctx = context.WithoutCancel(ctx)
	records, after := slices.Concat(c.copied, c.pending), c.state.clone()
	if err := c.tracker.append(ctx, c.run, records, after); err != nil {
		return err
	}
	for _, rec := range records[len(c.copied):] {
		c.tracker.OnRecord(c.run.id, rec)
	}
	if halt := after.Halt(); halt != nil && halt != c.saved.Halt() && halt.Reason != states.Completed && !c.tracker.Host.Watch {
		c.tracker.OnNewHalt(c.run.id, halt)
	}
	links, added := c.links, c.pending
	c.saved = after
	c.copied = nil
	c.pending = nil
	c.links = nil
	return errors.Join(c.tracker.link(ctx, c.run.id, links...), c.passHaltOn(ctx, added))
}

// keepUp takes in what other requests have added to the run, in place of the pending
// records, and reports whether that is more than notes.
func (c *Cursor) keepUp(ctx context.Context) (moved bool, err error) {
	if c.saved.count == 0 && !c.sure {
		return false, nil // nobody else knows of this run
	}
	now, err := c.tracker.refresh(ctx, c.run)
	if err != nil || now.count == c.saved.count {
		return false, err
	}
	moved = now.lastEvent != c.saved.lastEvent
	c.copied = nil
	c.pending = nil
	c.adopt(now)
	c.saved = now
	return moved, nil
}
