package journalfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentfsm/agentfsm/fsm"
)

// ErrLocked is wrapped by the error for a journal that has another writer.
var ErrLocked = errors.New("another process is writing this journal")

// NotNext returns the error for a record that does not follow a journal's last.
func NotNext(seq int) error {
	return fmt.Errorf("record %d is not the next: %w, or it has lost records", seq, ErrLocked)
}

// RecordsAfter returns the records of j that follow seq. A journal with a method of
// that name reads only those.
func RecordsAfter(ctx context.Context, j fsm.Journal, seq int) ([]fsm.Record, error) {
	if tail, ok := j.(interface {
		RecordsAfter(ctx context.Context, seq int) ([]fsm.Record, error)
	}); ok {
		return tail.RecordsAfter(ctx, seq)
	}
	records, err := j.Records(ctx)
	return records[min(seq, len(records)):], err
}

// AppendAll appends records that follow each other. A journal with a method of that
// name lets no other writer between them, and need wait for the disk only with sync.
func AppendAll(ctx context.Context, j fsm.Journal, records []fsm.Record, sync bool) error {
	if batch, ok := j.(interface {
		AppendAll(ctx context.Context, records []fsm.Record, sync bool) error
	}); ok && len(records) > 0 {
		return batch.AppendAll(ctx, records, sync)
	}
	for _, rec := range records {
		if err := j.Append(ctx, rec); err != nil {
			return err
		}
	}
	return nil
}
