package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// ErrHangup is the cause of a command's context once its terminal has closed.
var ErrHangup = fmt.Errorf("the terminal was closed: %w", context.Canceled)

// untilSignal returns a context that Ctrl-C, SIGTERM or SIGHUP cancels. From then
// on, Ctrl-C or SIGTERM ends the process at once.
func untilSignal() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	interrupts, hangups := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	// Hangups stay caught to the end, since both the shell and the system send one.
	notifyOfHangups(hangups)
	go func() {
		var cause error
		select {
		case <-ctx.Done():
		case <-interrupts:
		case <-hangups:
			cause = ErrHangup
		}
		signal.Stop(interrupts)
		if ctx.Err() == nil {
			// Whatever read our output may be gone too. A write to it must not end
			// the process before the run is recorded and its children are stopped.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

// notifyOfHangups does nothing under nohup, where the command and its children are
// meant to outlive their terminal.
func notifyOfHangups(c chan<- os.Signal) {
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(c, syscall.SIGHUP)
	}
}

// unlessCancelled gives up on a read when ctx ends. The read itself cannot be
// cancelled, but the process ends soon after.
func unlessCancelled[T string | []byte](ctx context.Context, read func() (T, error)) (T, error) {
	var data, none T
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
