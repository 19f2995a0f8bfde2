package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
)

// Store holds the journals that workers share: see [Folder], and the package
// postgres.
type Store interface {
	// Journal returns a run's journal, empty if it is new. Several processes can
	// have one journal at a time, and none closes it. If it also has the method
	//
	//	RecordsAfter(ctx context.Context, seq int) ([]fsm.Record, error)
	//
	// then a step reads only the records that are new to its worker.
	Journal(runID string) fsm.Journal
}

// Folder is a [Store] for the workers of one machine: a folder with a file
// RUN.jsonl for each run, in the format of the package journal. It is made when it
// is first written to.
type Folder string

// Journal implements [Store].
func (f Folder) Journal(runID string) fsm.Journal {
	return &sharedFile{folder: f, runID: runID, path: filepath.Join(string(f), url.QueryEscape(runID)+".jsonl")}
}

// sharedFile holds the file's lock only while it appends, unlike journal.File: a
// worker that hangs in a call must not keep the others from the run.
type sharedFile struct {
	folder      Folder
	runID, path string

	mu   sync.Mutex
	seen journalfile.Cursor // the end of the file, when it was last looked at
}

func (f *sharedFile) Child(_ context.Context, step, index int) (fsm.Journal, error) {
	return f.folder.Journal(fmt.Sprintf("%s-%d.%d", f.runID, step, index)), nil
}

func (f *sharedFile) Records(ctx context.Context) ([]fsm.Record, error) {
	return f.RecordsAfter(ctx, 0)
}

func (f *sharedFile) RecordsAfter(_ context.Context, seq int) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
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
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return found.Records, nil
}

// Append waits for the disk each time, since Temporal will remember the record.
func (f *sharedFile) Append(ctx context.Context, rec fsm.Record) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	lock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	file, err := os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if _, err := f.readOn(file); err != nil {
		return err
	}
	return f.seen.Append(file, f.path, rec, true)
}

// lock takes the lock that agentfsm resume holds too. On Windows that one would
// bar this process's other handle, so there it is a file of its own.
func (f *sharedFile) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(string(f.folder), 0o700); err != nil {
		return nil, err
	}
	path := f.path
	if runtime.GOOS == "windows" {
		path += ".lock"
	}
	lock := flock.New(path, flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return lock, nil
}
