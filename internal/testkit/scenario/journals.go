package scenario

import (
	"bytes"
	"context"
	"errors"
	"os"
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
		lines := bytes.NewBufferString(journalfile.Header)
		for _, rec := range records {
			err = errors.Join(err, journalfile.Encode(lines, rec))
		}
		path := filepath.Join(to, s.Name+".jsonl")
		if err := errors.Join(err, os.WriteFile(path, lines.Bytes(), 0o600)); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
