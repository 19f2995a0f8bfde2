package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// dataExtensions are those of configs and recordings, which no page or diagram has.
var dataExtensions = []string{".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".traj", ".gz", ".zst"}

// writeView writes a diagram or page to path, or to standard output. If some input
// could not be read, it then fails: what was written leaves that out. The settings
// are the other files that the command has read.
func writeView(cmd *cobra.Command, path string, in gathered, write func(io.Writer) error, settings ...string) (err error) {
	if path == "" || path == "-" {
		err = write(cmd.OutOrStdout())
	} else {
		recordings := statAll(cmd, in.sources)
		err = in.writeFile(path, slices.Concat(recordings, statAll(cmd, settings)), anyPrivate(recordings), write)
	}
	if err == nil && in.faults > 0 {
		return &Failure{Code: ExitUsage}
	}
	return err
}

// statAll describes those of the paths that exist. "-" is standard input.
func statAll(cmd *cobra.Command, paths []string) []fs.FileInfo {
	var found []fs.FileInfo
	for _, path := range paths {
		info, err := os.Stat(path)
		if stdin, ok := cmd.InOrStdin().(*os.File); ok && path == "-" {
			info, err = stdin.Stat()
		}
		if err == nil {
			found = append(found, info)
		}
	}
	return found
}

// anyPrivate reports whether one of the files is not for everyone to read.
func anyPrivate(files []fs.FileInfo) bool {
	return slices.ContainsFunc(files, func(info fs.FileInfo) bool { return info.Mode()&0o004 == 0 })
}

// writeFile makes a private file readable by its owner alone, before it
// writes to it.
func (in gathered) writeFile(path string, inputs []fs.FileInfo, private bool, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if private {
		mode = 0o600
	}
	// A pipe or a device, such as /dev/stdout, holds nothing to lose.
	if old, err := os.Stat(path); err == nil && old.Mode().IsRegular() {
		if err := in.prepareOverwrite(path, old, inputs, private); err != nil {
			return fmt.Errorf("-o: %w", err)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	return errors.Join(write(file), file.Close())
}

func (in gathered) prepareOverwrite(path string, old fs.FileInfo, inputs []fs.FileInfo, private bool) error {
	switch {
	case slices.ContainsFunc(inputs, func(input fs.FileInfo) bool { return os.SameFile(input, old) }):
		return fmt.Errorf("%s is also the input, and is not overwritten", text.Line(path))
	case !in.replaces && slices.Contains(dataExtensions, strings.ToLower(filepath.Ext(path))):
		return fmt.Errorf("%s has the name of a config or a recording, and is not overwritten", text.Line(path))
	case private:
		return os.Chmod(path, old.Mode()&0o700)
	}
	return nil
}
