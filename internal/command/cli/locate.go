package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// locate returns the path that an argument stands for. A file or folder of that
// name comes first, and then a run in the state folder: by its id, by the start
// of it, or as "last". Anything else is returned as it is, for its reader to
// report as missing.
func locate(ctx context.Context, arg string) (string, error) {
	if arg == "" || arg == "-" || strings.ContainsAny(arg, `/\`) {
		return arg, nil
	}
	if _, err := os.Lstat(arg); !errors.Is(err, fs.ErrNotExist) {
		return arg, nil
	}
	folder, err := journalfile.StateFolder()
	if err != nil {
		return arg, nil //nolint:nilerr // without that folder, only a file can be meant
	}
	all, err := runs.InFolder(ctx, folder)
	if err != nil {
		return "", err
	}
	run, err := runs.Find(all, arg)
	switch {
	case err == nil:
		return run.Journal, nil
	case !errors.Is(err, runs.ErrNoRun):
		err = fmt.Errorf("%s: %w", arg, err)
	case arg == runs.Last:
		err = fmt.Errorf("%s: there is no run in %s", arg, folder)
	default:
		return arg, nil
	}
	return "", &Failure{Code: ExitUsage, Err: err, Hint: "agentfsm runs lists the ids"}
}

// locateAll is [locate] for each argument. Without any, it returns the state folder.
func locateAll(ctx context.Context, args []string) ([]string, error) {
	if len(args) == 0 {
		folder, err := journalfile.StateFolder()
		return []string{folder}, err
	}
	paths := make([]string, len(args))
	for i, arg := range args {
		path, err := locate(ctx, arg)
		if err != nil {
			return nil, err
		}
		paths[i] = path
	}
	return paths, nil
}
