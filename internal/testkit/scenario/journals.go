package scenario

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// WriteJournals plays the scenarios in dir, and writes the journal of each into the
// folder to. They give the readers of journals every kind of record to try.
func WriteJournals(ctx context.Context, dir, to string) (paths []string, err error) {
	scenarios, err := Load(dir)
	if err != nil {
		return nil, err
	}
	for _, s := range scenarios {
		result, err := s.Play(ctx)
		if err != nil {
			return nil, err
		}
		records, err := result.Journal.Records(ctx)
		path := filepath.Join(to, s.Name+".jsonl")
		if err := errors.Join(err, journalfile.WriteFile(path, records)); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
