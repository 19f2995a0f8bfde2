package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

const (
	journalsUsage  = "where journals are: a `folder` or a postgres:// URL (default: your state folder)"
	connectTimeout = 10 * time.Second
)

// OpenStore opens a store that is there. A mistyped folder would otherwise look like one
// that has no runs, or none to delete.
func OpenStore(ctx context.Context, where string) (store journal.Store, closeStore func(), err error) {
	store, closeStore, err = openAnyStore(ctx, where)
	if folder, ok := store.(journal.Folder); ok && err == nil {
		if info, err := os.Stat(string(folder)); err != nil || !info.IsDir() {
			return nil, nil, fmt.Errorf("%s: want a postgres:// URL, or a folder that exists", where)
		}
	}
	return store, closeStore, err
}

// openAnyStore opens a folder or a PostgreSQL URL, or for "" the state folder. No error
// quotes what may hold a password.
func openAnyStore(ctx context.Context, where string) (store journal.Store, closeStore func(), err error) {
	switch {
	case strings.HasPrefix(where, "postgres://") || strings.HasPrefix(where, "postgresql://"):
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		db, err := postgres.Open(ctx, where)
		if err != nil {
			return nil, nil, err
		}
		return db, db.Close, nil
	case isURL(where):
		return nil, nil, errors.New("journals are kept in a folder, or at a URL that starts with postgres://")
	case where == "":
		where, err = journalfile.StateFolder()
	}
	return journal.Folder(where), func() {}, err
}

// isURL reports whether a value names a server, and so may hold a password.
func isURL(where string) bool {
	return strings.Contains(where, "://") || strings.Contains(where, "password=")
}

var errHookStore = errors.New("--journals: hooks keep their journals in a folder, and not at a URL")

// storeName is safe to print.
func storeName(store journal.Store) string {
	if folder, ok := store.(journal.Folder); ok {
		return text.Line(string(folder))
	}
	return "the database"
}

// findRun returns the run among all that name stands for: an id, its start, or "last".
func findRun(store journal.Store, all []*journal.Run, name string) (*journal.Run, error) {
	run, err := runs.Find(all, name)
	switch {
	case err == nil:
		return run, nil
	case errors.Is(err, runs.ErrNoRun) && name == runs.Last:
		err = fmt.Errorf("there is no run in %s", storeName(store))
	case errors.Is(err, runs.ErrNoRun):
		err = fmt.Errorf("%w in %s", err, storeName(store))
	}
	return nil, withHint(fmt.Errorf("%s: %w", name, err), "agentfsm runs lists the ids")
}

// lookUp is [findRun] among all of a store's runs.
func lookUp(ctx context.Context, store journal.Store, name string) (*journal.Run, error) {
	all, err := store.List(ctx, journal.Query{})
	if err != nil {
		return nil, err
	}
	return findRun(store, all, name)
}

// expired returns those of the old runs that pruning takes.
func expired(old []*journal.Run) []*journal.Run {
	return slices.DeleteFunc(old, func(run *journal.Run) bool {
		inUse := func(member *journal.Run) bool { return member.Owned || member.Status == runs.Paused }
		return run.Status == runs.Unreadable || slices.ContainsFunc(runs.Family(run), inUse)
	})
}

// deleteRuns goes by journals, so that an old copy of one does not take a newer with it.
func deleteRuns(ctx context.Context, store journal.Store, chosen []*journal.Run) (ids []string, err error) {
	var journals []string
	for _, run := range chosen {
		journals = append(journals, run.Journal)
	}
	return store.Delete(ctx, journals...)
}

// locate returns the path that an argument stands for. A file or folder of that
// name comes first, and then a run in the state folder: by its id, by the start
// of it, or as "last". Anything else is returned as it is, for its reader to
// report as missing.
func locate(ctx context.Context, arg string) (string, error) {
	if _, err := os.Lstat(arg); arg == "" || arg == "-" || strings.ContainsAny(arg, `/\`) || !errors.Is(err, fs.ErrNotExist) {
		return arg, nil
	}
	folder, err := journalfile.StateFolder()
	if err != nil {
		return arg, nil //nolint:nilerr // without that folder, only a file can be meant
	}
	run, err := lookUp(ctx, journal.Folder(folder), arg)
	switch {
	case errors.Is(err, runs.ErrNoRun):
		return arg, nil
	case err != nil:
		return "", err
	}
	return run.Journal, nil
}

// locateAll is [locate] for each argument. Without any, it returns the state folder.
func locateAll(ctx context.Context, args []string) (paths []string, err error) {
	if len(args) == 0 {
		folder, err := journalfile.StateFolder()
		return []string{folder}, err
	}
	for _, arg := range args {
		path, err := locate(ctx, arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func createJournal(path string) (*journal.File, error) {
	j, err := journal.Create(path)
	if errors.Is(err, fs.ErrExist) {
		return nil, errExists(path, "resume")
	}
	return j, err
}

// errExists takes the command that would go on with the run at path.
func errExists(path, command string) error {
	return withHint(fmt.Errorf("%s already exists", path), "name a new file, or go on with that run: agentfsm "+command+" "+ShellQuote(path))
}

// openJournal prints the journal's warnings.
func openJournal(cmd *cobra.Command, path string) (*journal.File, error) {
	j, err := journal.Open(path)
	if errors.Is(err, journal.ErrLocked) {
		return nil, withHint(err, "wait for it to end, or work on a copy made by agentfsm fork")
	} else if err != nil {
		return nil, err
	}
	for _, w := range j.Warnings() {
		Warn(cmd, "%s: %s", path, w)
	}
	return j, nil
}

// WriteJournal has fill copy the run called source to a new file, and leaves none if that fails.
func WriteJournal(path, source string, fill func(fsm.Journal) error) error {
	to, err := createJournal(path)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(to), to.Close()); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", source, err), os.Remove(path))
	}
	return nil
}
