package journal

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/filelock"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// Folder is a [Store] for the processes of one machine: a folder with a file
// RUN.jsonl for each run. It is made when it is first written to.
type Folder string

// Journal implements [Store].
func (f Folder) Journal(id string) fsm.Journal {
	return &stored{Shared: journalfile.Shared{Path: journalfile.Path(string(f), url.QueryEscape(id))}, id: id}
}

// stored is a journal in a [Folder]. While it is leased, it is written as a [File].
type stored struct {
	journalfile.Shared
	id     string
	leased atomic.Pointer[File]
}

func (j *stored) RunID() string { return j.id }

func (j *stored) Lease(context.Context) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(j.Path), 0o700); err != nil {
		return nil, err
	}
	file, err := open(j.Path, os.O_CREATE)
	if err != nil {
		return nil, err
	}
	j.leased.Store(file)
	return func() {
		j.leased.Store(nil)
		j.RemoveIfEmpty()
		_ = file.Close() // Each append has reported its own failure.
	}, nil
}

func (j *stored) current() fsm.Journal {
	if file := j.leased.Load(); file != nil {
		return file
	}
	return &j.Shared
}

func (j *stored) Records(ctx context.Context) ([]fsm.Record, error) { return j.current().Records(ctx) }

func (j *stored) Append(ctx context.Context, rec fsm.Record) error {
	return j.current().Append(ctx, rec)
}

// List implements [Store]. It reads every journal, in subfolders too.
func (f Folder) List(ctx context.Context, q Query) ([]*Run, error) {
	all, err := runs.InFolder(ctx, string(f))
	return q.Filter(all), err
}

// Delete implements [Store]. It also removes what the hooks keep for the runs. An id
// stands for every copy of a run's journal, and a [Run]'s Journal for that file alone.
func (f Folder) Delete(ctx context.Context, ids ...string) ([]string, error) {
	all, err := runs.InFolder(ctx, string(f))
	if err != nil {
		return nil, err
	}
	gone := map[string]bool{}
	deleted, err := runs.Delete(ctx, all, ids, func(family []*Run) error {
		if slices.ContainsFunc(family, func(member *Run) bool { return inUse(member.Journal, family[0]) }) {
			return ErrLocked
		}
		// The run's own journal goes last, so that a failure leaves no sub-agent without it.
		for _, member := range slices.Backward(family) {
			if err := os.Remove(member.Journal); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			gone[member.ID] = true
		}
		return nil
	})
	return deleted, errors.Join(err, journalfile.RemoveSides(string(f), gone))
}

// inUse reports whether a file of a run is locked, or was written after the run was listed.
func inUse(path string, listed *Run) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(listed.Updated) || filelock.Held(path)
}

// Link implements [Store].
func (f Folder) Link(_ context.Context, key, id string) error {
	path := f.linkPath(key)
	// A run can have a link for each step. They share one file, which saves time and blocks.
	shared := filepath.Join(filepath.Dir(path), "="+url.QueryEscape(id))
	if os.Link(shared, path) == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A reader sees the old id or the new one, and never a part.
	draft := path + "." + runid.New()
	err := os.WriteFile(draft, []byte(id), 0o600)
	if err == nil {
		_ = os.Link(draft, shared) // It may be there, or the file system may have no hard links.
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // It may not have been made.
	}
	return err
}

// Linked implements [Store].
func (f Folder) Linked(_ context.Context, key string) (string, error) {
	id, err := os.ReadFile(f.linkPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(id), err
}

func (f Folder) linkPath(key string) string {
	return filepath.Join(string(f), journalfile.LinkFolder, url.QueryEscape(key))
}
