package journalfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
)

// turnWait is how long an append waits for those of other processes.
const turnWait = time.Second

// Shared is the journal at a path, which is empty if there is no file. It locks its file
// only to append, so that processes can take turns, and needs no closing.
type Shared struct {
	Path string

	mu   sync.Mutex
	seen Cursor // the end of the file, when it was last looked at
}

// Look returns a journal that may have a writer, if its file is there and is sound.
func Look(path string) (j *Shared, warnings []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	j = &Shared{Path: path}
	found, err := j.readOn(file, fsm.NewMachine().Apply)
	return j, found.Warnings, err
}

// Child implements [fsm.Journal].
func (f *Shared) Child(ctx context.Context, step, index int) (fsm.Journal, error) {
	// The name of its file comes from the first record.
	if _, err := f.RecordsAfter(ctx, math.MaxInt); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return &Shared{Path: f.seen.ChildPath(f.Path, step, index)}, nil
}

// Records implements [fsm.Journal].
func (f *Shared) Records(ctx context.Context) ([]fsm.Record, error) { return f.RecordsAfter(ctx, 0) }

// RecordsAfter reads only what is new, unless it is asked for more.
func (f *Shared) RecordsAfter(_ context.Context, seq int) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if seq < f.seen.Records {
		f.seen = Cursor{}
	}
	found, err := f.readOn(file, nil)
	wanted := min(max(f.seen.Records-seq, 0), len(found.Records))
	return found.Records[len(found.Records)-wanted:], err
}

// readOn reads the whole records after f.seen. What follows them is being written,
// or was torn by a crash.
func (f *Shared) readOn(file *os.File, check func(fsm.Record) error) (Contents, error) {
	found, err := f.seen.Read(file, check)
	if err != nil {
		f.seen = Cursor{}
		return Contents{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	return found, nil
}

// Append waits for the disk, since it cannot know what another writer will do on the
// strength of a record.
func (f *Shared) Append(ctx context.Context, rec fsm.Record) error {
	return f.AppendAll(ctx, []fsm.Record{rec}, true)
}

// AppendAll lets no other writer between the records.
func (f *Shared) AppendAll(ctx context.Context, records []fsm.Record, sync bool) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.openToAppend(records[0].Seq)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := filelock.Wait(ctx, file, turnWait); errors.Is(err, filelock.ErrHeld) {
		return fmt.Errorf("%s: %w", f.Path, ErrLocked)
	} else if err != nil {
		return err
	}
	if _, err := f.readOn(file, nil); err != nil {
		return err
	}
	if err = f.seen.AppendAll(file, f.Path, records, sync); err != nil {
		f.RemoveIfEmpty()
	}
	return err
}

// openToAppend makes the file only for a first record, so that a deleted run stays deleted.
func (f *Shared) openToAppend(seq int) (*os.File, error) {
	if seq == 1 {
		if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
			return nil, err
		}
		return os.OpenFile(f.Path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	file, err := os.OpenFile(f.Path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", f.Path, NotNext(seq))
	}
	return file, err
}

// RemoveIfEmpty is for the holder of the file's lock.
func (f *Shared) RemoveIfEmpty() {
	if info, err := os.Stat(f.Path); err == nil && info.Size() == 0 {
		_ = os.Remove(f.Path) // If it stays, it is an empty journal.
	}
}
