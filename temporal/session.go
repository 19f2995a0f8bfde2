package temporal

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// storeTimeout turns a store that hangs into a failed attempt.
const storeTimeout = time.Minute

// session is a run as far as one worker has read it. One attempt has it at a time.
type session struct {
	*fsm.Session
	*ledger
	of workflow.Execution
}

// ledger is the journal as a session sees it.
type ledger struct {
	fsm.Journal
	seq     int             // of the last record that is loaded
	news    []fsm.Record    // the outlines that the workflow has yet to see
	attempt context.Context // of the attempt that has the session
}

// sessionAt returns the session of an activity's run, with all that the journal holds.
func (a *activities) sessionAt(ctx context.Context, at place) (*session, error) {
	of := activity.GetInfo(ctx).WorkflowExecution
	// The journal of another execution may since have been deleted, and its id used again.
	if s := a.sessions.take(of.ID); s != nil && s.of == of && s.seq <= at.Seq {
		return s, s.catchUp(ctx, at.Seq)
	}
	l := &ledger{Journal: a.journal(at.Root)}
	s := &session{a.agent.Session(l), l, of}
	for _, call := range at.Calls {
		below, err := l.Child(ctx, call.Step, call.Index)
		if err != nil {
			return nil, err
		}
		l.Journal = below
		s.Session = s.Child(call, l)
	}
	return s, s.catchUp(ctx, at.Seq)
}

// catchUp loads what others have appended. The workflow knows the records up to seen.
func (s *session) catchUp(ctx context.Context, seen int) error {
	s.attempt = ctx
	s.news = nil
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	records, err := journalfile.RecordsAfter(ctx, s.Journal, s.seq)
	if err == nil {
		err = s.Load(records)
	}
	if err != nil {
		return err
	}
	for _, rec := range records {
		s.seq = rec.Seq
		if s.seq > seen {
			s.news = append(s.news, outline(rec))
		}
	}
	if s.seq < seen {
		return fmt.Errorf("this worker's store has %d of the run's %d records: all workers must share one store", s.seq, seen)
	}
	return nil
}

// Append leaves out what is only the doing of an interrupted attempt. The session
// takes the end of its context for the run's cancellation, which it may not be.
func (l *ledger) Append(_ context.Context, rec fsm.Record) error {
	if cause := context.Cause(l.attempt); cause != nil && !sdk.IsCanceledError(cause) {
		if rec.Kind == fsm.EventCancel || rec.Kind == fsm.EventStart || rec.Kind == fsm.EventResult && rec.Result.IsError {
			return cause
		}
	}
	if rec.Reply != nil && len(rec.Reply.Calls) > maxCalls {
		return &tooManyCalls{len(rec.Reply.Calls)}
	}
	if err := l.keepTrying(context.WithoutCancel(l.attempt), rec); err != nil {
		return err
	}
	l.seq = rec.Seq
	l.news = append(l.news, outline(rec))
	return nil
}

// keepTrying outlasts a short outage of the store, which would otherwise cost the
// result of a side effect. It gives up once the record's place is taken, even by
// the record itself: it cannot tell its own start from another attempt's.
func (l *ledger) keepTrying(ctx context.Context, rec fsm.Record) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for {
		err := l.Journal.Append(ctx, rec)
		if err == nil {
			return nil
		}
		if later, _ := journalfile.RecordsAfter(ctx, l.Journal, l.seq); len(later) > 0 {
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return err
		case <-l.attempt.Done():
			return err
		}
	}
}

type tooManyCalls struct{ calls int }

func (e *tooManyCalls) Error() string {
	return fmt.Sprintf("the reply was dropped: it has %d calls, and one reply may have %d", e.calls, maxCalls)
}

// maxSessions bounds a worker's memory. A run that has dropped out is loaded anew.
const maxSessions = 256

// sessions keeps the latest sessions, so that a step reads only the records that
// are new.
type sessions struct {
	mu   sync.Mutex
	kept []*session // oldest first
}

// take removes a workflow's session, if there is one.
func (c *sessions) take(workflowID string) (taken *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.kept, func(s *session) bool { return s.of.ID == workflowID }); i >= 0 {
		taken = c.kept[i]
		c.kept = slices.Delete(c.kept, i, i+1)
	}
	return taken
}

func (c *sessions) put(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = slices.DeleteFunc(c.kept, func(kept *session) bool { return kept.of.ID == s.of.ID })
	if len(c.kept) == maxSessions {
		c.kept = slices.Delete(c.kept, 0, 1)
	}
	c.kept = append(c.kept, s)
}
