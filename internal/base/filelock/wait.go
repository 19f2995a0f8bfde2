package filelock

import (
	"context"
	"errors"
	"os"
	"time"
)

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
