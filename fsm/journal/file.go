package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/journalfile"
	"github.com/agentfsm/agentfsm/states"
)

// ErrLocked is wrapped by the error for a journal that has a writer.
var ErrLocked = errors.New("another process is writing this journal")

// File is an [fsm.Journal] in a file. While it is open for writing it holds a
// lock, which dies with its process. It is safe for concurrent use.
type File struct {
	path     string
	readOnly bool
	warnings []string

	mu     sync.Mutex
	file   *os.File // nil for a sub-agent's journal that is only read and does not exist
	runID  string
	count  int   // of records
	size   int64 // of the part of the file that is whole
	mended bool  // the file ends with a line break at size
	line   bytes.Buffer
}

// Create makes a journal that only its owner can read. The file must not exist.
func Create(path string) (*File, error) { return open(path, os.O_RDWR|os.O_CREATE|os.O_EXCL) }

// Open opens a journal to go on with it. The file stays as it is until a record is
// appended, which first removes a torn last line.
func Open(path string) (*File, error) { return open(path, os.O_RDWR) }

// OpenReadOnly opens a journal that may have a writer, to inspect, fork or verify it.
func OpenReadOnly(path string) (*File, error) { return open(path, os.O_RDONLY) }

func open(path string, flag int) (*File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, file: file, readOnly: flag == os.O_RDONLY}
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
	c, err := f.read()
	if err != nil {
		return err
	}
	f.count, f.size, f.warnings = len(c.records), int64(c.size), c.warnings
	if f.count > 0 {
		f.runID = c.records[0].Config.RunID
	}
	return nil
}

func (f *File) read() (contents, error) {
	if f.file == nil {
		return contents{}, nil
	}
	info, err := f.file.Stat()
	if err != nil {
		return contents{}, err
	}
	if !info.Mode().IsRegular() {
		return contents{}, errors.New("a journal must be a regular file")
	}
	raw, err := io.ReadAll(io.NewSectionReader(f.file, 0, info.Size()))
	if err != nil {
		return contents{}, err
	}
	data := text.Decode(raw)
	c, err := parse(data)
	if err == nil && !f.readOnly && !bytes.HasSuffix(raw, data) {
		err = errors.New("line 1: the journal was saved as UTF-16; save it as UTF-8 to go on with it")
	}
	if c.size > 0 {
		c.size += len(raw) - len(data) // a byte order mark
	}
	return c, err
}

// Path returns the file's name, as it was given.
func (f *File) Path() string { return f.path }

// Warnings returns what was amiss, and not fatal, when the file was opened.
func (f *File) Warnings() []string { return f.warnings }

// Records implements [fsm.Journal].
func (f *File) Records(context.Context) ([]fsm.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c, err := f.read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return c.records, nil
}

// Append implements [fsm.Journal]. Every record reaches the operating system at
// once. The disk itself is waited for before a side effect, and when the run comes
// to rest, so a power cut can cost a request but never repeats a side effect.
func (f *File) Append(_ context.Context, rec fsm.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readOnly {
		return fmt.Errorf("%s is open for reading only", f.path)
	}
	if rec.Seq != f.count+1 {
		return fmt.Errorf("%s: record %d is due, not %d", f.path, f.count+1, rec.Seq)
	}
	if err := f.encode(rec); err != nil {
		return err
	}
	if err := f.write(mustSync(rec)); err != nil {
		// If this fails too, the next reader drops the torn line.
		_ = f.file.Truncate(f.size)
		f.mended = false
		return err
	}
	if f.count++; f.count == 1 && rec.Config != nil {
		f.runID = rec.Config.RunID
	}
	return nil
}

func (f *File) encode(rec fsm.Record) error {
	f.line.Reset()
	if f.size == 0 {
		f.line.WriteString(journalfile.Header)
	} else if !f.mended && !f.endsLine() {
		f.line.WriteByte('\n')
	}
	return journalfile.Encode(&f.line, rec)
}

func (f *File) endsLine() bool {
	var last [1]byte
	_, err := f.file.ReadAt(last[:], f.size-1)
	return err == nil && last[0] == '\n'
}

func (f *File) write(sync bool) error {
	if !f.mended {
		if err := f.file.Truncate(f.size); err != nil {
			return err
		}
	}
	if _, err := f.file.WriteAt(f.line.Bytes(), f.size); err != nil {
		return err
	}
	if f.size == 0 {
		journalfile.SyncFolder(filepath.Dir(f.path))
	}
	if sync {
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	f.size, f.mended = f.size+int64(f.line.Len()), true
	return nil
}

func mustSync(rec fsm.Record) bool {
	if n := len(rec.Edges); n > 0 && (rec.Edges[n-1].To == states.TPre || rec.Edges[n-1].To.Ended()) {
		return true
	}
	return rec.Kind == fsm.EventStart || rec.Kind == fsm.EventNote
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
