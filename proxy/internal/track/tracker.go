package track

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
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
	OnNewHalt func(runID string, halt *fsm.Error)
	OnWarning func(error)
}

// Tracker knows the runs. It is safe for concurrent use.
type Tracker struct {
	Options
	fingerprint string
	empty       *state // of a run that has no record
	// These are held from a look at the store to a write that depends on it.
	linking [64]sync.Mutex
	judging sync.Mutex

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
	t.empty = &state{Run: o.Host.NewRun(o.Guards...)}
	t.empty.Dir = o.Dir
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
// cursor is good only for [Cursor.Patched] and [Cursor.Remember].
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
			return nil, errors.New(err.Error()) // It must not pass for a mere fault of the store.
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
