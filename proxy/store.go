package proxy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// Store returns the journal with an id, which is empty if it is new. Most ids are
// only looked up, so a store should make nothing before the first record. The proxy
// closes a journal that is an [io.Closer].
//
// An id that starts with "link-" is no run. Its records only point at one.
type Store func(id string) (fsm.Journal, error)

// Folder returns a store that keeps each journal in a file of dir, and makes dir if
// need be. Several proxies can share it. Its records outlive the process, but a power
// cut can take the latest.
func Folder(dir string) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("there is no folder for journals: %w", err)
	}
	return func(id string) (fsm.Journal, error) {
		if filepath.Base(id) != id {
			return nil, fmt.Errorf("%q is no journal's id", id)
		}
		if strings.HasPrefix(id, track.LinkPrefix) {
			return linkFile{path: filepath.Join(dir, journalfile.LinkFolder, id)}, nil
		}
		return &lazyFile{path: journalfile.Path(dir, id)}, nil
	}, nil
}

// childless is a journal without sub-agents. Those of a client are runs of their own.
type childless struct{}

func (childless) Child(context.Context, int, int) (fsm.Journal, error) {
	return nil, errors.ErrUnsupported
}

// lazyFile makes and locks its file only when it is written to.
type lazyFile struct {
	childless
	path string
	file *os.File
	end  journalfile.Cursor
}

func (f *lazyFile) Records(context.Context) ([]fsm.Record, error) {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	records, _, err := journal.Read(file)
	if err != nil {
		err = fmt.Errorf("%s: %w", f.path, err)
	}
	return records, errors.Join(err, file.Close())
}

// Append does not wait for the disk, which would cost more than all else that a
// request does. No call is ever run from this journal, so a power cut repeats none.
func (f *lazyFile) Append(ctx context.Context, rec fsm.Record) error {
	if f.file == nil {
		if err := f.open(ctx, rec.Seq == 1); err != nil {
			return err
		}
	}
	return f.end.Append(f.file, f.path, rec, false)
}

// open waits a little for the lock. A check that is just being started holds every
// lock of this process, and a listing of runs takes each one for a moment.
func (f *lazyFile) open(ctx context.Context, isNew bool) error {
	flag := os.O_RDWR
	if isNew {
		flag |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(f.path, flag, 0o600)
	if err != nil {
		return err
	}
	err = filelock.Wait(ctx, file, time.Second)
	if err == nil {
		_, err = f.end.Read(file, nil)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", f.path, err), file.Close())
	}
	f.file = file
	return nil
}

func (f *lazyFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// linkFile holds only the id that a link points at, so that nothing takes it for a run.
type linkFile struct {
	childless
	path string
}

func (f linkFile) Records(context.Context) ([]fsm.Record, error) {
	id, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(id) == 0 {
		return nil, nil
	}
	return []fsm.Record{{Seq: 1, Event: fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{Parent: string(id)}}}}, err
}

func (f linkFile) Append(_ context.Context, rec fsm.Record) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(f.path, []byte(rec.Config.Parent), 0o600)
}
