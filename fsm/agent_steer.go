package fsm

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

// ErrNotRunning is the error for a message that finds no run to steer. Nothing was
// recorded. A run that has ended takes the text as a prompt: see [WithPrompt].
var ErrNotRunning = errors.New("the run is not under way")

// Steer records a message for the run in j, which nothing is driving: it waits for
// approval, or its process has died. When the run goes on, the model reads the
// message after the results of the open calls. It does not refill the budget.
// It knows no agent, so apply your redactor to the text first.
func Steer(ctx context.Context, j Journal, text string, attachments ...llm.Attachment) error {
	s, _, err := readRun(ctx, j)
	if err != nil {
		return err
	}
	if !s.underWay() {
		return ErrNotRunning
	}
	s.resumed = true
	return s.record(ctx, steerEvent(text, attachments))
}

func steerEvent(text string, attachments []llm.Attachment) Event {
	return Event{Kind: EventSteer, Time: time.Now(), Text: captioned(text, attachments), Attachments: attachments}
}

func (s *Session) underWay() bool { return s.machine.mem.Prompted && !s.machine.State().Ended() }

// Inbox lets other goroutines steer a run during one call of [Agent.Run] or
// [Agent.Resume]. Make a new one for each call, and pass it [WithInbox].
type Inbox struct {
	// ready is closed once the run has its prompt, or the call has returned.
	ready     chan struct{}
	markReady func()

	// mu is held for each append to the journal, by a sender and by the run alike.
	mu      sync.Mutex
	used    bool
	session *Session        // nil unless the call is in progress
	call    context.Context // of that call
	// posted holds the messages that are in the journal, and that the session has yet
	// to apply. It does that itself, so that no sender changes what the run is reading.
	posted []Record
}

// NewInbox returns an inbox that no run has yet.
func NewInbox() *Inbox {
	ready := make(chan struct{})
	return &Inbox{ready: ready, markReady: sync.OnceFunc(func() { close(ready) })}
}

// WithInbox lets the run be steered through in.
func WithInbox(in *Inbox) Option { return func(o *options) { o.inbox = in } }

// Send writes a message to the run's journal. The model reads it in its next request,
// after the results of the open calls, and the run does not finish before that. It
// does not refill the budget.
//
// Send waits for the run to record its prompt. From then on it may also be called by
// a tool, an approver or an observer. Once the run has ended, or the call has returned,
// the error is [ErrNotRunning]; a run that has paused can be reached with [Steer].
func (in *Inbox) Send(ctx context.Context, text string, attachments ...llm.Attachment) error {
	select {
	case <-in.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.session
	if s == nil || !s.underWay() {
		return ErrNotRunning
	}
	ev := steerEvent(text, attachments)
	s.redact(&ev)
	// The run may be reading its machine, so the message is decided on a copy.
	rec, err := s.machine.Clone().Decide(ev)
	if err != nil {
		return err
	}
	rec.Seq += len(in.posted)
	// The run waits for this append, so its cancellation must bound it too.
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(in.call, giveUp)()
	if err := s.append(ctx, &rec); err != nil {
		return err
	}
	in.posted = append(in.posted, rec)
	return nil
}

// claim reserves the inbox, if there is one, for one call. That must close it.
func (in *Inbox) claim() error {
	if in == nil {
		return nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.used || in.ready == nil {
		return errors.New("each call of Run or Resume needs an inbox of its own, made by NewInbox")
	}
	in.used = true
	return nil
}

// close turns all later messages away.
func (in *Inbox) close() {
	if in == nil {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.session = nil
	in.markReady()
}

// listening runs work with the inbox open.
func (s *Session) listening(ctx context.Context, work func() error) error {
	if s.inbox == nil {
		return work()
	}
	err := s.afterMessages(ctx, func() error {
		s.inbox.session = s
		s.inbox.call = ctx
		return nil
	})
	if err == nil {
		err = work()
	}
	s.inbox.close()
	if lastErr := s.takeMessages(ctx); err == nil {
		return lastErr
	}
	return err
}

// afterMessages applies the posted messages, and then runs write before another can
// be posted.
func (s *Session) afterMessages(ctx context.Context, write func() error) error {
	in := s.inbox
	if in == nil {
		return write()
	}
	var posted []Record
	// The observers come once the lock is free, since they may send a message themselves.
	defer func() {
		for i := range posted {
			s.observeRecord(ctx, &posted[i])
		}
	}()
	in.mu.Lock()
	defer in.mu.Unlock()
	posted = in.posted
	in.posted = nil
	if err := s.Load(posted); err != nil {
		return err
	}
	err := write()
	if s.underWay() {
		in.markReady()
	}
	return err
}

func (s *Session) takeMessages(ctx context.Context) error {
	return s.afterMessages(ctx, func() error { return nil })
}

// requestAfterMessages makes a request, unless a message has come since the edge that
// led to it. Then a prompt without text adds that to the history first, and the
// request guards see it.
func (s *Session) requestAfterMessages(ctx context.Context, e *Effect) error {
	if err := s.takeMessages(ctx); err != nil {
		return err
	}
	if s.machine.mem.Unread {
		return s.recordPrompt(ctx, "")
	}
	return s.request(ctx, e)
}
