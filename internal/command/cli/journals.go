package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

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
