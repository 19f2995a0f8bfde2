// Package filelock keeps other processes from writing a file. A lock is released
// when its file is closed, and so dies with its process.
package filelock

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrHeld is the error for a file that someone else has locked.
var ErrHeld = errors.New("another process holds its lock")

// longestLook bounds the wait for a [Held] whose process has been suspended.
const longestLook = 2 * time.Second

// Try locks the file, or returns [ErrHeld] at once if someone else has. It waits only
// for those who are finding out whether it is [Held].
func Try(file *os.File) error {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err := lock(file, exclusive)
		if !errors.Is(err, ErrHeld) || time.Since(start) > longestLook || Held(file.Name()) {
			return err
		}
	}
}

// Wait locks the file. It returns [ErrHeld] if that takes longer than limit, or ctx ends.
func Wait(ctx context.Context, file *os.File, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		err := Try(file)
		if !errors.Is(err, ErrHeld) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Held reports whether someone has locked the file at path. To find that out, it takes
// a shared lock for an instant.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // nothing was written
	return HeldOpen(file)
}

// HeldOpen is [Held] for a file that the caller has open, and is about to close.
func HeldOpen(file *os.File) bool { return errors.Is(lock(file, shared), ErrHeld) }
