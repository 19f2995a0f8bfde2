package track

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// Options set a [Tracker] up.
type Options struct {
	Host follow.Host
	// Base is the part of the config that all runs share.
	Base   fsm.Config
	Guards []guards.Guard
	// Dir is the agent's folder, if that is known.
	Dir string
	// Strict is set if the policy has a safety rule.
	Strict bool
	Store  interface {
		Journal(id string) fsm.Journal
		Link(ctx context.Context, key, id string) error
		Linked(ctx context.Context, key string) (id string, err error)
	}
	// Key keys the hashes of credentials.
	Key []byte
	// Idle is how long an unused run stays in memory. A longer gap is no part of its time.
	Idle            time.Duration
	ApprovalTimeout time.Duration
	// Parent returns the run whose sub-agent a run that begins now is taken for, or "".
	Parent    func() string
	OnRecord  func(runID string, rec fsm.Record)
	OnWarning func(error)
}

// Tracker knows the runs. It is safe for concurrent use.
type Tracker struct {
	Options
	fingerprint string
	// These are held from a look at the store to a write that depends on it.
	linking, judging sync.Mutex

	stopped    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*run
}

// maxTries bounds how often a request starts again because another got ahead of it.
const maxTries = 64

// New returns a tracker, which has to be closed.
func New(o Options) *Tracker {
	t := &Tracker{Options: o, fingerprint: fingerprint(o.Base), runs: map[string]*run{}}
	t.stopped, t.stop = context.WithCancel(context.Background())
	t.background.Go(t.sweep)
	return t
}

// ErrStopped is the error for a wait that [Tracker.Stop] has ended.
var ErrStopped = errors.New("the proxy is stopping; send the request again, and it goes on waiting")

// Stop ends the waits for approval, and any later ones at once.
func (t *Tracker) Stop() { t.stop() }

// Close stops the tracker, once its requests are over.
func (t *Tracker) Close() {
	t.stop()
	t.background.Wait()
}

func (t *Tracker) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-t.stopped.Done():
		return ErrStopped
	}
}

// Open finds a request's run, feeds it the new turns, and writes those down. If only the
// store fails, the error wraps [fsm.ErrJournal] and the cursor can be used.
func (t *Tracker) Open(ctx context.Context, req *dialect.Request, caller Caller) (*Cursor, error) {
	return t.advance(ctx, req, caller, (*Cursor).getReady)
}

// Compact is Open for a request that asks for a summary of its history. Its last
// prompt is not the user's, and the run forgets what the summary replaces.
func (t *Tracker) Compact(ctx context.Context, req *dialect.Request, caller Caller) (*Cursor, error) {
	summarised := *req
	if n := len(req.Turns); n > 0 && req.Turns[n-1].Kind == dialect.Prompt {
		summarised.Turns = req.Turns[:n-1]
	}
	return t.advance(ctx, &summarised, caller, func(c *Cursor) {
		n := note{Mark: c.history.end(), Compaction: askedAtWork}
		if c.history.lastReply == len(c.history.turns)-1 {
			n.Compaction = askedAtRest
		}
		c.record(fsm.Event{Kind: fsm.EventForget})
		c.endTurn(n)
	})
}

// Look is Open for a request that is no step of its run. It writes nothing, and the
// cursor is good only for [Cursor.Patched].
func (t *Tracker) Look(ctx context.Context, req *dialect.Request, caller Caller) (*Cursor, error) {
	return t.cursor(ctx, req, caller)
}

func (t *Tracker) advance(ctx context.Context, req *dialect.Request, caller Caller, finish func(*Cursor)) (*Cursor, error) {
	for try := 1; ; try++ {
		c, unread := t.cursor(ctx, req, caller)
		if c == nil {
			return nil, unread
		}
		if c.Held() == nil && !c.twin {
			c.catchUp()
			finish(c)
		}
		if err := c.state.Fault(); err != nil {
			return nil, err
		}
		// A first request may get no reply, and then leaves no journal.
		if c.saved.count == 0 && c.history.lastReply < 0 && c.Halt() == nil {
			return c, unread
		}
		if c.saved.count == 0 {
			c.linkRequest()
		}
		if err := c.save(ctx); !errors.Is(err, errMoved) || try == maxTries {
			return c, errors.Join(unread, err)
		}
	}
}

// cursor returns a cursor at the place that a request goes on from. If the store cannot be
// read, that is the start of a new run.
func (t *Tracker) cursor(ctx context.Context, req *dialect.Request, caller Caller) (*Cursor, error) {
	h := t.newHistory(req, caller, "")
	m, err := t.find(ctx, h)
	if errors.Is(err, ErrNotTheirs) {
		return nil, err
	}
	c := &Cursor{tracker: t, history: h, at: position{-1, -1}, notes: map[string]string{}}
	own := identity{Owner: h.owner}
	id := runid.New()
	if caller.Name != "" {
		own.Name = h.nameKey(caller.Name)
	}
	if caller.Parent != "" && err == nil {
		own.Parent, err = t.runNamed(ctx, h, caller.Parent)
	}
	switch {
	case m != nil && m.isBusyWithAnother(h):
		own.Parent = m.run.id
	case m != nil && err == nil:
		return c, c.join(ctx, m, own)
	case err == nil && caller.Name != "":
		id = own.Name
		c.sure = true
	}
	if own.Parent == "" && !caller.ByClient {
		own.Parent = t.Parent()
		own.Guessed = own.Parent != ""
	}
	c.begin(id, t.newState())
	c.identify(own)
	return c, err
}

// isBusyWithAnother reports whether h is a conversation that a coding agent has begun in
// order to carry out a call of this run, such as a search, under the run's own name.
func (m *match) isBusyWithAnother(h *history) bool {
	return h.caller.ByClient && h.lastReply < 0 && h.Previous == "" && len(m.state.Cleared()) > 0 && len(toolsOf(h.Options)) != m.state.tools
}

// join puts the cursor on the run of a match, or on a copy if that run is not all its own.
func (c *Cursor) join(ctx context.Context, m *match, own identity) (err error) {
	t, s := c.tracker, m.state
	c.run = m.run
	c.saved = s
	c.sure = m.sure
	c.adopt(s.clone())
	own.Session = s.Session
	if s.Owner == "" && c.history.caller.ByClient {
		own.Session = c.history.caller.Name
	}
	if own.Session != "" {
		c.history = t.newHistory(c.history.Request, c.history.caller, own.Session)
	}
	h := c.history
	c.at = m.at
	switch {
	case s.Owner == "":
		c.claim(own)
	case m.sure && own.Name != "" && own.Name != s.Name:
		// The client has forked its session, or started a sub-agent with all its history.
		err = c.fork(ctx, own.Name, s.count)
		c.identify(own)
	case m.endsInPlainAnswer() && !h.Stored:
		c.twin = true
	case m.mayBeAnothers() && m.at.place >= 0:
		err = c.fork(ctx, runid.New(), s.places[m.at.place].count)
	}
	c.dropStatusLine()
	if m.sure {
		c.at = c.state.align(h)
	}
	return err
}

// claim gives a run its owner, and makes it known by the ids and the name of the request.
func (c *Cursor) claim(own identity) {
	c.identify(own)
	h := c.history
	c.links = append(c.links, h.requestKey())
	if own.Name != "" {
		c.links = append(c.links, own.Name)
	}
	for _, turn := range slices.Backward(h.turns) {
		if ids := lastingIDs(turn); len(ids) > 0 {
			c.links = append(c.links, c.tracker.idKey(h, ids[0]))
			break
		}
	}
}
