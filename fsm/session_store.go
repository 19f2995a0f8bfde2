package fsm

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// storeGrace is how long a run that is cancelled waits for its journal.
const storeGrace = 5 * time.Second

// despiteCancel uses a journal even while the run is being cancelled, since that has to be
// recorded too. But a store that has stalled must not hold the run for ever, so it is
// left to itself after storeGrace.
func despiteCancel[T any](ctx context.Context, use func(context.Context) (T, error)) (value T, err error) {
	if ctx.Done() == nil {
		return use(ctx)
	}
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if p := recover(); p != nil {
				o.err = fmt.Errorf("the store panicked: %v", p)
			}
			done <- o
		}()
		o.value, o.err = use(patient)
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-time.After(storeGrace):
		return value, fmt.Errorf("the store has not answered for %v since the run was cancelled: %w", storeGrace, ctx.Err())
	}
}

// storedJournal is a journal in a store, which other processes can reach too.
type storedJournal interface {
	RunID() string
	Lease(ctx context.Context) (release func(), err error)
}

// takeUp loads the journal, and keeps other processes from the run until release is called.
// They would take a call that is running here for one that a crash has lost.
func (s *Session) takeUp(ctx context.Context) (release func(), err error) {
	j, stored := s.journal.(storedJournal)
	if !stored {
		return func() {}, s.loadJournal(ctx)
	}
	s.runID = cmp.Or(s.runID, j.RunID())
	if release, err = j.Lease(ctx); err != nil {
		return nil, err
	}
	if err = s.loadJournal(ctx); err != nil {
		release()
	}
	return release, err
}

// append writes a record down.
func (s *Session) append(ctx context.Context, rec *Record) (err error) {
	switch j := s.journal.(type) {
	case noJournal:
	case *MemoryJournal:
		err = j.Append(ctx, *rec)
	default:
		written := *rec // The store may outlast the move.
		_, err = despiteCancel(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, j.Append(ctx, written) })
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrJournal, err)
	}
	return nil
}
