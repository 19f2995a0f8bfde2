package track

import (
	"context"
	"net/http"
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
	// Base is the part of the config that all runs share. KnowsDir is set if the folder that
	// it names is the agent's.
	Base     fsm.Config
	KnowsDir bool
	Guards   []guards.Guard
	// Strict is set if the policy has a safety rule.
	Strict bool
	Store  interface {
		Journal(id string) fsm.Journal
		Link(ctx context.Context, key, id string) error
		Linked(ctx context.Context, key string) (id string, err error)
	}
	// Key keys the hashes of credentials.
	Key             []byte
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
	// Stop ends the waits for approval, and any later ones at once. It has to be called.
	Stop    context.CancelFunc
	stopped context.Context

	fingerprint string // of the base config
	empty       *state // of a run that has no record
	// These are held from a look at a link to its change.
	linking [64]sync.Mutex

	mu   sync.Mutex
	runs map[string]*run
}

// New returns a tracker.
func New(o Options) *Tracker {
	t := &Tracker{Options: o, fingerprint: hash(encode(o.Base)), runs: map[string]*run{}}
	t.empty = &state{Run: o.Host.NewRun(o.Guards...)}
	if o.KnowsDir {
		t.empty.Dir = o.Base.Meta["cwd"]
	}
	t.stopped, t.Stop = context.WithCancel(context.Background())
	go t.sweep()
	return t
}

// Purpose is why a client makes a request.
type Purpose int

// The purposes.
const (
	Step       Purpose = iota // to go on with the work
	Compaction                // for a summary that will replace its history
	Aside                     // for something of its own, such as a title
)

// Open finds a request's run, feeds it the new turns, and writes those down. For an aside it
// writes nothing, and the cursor is good only for [Cursor.Patched] and [Cursor.Remember].
func (t *Tracker) Open(ctx context.Context, req *dialect.Request, caller Caller, purpose Purpose) (*Cursor, error) {
	if n := len(req.Turns); purpose == Compaction && n > 0 && req.Turns[n-1].Kind == dialect.Prompt {
		req.Turns = req.Turns[:n-1] // That prompt is not the user's.
	}
	c := new(Cursor)
	c.retry(func() (moved bool) {
		*c = *t.newCursor(ctx)
		c.locate(t.newHistory(req, caller, ""))
		if purpose == Aside || c.trouble != nil && t.Strict {
			return false
		}
		if c.Held() == nil && !c.twin {
			c.catchUp()
			c.getReady(purpose)
		}
		if c.saved.count == 0 {
			if c.history.lastReply < 0 && c.Halt() == nil {
				return false // A first request may get no reply, and then leaves no journal.
			}
			c.linkRequest()
		}
		return c.save()
	})
	return c, c.report()
}

var errStopped = &dialect.Refusal{
	Status: http.StatusServiceUnavailable, Code: "agentfsm_stopping", Message: "the proxy is stopping; send the request again, and it goes on waiting",
}

func (t *Tracker) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-t.stopped.Done():
		return errStopped
	}
}
