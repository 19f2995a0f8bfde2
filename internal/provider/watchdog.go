package provider

import (
	"context"
	"io"
	"math"
	"time"
)

const (
	// Reasoning models think for minutes before their first word.
	streamIdle = 5 * time.Minute
	// A plain request is silent until the whole reply is written.
	plainIdle = 30 * time.Minute
	// keepAlives is for how many idle timeouts pings alone keep a request alive.
	keepAlives = 6
)

// stalled is the cause of a request that the watchdog ended.
type stalled time.Duration

func (s stalled) Error() string { return "nothing of the reply came for " + time.Duration(s).String() }

// watchdog cancels its context when the server falls silent, or sends only pings.
type watchdog struct {
	ctx             context.Context
	cancel          context.CancelCauseFunc
	idle, patience  time.Duration
	silent, nothing *time.Timer
}

func newWatchdog(ctx context.Context, stream bool, idle time.Duration) *watchdog {
	w := &watchdog{idle: idle, patience: min(idle, math.MaxInt64/keepAlives) * keepAlives}
	if idle == 0 {
		w.idle, w.patience = plainIdle, plainIdle
		if stream {
			w.idle = streamIdle
		}
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.silent = time.AfterFunc(w.idle, func() { w.cancel(stalled(w.idle)) })
	w.nothing = time.AfterFunc(w.patience, func() { w.cancel(stalled(w.patience)) })
	return w
}

// progress notes that a part of the reply has come, and passes its text on. The time
// that a slow watcher takes is not the server's.
func (w *watchdog) progress(say func(string), text string) {
	w.nothing.Stop()
	say(text)
	w.nothing.Reset(w.patience)
}

// reader returns r with each read under the idle timeout.
func (w *watchdog) reader(r io.Reader) io.Reader { return watchedReader{w, r} }

type watchedReader struct {
	w *watchdog
	r io.Reader
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.w.silent.Reset(r.w.idle)
	defer r.w.silent.Stop()
	return r.r.Read(p)
}

// drain waits a moment for the end of a body, so that its connection is reused.
func (w *watchdog) drain(body io.Reader) {
	w.silent.Reset(100 * time.Millisecond)
	_, _ = io.CopyN(io.Discard, body, 64<<10)
}

func (w *watchdog) stop() {
	w.silent.Stop()
	w.nothing.Stop()
	w.cancel(nil)
}
