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

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// dataExtensions are those of configs and recordings, which no page or diagram has.
var dataExtensions = []string{".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".traj", ".gz", ".zst"}

// export is a selection of runs of which a diagram, a page or a config is written.
type export struct {
	selection
	output string // a file, or else standard output
	// settings are the other files that the command has read.
	settings []string
	// replaces says that the output may take the place of a file with the name of a config.
	replaces bool
}

func (e *export) toFile() bool { return e.output != "" && e.output != "-" }

// loadPolicy reads the config, whose files the output then spares.
func (e *export) loadPolicy(flags *ConfigFlags) (guards.Policy, error) {
	c, err := flags.Load(e.cmd)
	e.settings = []string{flags.Path(), c.Policy.Nudge.RulesFile}
	return c.Policy, err
}

// write has fill write the output. If some input could not be read, it then fails: what
// was written leaves that out.
func (e *export) write(fill func(io.Writer) error) (err error) {
	if !e.toFile() {
		err = fill(e.cmd.OutOrStdout())
	} else if file, refusal := e.create(); refusal != nil {
		err = fmt.Errorf("-o: %w", refusal)
	} else {
		err = errors.Join(fill(file), file.Close())
	}
	if err == nil && e.faults > 0 {
		return &Failure{Code: ExitUsage}
	}
	return err
}

// create overwrites no input. If a recording is not for everyone to read, the file is
// made its owner's alone before it is written to.
func (e *export) create() (*os.File, error) {
	mode := fs.FileMode(0o666)
	if e.anyOf(e.sources, func(info fs.FileInfo) bool { return info.Mode()&0o004 == 0 }) {
		mode = 0o600
	}
	switch old, err := os.Stat(e.output); {
	case err != nil || !old.Mode().IsRegular(): // A pipe or a device holds nothing to lose.
	case e.anyOf(slices.Concat(e.sources, e.settings), func(input fs.FileInfo) bool { return os.SameFile(input, old) }):
		return nil, fmt.Errorf("%s is also the input, and is not overwritten", text.Line(e.output))
	case !e.replaces && slices.Contains(dataExtensions, strings.ToLower(filepath.Ext(e.output))):
		return nil, fmt.Errorf("%s has the name of a config or a recording, and is not overwritten", text.Line(e.output))
	case mode == 0o600:
		if err := os.Chmod(e.output, old.Mode()&0o700); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(e.output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
}

// anyOf reports whether one of the paths exists and passes a test. "-" is standard input.
func (e *export) anyOf(paths []string, test func(fs.FileInfo) bool) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		if path == "-" {
			info, err = os.Stdin.Stat()
		}
		return err == nil && test(info)
	})
}
