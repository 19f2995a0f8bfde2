package track

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Options set a [Tracker] up.
type Options struct {
	// Base is the part of the config that all runs share.
	Base   fsm.Config
	Guards []guards.Guard
	// Strict is set if the policy has a safety rule.
	Strict bool
	// Store returns the journal with an id, which is empty if it is new.
	Store func(id string) (fsm.Journal, error)
	// Idle is how long an unused conversation stays in memory.
	Idle      time.Duration
	OnRecord  func(runID string, rec fsm.Record)
	OnWarning func(error)
}

// Tracker knows the conversations. It is safe for concurrent use.
type Tracker struct {
	Options
	fingerprint string

	// A request holds the lock for its history while it catches up, so that a retry
	// which overtakes it does not write the same turns to a second journal.
	locks [64]sync.Mutex
	seed  maphash.Seed

	mu    sync.Mutex
	index map[string]spot // by mark, anchor and alias
	// recent holds the branches in memory, with the one that was used last in front.
	recent  list.List
	janitor *time.Timer
}

// New returns a tracker, which has to be closed.
func New(o Options) *Tracker {
	return &Tracker{Options: o, fingerprint: fingerprint(o.Base), seed: maphash.MakeSeed(), index: map[string]spot{}}
}

// Opened is what a request needs in order to be sent on.
type Opened struct {
	*Cursor
	// Patches has one for each of the request's turns.
	Patches []dialect.Patch
	// Previous is the stored response to go on from, if not the one that the request names.
	// Unsent holds the items that go between it and the request's own.
	Previous string
	Unsent   []string
}

// Open finds a request's run, feeds it the new turns, and writes those down. session
// is the client's name for the conversation, if it has one. If only the writing
// fails, the error wraps [fsm.ErrJournal] and the result can be used.
func (t *Tracker) Open(ctx context.Context, req *dialect.Request, session string) (Opened, error) {
	h := newHistory(req, session, t.Base.Shadow)
	return t.advance(ctx, req, h, func(c *Cursor) error {
		if c.Halt() == nil {
			if err := errors.Join(c.configure(req, latitudeOf(req.Options)), c.goOn()); err != nil {
				return err
			}
		}
		c.endTurn(note{Mark: h.end()})
		return nil
	})
}

// Compact is Open for a request that asks for a summary of its history. Its last
// prompt is not the user's, and the run forgets what the summary replaces.
func (t *Tracker) Compact(ctx context.Context, req *dialect.Request, session string) (Opened, error) {
	summarised := *req
	if n := len(req.Turns); n > 0 && req.Turns[n-1].Kind == dialect.Prompt {
		summarised.Turns = req.Turns[:n-1]
	}
	h := newHistory(&summarised, session, t.Base.Shadow)
	n := note{Mark: h.end(), extras: extras{Compaction: askedAtWork}}
	if h.lastReply == len(h.turns)-1 {
		n.Compaction = askedAtRest
	}
	if h.named {
		n.Alias = h.sessionKey()
	}
	opened, err := t.advance(ctx, &summarised, h, func(c *Cursor) error {
		if c.state.count == 0 {
			return nil
		}
		if _, err := c.takeResults(nil, nil); err != nil {
			return err
		}
		err := c.record(fsm.Event{Kind: fsm.EventForget})
		c.endTurn(n)
		return err
	})
	if err == nil && h.named && opened.branch != nil {
		err = t.link(ctx, n.Alias, opened.branch.id)
	}
	return opened, err
}

// Patches returns the patches for a request that is no step of its run.
func (t *Tracker) Patches(ctx context.Context, req *dialect.Request, session string) (Opened, error) {
	h := newHistory(req, session, t.Base.Shadow)
	at, _, err := t.find(ctx, h, req.Previous != "")
	if at.branch == nil {
		return Opened{}, err
	}
	return Opened{Patches: at.branch.tip().patches(h)}, err
}

func (t *Tracker) advance(ctx context.Context, req *dialect.Request, h *history, finish func(*Cursor) error) (Opened, error) {
	lock := &t.locks[maphash.String(t.seed, h.end())%uint64(len(t.locks))]
	lock.Lock()
	defer lock.Unlock()

	c, next, unread := t.cursor(ctx, h, req.Previous != "")
	if next == afterSummary {
		var err error
		next, err = c.goOnFromSummary(h)
		if err != nil {
			return Opened{}, err
		}
	}
	if err := c.catchUp(req, h, next); err != nil {
		return Opened{}, err
	}
	if err := finish(c); err != nil {
		return Opened{}, err
	}
	opened := Opened{Cursor: c, Patches: c.state.patches(h)}
	for _, p := range c.state.places {
		if p.Alias == h.seed {
			opened.Previous = p.LastResponse
			opened.Unsent = p.Unsent
		}
	}
	// Many conversations begin with one prompt, so a journal is named by the first reply.
	if c.branch == nil && h.firstReply < 0 && c.Halt() == nil {
		return opened, unread
	}
	if c.branch == nil {
		next = max(h.firstReply, 0)
	}
	if next < len(h.marks) {
		c.name = cmp.Or(c.name, h.marks[next])
	}
	c.name = cmp.Or(c.name, h.end())
	return opened, errors.Join(unread, t.save(ctx, c))
}

// cursor returns a cursor at the place that h goes on from, and the first of h's
// turns that is new there. If a journal cannot be read, the run starts afresh.
func (t *Tracker) cursor(ctx context.Context, h *history, chained bool) (c *Cursor, next int, err error) {
	at, next, err := t.find(ctx, h, chained)
	if at.aside != nil {
		copied := *at.aside
		copied.state = copied.state.clone()
		copied.pending = append([]fsm.Record(nil), copied.pending...)
		copied.history = h.tail()
		return &copied, next, err
	}
	c = &Cursor{tracker: t, branch: at.branch, history: h.tail()}
	if at.branch != nil {
		c.saved, err = t.stateAt(ctx, at)
	}
	if c.saved == nil {
		c.branch = nil
		c.saved = &state{machine: fsm.NewMachine(t.Guards...)}
		next = 0
	}
	c.state = c.saved.clone()
	c.state.resumed = c.state.resumed || !at.atTip()
	return c, next, err
}

// goOnFromSummary ties the run to the history that a client has made of a summary,
// and returns the first of its turns that is new. A summary is no prompt: it lifts
// no halt and renews no budget.
func (c *Cursor) goOnFromSummary(h *history) (next int, err error) {
	next = len(h.turns)
	if c.state.latest().Compaction == askedAtRest && next > 1 && h.turns[next-1].Kind == dialect.Prompt {
		next--
	}
	err = c.record(fsm.Event{Kind: fsm.EventForget})
	c.endTurn(note{Mark: h.marks[next-1], extras: extras{Compaction: wentOnAfresh}})
	return next, err
}
