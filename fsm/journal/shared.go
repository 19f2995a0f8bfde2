package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// turnWait is how long an append waits for those of other processes.
const turnWait = time.Second

// sharedFile is a journal in a [Folder]. While it is leased it is a [File]. At other
// times it opens and locks its file only to append, so that processes can take turns.
type sharedFile struct {
	folder   Folder
	id, path string

	mu     sync.Mutex
	leased *File
	seen   journalfile.Cursor // the end of the file, when it was last looked at
	runID  string             // from its first record
}

func (f *sharedFile) RunID() string { return f.id }

func (f *sharedFile) Lease(context.Context) (release func(), err error) {
	if err := os.MkdirAll(string(f.folder), 0o700); err != nil {
		return nil, err
	}
	file, err := open(f.path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.leased = file
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.leased = nil
		f.removeIfEmpty()
		_ = file.Close() // Each append has reported its own failure.
	}, nil
}

// removeIfEmpty is for the holder of the file's lock.
func (f *sharedFile) removeIfEmpty() {
	if info, err := os.Stat(f.path); err == nil && info.Size() == 0 {
		_ = os.Remove(f.path) // If it stays, it is an empty journal.
	}
}

func (f *sharedFile) Child(_ context.Context, step, index int) (fsm.Journal, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.runID == "" {
		if _, err := f.recordsAfter(0); err != nil {
			return nil, err
		}
	}
	return f.folder.Journal(fmt.Sprintf("%s-%d.%d", cmp.Or(f.runID, f.id), step, index)), nil
}

func (f *sharedFile) Records(ctx context.Context) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leased != nil {
		return f.leased.Records(ctx)
	}
	return f.recordsAfter(0)
}

func (f *sharedFile) RecordsAfter(_ context.Context, seq int) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.recordsAfter(seq)
}

func (f *sharedFile) recordsAfter(seq int) ([]fsm.Record, error) {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if seq < f.seen.Records {
		f.seen = journalfile.Cursor{}
	}
	records, err := f.readOn(file)
	wanted := min(max(f.seen.Records-seq, 0), len(records))
	return records[len(records)-wanted:], err
}

// readOn reads the whole records after f.seen. What follows them is being written,
// or was torn by a crash.
func (f *sharedFile) readOn(file *os.File) ([]fsm.Record, error) {
	found, err := f.seen.Read(file, nil)
	if err != nil {
		f.seen = journalfile.Cursor{}
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	if len(found.Records) > 0 && found.Records[0].Config != nil {
		f.runID = found.Records[0].Config.RunID
	}
	return found.Records, nil
}

// Append waits for the disk unless the journal is leased, since it cannot know what
// another writer will do on the strength of a record.
func (f *sharedFile) Append(ctx context.Context, rec fsm.Record) error {
	f.mu.Lock()
	leased := f.leased
	f.mu.Unlock()
	if leased != nil {
		return leased.Append(ctx, rec)
	}
	return f.AppendAll(ctx, []fsm.Record{rec}, true)
}

func (f *sharedFile) AppendAll(ctx context.Context, records []fsm.Record, sync bool) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.openToAppend(records[0].Seq)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := filelock.Wait(ctx, file, turnWait); errors.Is(err, filelock.ErrHeld) {
		return fmt.Errorf("%s: %w", f.path, ErrLocked)
	} else if err != nil {
		return err
	}
	if _, err := f.readOn(file); err != nil {
		return err
	}
	if err = f.seen.AppendAll(file, f.path, records, sync); err != nil {
		f.removeIfEmpty()
	}
	return err
}

// openToAppend makes the file only for a first record, so that a deleted run stays deleted.
func (f *sharedFile) openToAppend(seq int) (*os.File, error) {
	if seq == 1 {
		if err := os.MkdirAll(string(f.folder), 0o700); err != nil {
			return nil, err
		}
		return os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	file, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", f.path, journalfile.NotNext(seq))
	}
	return file, err
}
