package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/states"
)

// ErrLocked is wrapped by the error for a journal that has another writer.
var ErrLocked = journalfile.ErrLocked

// File is an [fsm.Journal] in a file. While it is open for writing it holds a
// lock, which dies with its process. It is safe for concurrent use.
type File struct {
	path     string
	absolute string // the path stays right if the process changes its folder
	readOnly bool
	warnings []string

	mu    sync.Mutex
	file  *os.File // nil for a sub-agent's journal that is only read and does not exist
	runID string
	end   journalfile.Cursor
	lost  *journalfile.LostError
	// opened holds the records that Open found, until one is appended, so that
	// resuming parses the file once. It is nil if another process may write.
	opened []fsm.Record
}

// Create makes a journal that only its owner can read. The file must not exist.
func Create(path string) (*File, error) { return open(path, os.O_RDWR|os.O_CREATE|os.O_EXCL) }

// Open opens a journal to go on with it. The file stays as it is until a record is
// appended, which first removes a torn last line.
func Open(path string) (*File, error) { return open(path, os.O_RDWR) }

// OpenReadOnly opens a journal that may have a writer, to inspect, fork or verify it.
func OpenReadOnly(path string) (*File, error) { return open(path, os.O_RDONLY) }

func open(path string, flag int) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, absolute: absolute, file: file, readOnly: flag == os.O_RDONLY}
	if err := f.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *File) load() error {
	if !f.readOnly {
		err := filelock.Try(f.file)
		if errors.Is(err, filelock.ErrHeld) {
			return ErrLocked
		}
		if err != nil {
			return err
		}
	}
	found, err := f.end.Read(f.file, fsm.NewMachine().Apply)
	if err != nil {
		return err
	}
	f.warnings = found.Warnings
	if len(found.Records) > 0 {
		f.runID = found.Records[0].Config.RunID
	}
	if f.readOnly {
		return nil
	}
	f.opened = found.Records
	return f.end.Writable()
}

// Path returns the file's name, as it was given.
func (f *File) Path() string { return f.path }

// Warnings returns what was amiss, and not fatal, when the file was opened.
func (f *File) Warnings() []string { return f.warnings }

// Records implements [fsm.Journal].
func (f *File) Records(context.Context) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.opened != nil || f.file == nil {
		return slices.Clone(f.opened), nil
	}
	found, err := new(journalfile.Cursor).Read(f.file, fsm.NewMachine().Apply)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return found.Records, nil
}

// Append implements [fsm.Journal]. Every record reaches the operating system at
// once. The disk itself is waited for before a side effect, and when the run comes
// to rest, so a power cut can cost a request but never repeats a side effect.
//
// Once something else has deleted, replaced or changed the file, every call fails.
// If the records can still be read, the error names a new file that holds them.
func (f *File) Append(_ context.Context, rec fsm.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readOnly {
		return fmt.Errorf("%s is open for reading only", f.path)
	}
	if f.lost != nil {
		return f.lost
	}
	f.opened = nil
	err := f.end.AppendAll(f.file, f.absolute, []fsm.Record{rec}, mustSync(rec))
	if lost, ok := errors.AsType[*journalfile.LostError](err); ok {
		lost.Saved = f.end.Save(f.file, f.absolute)
		f.lost = lost
	}
	if err == nil && rec.Seq == 1 && rec.Config != nil {
		f.runID = rec.Config.RunID
	}
	return err
}

func mustSync(rec fsm.Record) bool {
	if n := len(rec.Edges); n > 0 && (rec.Edges[n-1].To == states.TPre || rec.Edges[n-1].To.Ended()) {
		return true
	}
	return rec.Kind == fsm.EventStart || rec.Kind == fsm.EventNote || rec.Kind == fsm.EventSteer
}

// Child implements [fsm.Journal]. A sub-agent's journal lies beside its parent's,
// as RUN-STEP.INDEX.jsonl.
func (f *File) Child(_ context.Context, step, index int) (fsm.Journal, error) {
	f.mu.Lock()
	name := fmt.Sprintf("%s-%d.%d.jsonl", url.QueryEscape(cmp.Or(f.runID, filepath.Base(f.path))), step, index)
	f.mu.Unlock()
	path, flag := filepath.Join(filepath.Dir(f.path), name), os.O_RDWR|os.O_CREATE
	if f.readOnly {
		flag = os.O_RDONLY
	}
	child, err := open(path, flag)
	if f.readOnly && errors.Is(err, fs.ErrNotExist) {
		return &File{path: path, readOnly: true}, nil
	}
	if err != nil {
		return nil, err
	}
	return child, nil
}

// Close releases the file and its lock.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
