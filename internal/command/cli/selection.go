package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// selection says what runs count and which of them succeeded, and notes what came of reading them.
type selection struct {
	cmd   *cobra.Command
	input batch.Batch
	good  summary.Label
	// by has the further fields of meta that the command needs, and ownKeys those that it can do without.
	by, ownKeys []string

	runs, faults int
	sources      []string // each path that was named, gave a run or could not be read
	fields       summary.Fields
	anyGood      bool
}

func (s *selection) bindGood(cmd *cobra.Command) {
	s.cmd = cmd
	s.fields = summary.Fields{}
	cmd.Flags().Func("good", "the runs whose meta has this `key=value` succeeded, and those with another value failed", s.good.Set)
}

func (s *selection) bindSelection(cmd *cobra.Command) {
	s.bindGood(cmd)
	cmd.Flags().Func("since", "leave out the runs that ended before this `time`: an age such as 7d or 12h, or a date", func(value string) error {
		s.input.Since = transcript.ParseTime(value)
		if age, err := parseAge(value); err == nil {
			s.input.Since = time.Now().Add(-age)
		}
		if s.input.Since.IsZero() {
			return errors.New("want an age such as 7d or 12h, or a time such as 2026-03-01 or 2026-03-01T09:30:00Z")
		}
		return nil
	})
}

// see notes a run, so that conclude can tell a flag that fits none.
func (s *selection) see(meta map[string]json.RawMessage) {
	s.runs++
	if s.good.Key != "" || len(s.by) > 0 {
		s.fields.Add(meta, append(slices.Clip(s.by), s.good.Key))
		s.anyGood = s.anyGood || s.good.Of(meta) == summary.Good
	}
}

// fault reports input that gave no run.
func (s *selection) fault(problem string) {
	s.faults++
	complain(s.cmd, problem)
}

// conclude is called when all runs have been seen. It fails if there was none.
func (s *selection) conclude() error {
	if s.input.Skipped > 0 && s.input.Files > 0 {
		fmt.Fprintf(s.cmd.ErrOrStderr(), "skipped %s that held no transcript\n", summary.Count(s.input.Skipped, "file"))
	}
	if s.input.Undated > 0 {
		Warn(s.cmd, "--since: the time of %s is unknown, so the file's last change stands for it", summary.Count(s.input.Undated, "run"))
	}
	switch {
	case s.runs > 0:
	case s.faults > 0:
		return &Failure{Code: ExitUsage}
	case !s.input.Since.IsZero():
		return fmt.Errorf("no run was found since %s", s.input.Since.Format(time.RFC3339))
	default:
		return errors.New("no run was found")
	}
	for _, key := range s.by {
		if err := s.fields.Need(key, s.ownKeys...); err != nil {
			return err
		}
	}
	if err := s.fields.Need(s.good.Key); err != nil && s.good.Key != "" {
		return fmt.Errorf("--good: %w", err)
	}
	if !s.anyGood && s.good.Key != "" {
		Warn(s.cmd, "--good: no run has %s=%s; the first has %s", s.good.Key, s.good.Value, text.Brief(summary.Plain(s.fields[s.good.Key]), 60))
	}
	return nil
}

// gather gives work each selected run that args name, many at once, and gives use the
// results in the order of the input. Input that gives no run is reported.
func gather[T any](s *selection, args []string, work func(replay.Run) (T, error), use func(T)) (err error) {
	ctx := s.cmd.Context()
	if slices.Contains(args, "") {
		return errors.New("a path is empty")
	}
	if s.input.Paths, err = locateAll(ctx, args); err != nil {
		return err
	}
	s.input.Stdin = s.cmd.InOrStdin()
	s.sources = slices.Clone(s.input.Paths)
	type worked struct {
		source string
		meta   map[string]json.RawMessage
		result T
	}
	runs := batch.Map(ctx, &s.input, func(run replay.Run) (worked, error) {
		result, err := work(run)
		return worked{run.Source, run.Meta, result}, err
	})
	for run, err := range runs {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if unreadable, ok := errors.AsType[*transcript.Error](err); ok {
			run.source = unreadable.Source
		}
		if run.source != s.sources[len(s.sources)-1] {
			s.sources = append(s.sources, run.source)
		}
		if err != nil {
			s.fault(err.Error())
			continue
		}
		s.see(run.meta)
		use(run.result)
	}
	return s.conclude()
}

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
