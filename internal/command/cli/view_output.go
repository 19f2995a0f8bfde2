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
		err = in.writeFile(cmd, path, write, settings)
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

// writeFile overwrites no input. If a recording is not for everyone to read, the file is
// made its owner's alone before it is written to.
func (in gathered) writeFile(cmd *cobra.Command, path string, write func(io.Writer) error, settings []string) error {
	recordings := statAll(cmd, in.sources)
	mode := fs.FileMode(0o666)
	if slices.ContainsFunc(recordings, func(info fs.FileInfo) bool { return info.Mode()&0o004 == 0 }) {
		mode = 0o600
	}
	switch old, err := os.Stat(path); {
	case err != nil || !old.Mode().IsRegular(): // A pipe or a device holds nothing to lose.
	case slices.ContainsFunc(append(recordings, statAll(cmd, settings)...), func(input fs.FileInfo) bool { return os.SameFile(input, old) }):
		return fmt.Errorf("-o: %s is also the input, and is not overwritten", text.Line(path))
	case !in.replaces && slices.Contains(dataExtensions, strings.ToLower(filepath.Ext(path))):
		return fmt.Errorf("-o: %s has the name of a config or a recording, and is not overwritten", text.Line(path))
	case mode == 0o600:
		if err := os.Chmod(path, old.Mode()&0o700); err != nil {
			return fmt.Errorf("-o: %w", err)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	return errors.Join(write(file), file.Close())
}
