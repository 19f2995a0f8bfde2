// Package journal keeps a run's records in a file of JSON Lines: a header with the
// format's version, then one record a line. Every later release reads what this
// one writes. A [Store] keeps many runs, and can list and delete them.
package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// Read reads a journal. A torn last line is dropped, with a warning. Any other
// damage is an error that names the line.
func Read(r io.Reader) (records []fsm.Record, warnings []string, err error) {
	found, err := journalfile.ReadAll(r)
	return found.Records, found.Warnings, err
}

// File is an [fsm.Journal] in a file. While it is open it holds a lock, which dies
// with its process. It is safe for concurrent use. To look at a journal that may have
// a writer, use [Read] or a [Folder].
type File struct {
	path     string
	absolute string // the path stays right if the process changes its folder
	warnings []string
	file     *os.File

	mu   sync.Mutex
	end  journalfile.Cursor
	lost *journalfile.LostError
	// opened holds the records that Open found, until one is appended, so that
	// resuming parses the file once.
	opened []fsm.Record
}

// Create makes a journal that only its owner can read. The file must not exist.
func Create(path string) (*File, error) { return open(path, os.O_CREATE|os.O_EXCL) }

// Open opens a journal to go on with it. The file stays as it is until a record is
// appended, which first removes a torn last line.
func Open(path string) (*File, error) { return open(path, 0) }

func open(path string, flag int) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, absolute: absolute, file: file}
	if err := f.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *File) load() error {
	if err := filelock.Try(f.file); errors.Is(err, filelock.ErrHeld) {
		return ErrLocked
	} else if err != nil {
		return err
	}
	found, err := f.end.Read(f.file, fsm.NewMachine().Apply)
	if err != nil {
		return err
	}
	f.warnings = found.Warnings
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
	if f.opened != nil {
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
	if f.lost != nil {
		return f.lost
	}
	f.opened = nil
	err := f.end.AppendAll(f.file, f.absolute, []fsm.Record{rec}, mustSync(rec))
	if lost, ok := errors.AsType[*journalfile.LostError](err); ok {
		lost.Saved = f.end.Save(f.file, f.absolute)
		f.lost = lost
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
	defer f.mu.Unlock()
	child, err := open(f.end.ChildPath(f.path, step, index), os.O_CREATE)
	if err != nil {
		return nil, err
	}
	return child, nil
}

// Close releases the file and its lock.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
