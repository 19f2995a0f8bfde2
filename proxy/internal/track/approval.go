package track

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// A run that needs approval is written down as it stands, with the reply that is held back.
// Whoever settles it appends to the journal, and the proxy reads that. So a wait outlasts
// its proxy, and a retry can join it anywhere.

// pollInterval is how often a request that waits looks at its journal.
const pollInterval = 200 * time.Millisecond

var errReleased = dialect.Refuse(http.StatusConflict, "this request waited for approval, and another request of the run has taken its place")

// Held is a reply that waits for approval, with all that is needed to go on from it.
type Held struct {
	// Body is the reply as a plain response, and Response the server's id for it.
	Body     string `json:"body"`
	Response string `json:"response,omitempty"`
	// Hidden holds the items of the rounds before it.
	Hidden []string `json:"hidden,omitempty"`

	// Request is the mark of the history that it answers.
	Request  string    `json:"request"`
	Deadline time.Time `json:"deadline"`
}

func (s *state) holds(h *history) bool { return s.held != nil && s.held.Request == h.end() }

// Held returns the reply that an earlier try of this request has left waiting, or nil. One
// in which the journal has masked a secret is not what the model wrote, so it is asked for again.
func (c *Cursor) Held() *Held {
	if !c.state.holds(c.history) || text.MaskIn(c.state.held.Body) != "" {
		return nil
	}
	return c.state.held
}

// Waiting returns the calls, or the phase, that wait for approval.
func (c *Cursor) Waiting() []fsm.Effect { return c.state.Waiting() }

// Waits reports whether anything waits for approval.
func (c *Cursor) Waits() bool { return len(c.Waiting()) > 0 && !c.tracker.Host.Watch }

// Hold writes down that a reply waits for approval.
func (c *Cursor) Hold(held Held) error {
	held.Request = c.history.end()
	held.Deadline = time.Now().Add(c.tracker.ApprovalTimeout).UTC()
	c.linkRequest()
	return c.commit(func() { c.note(heldNote, encode(&held)) })
}

// Await returns the outcome of the held reply, whose calls these are, once all that waits
// is settled. Of the requests that wait for one reply, only one gets it.
func (c *Cursor) Await(calls []llm.Call) (Outcome, error) {
	t, runID, deadline := c.tracker, c.run.id, c.state.held.Deadline
	for {
		if !time.Now().Before(deadline) {
			t.expire(runID, deadline)
		}
		c.keepUp()
		switch {
		case c.trouble != nil:
			return Outcome{}, c.report()
		case !c.state.waitsUntil(deadline):
			return Outcome{}, errReleased
		case !c.Waits() && c.ctx.Err() == nil:
			c.note(heldNote, "null")
			if outcome := c.outcome(calls); !c.save() {
				return outcome, c.report()
			}
			c.enter(c.run, c.saved)
		}
		if err := t.sleep(c.ctx, min(pollInterval, time.Until(deadline).Abs())); err != nil {
			t.expireLater(runID, deadline) // The deadline holds although the client has gone.
			return Outcome{}, err
		}
	}
}

// waitsUntil reports whether the wait with that deadline is still the run's.
func (s *state) waitsUntil(deadline time.Time) bool {
	return s.held != nil && s.held.Deadline.Equal(deadline)
}

// KeepDeadline has a wait that another proxy began end in time, though no retry joins it.
func (t *Tracker) KeepDeadline(ctx context.Context, runID string) error {
	// A store may also hold the runs of other programs.
	records, err := t.Store.Journal(runID).Records(ctx)
	if !slices.ContainsFunc(records, func(rec fsm.Record) bool { return rec.Notes[heldNote] != "" }) {
		return err
	}
	c := t.newCursor(ctx)
	if m := c.load(runID); m != nil && m.state.held != nil {
		t.expireLater(runID, m.state.held.Deadline)
	}
	return c.trouble
}

func (t *Tracker) expireLater(runID string, deadline time.Time) {
	time.AfterFunc(time.Until(deadline), func() { t.expire(runID, deadline) })
}

// expire denies all that still waits at a deadline.
func (t *Tracker) expire(runID string, deadline time.Time) {
	outer := t.newCursor(t.stopped)
	outer.amend(runID, func(c *Cursor) {
		if t.stopped.Err() == nil && c.state.waitsUntil(deadline) {
			c.deny(fmt.Sprintf("it needs approval, and nobody gave that within %s.", t.ApprovalTimeout))
		}
	})
	if err := outer.report(); err != nil && t.stopped.Err() == nil {
		t.OnWarning(err)
	}
}

// deny denies all that waits for approval.
func (c *Cursor) deny(reason string) {
	for c.Waits() && c.state.Fault() == nil {
		waiting := c.state.Waiting()[0]
		c.record(fsm.Event{Kind: fsm.EventApproval, Step: waiting.Step, Index: waiting.Index, Text: reason, Missing: true})
	}
}

// dismiss ends a wait whose reply nobody is to get.
func (c *Cursor) dismiss(reason string) {
	c.deny(reason)
	if c.state.held != nil {
		c.note(heldNote, "null")
	}
}
