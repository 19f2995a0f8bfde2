package runs

import (
	"context"
	"errors"
	"fmt"
)

// Delete has remove delete the [Family] of each run among all that has one of the
// ids, or one of them as its Journal. It returns the ids of those that are gone. One
// failure spares no other run.
func Delete(ctx context.Context, all []*Run, ids []string, remove func(family []*Run) error) (deleted []string, failures error) {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	for _, run := range all {
		if !wanted[run.ID] && !wanted[run.Journal] || ctx.Err() != nil {
			continue
		}
		if err := remove(Family(run)); err != nil {
			failures = errors.Join(failures, fmt.Errorf("run %q: %w", run.ID, err))
			continue
		}
		deleted = append(deleted, run.ID)
	}
	return deleted, errors.Join(failures, ctx.Err())
}
