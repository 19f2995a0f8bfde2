package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// selection says what runs count and which of them succeeded, and notes what came of reading them.
type selection struct {
	input batch.Batch
	good  summary.Label
	// by has the further fields of meta that the command needs, and ownKeys those that it can do without.
	by, ownKeys []string

	gathered
	fields  summary.Fields
	anyGood bool
}

// gathered is what became of the input.
type gathered struct {
	runs, faults int
	sources      []string // each path that was named, gave a run or could not be read
	// replaces says that the output may take the place of a file with the name of a config.
	replaces bool
}

func (s *selection) bindGood(cmd *cobra.Command) {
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
func (s *selection) fault(cmd *cobra.Command, problem string) {
	s.faults++
	complain(cmd, problem)
}

// conclude is called when all runs have been seen. It fails if there was none.
func (s *selection) conclude(cmd *cobra.Command) error {
	if s.input.Skipped > 0 && s.input.Files > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "skipped %s that held no transcript\n", summary.Count(s.input.Skipped, "file"))
	}
	if s.input.Undated > 0 {
		Warn(cmd, "--since: the time of %s is unknown, so the file's last change stands for it", summary.Count(s.input.Undated, "run"))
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
		Warn(cmd, "--good: no run has %s=%s; the first has %s", s.good.Key, s.good.Value, text.Brief(summary.Plain(s.fields[s.good.Key]), 60))
	}
	return nil
}

// gather gives work each selected run that args name, many at once, and gives use the
// results in the order of the input. Input that gives no run is reported.
func gather[T any](cmd *cobra.Command, s *selection, args []string, work func(replay.Run) (T, error), use func(T)) (gathered, error) {
	if slices.Contains(args, "") {
		return gathered{}, errors.New("a path is empty")
	}
	paths, err := locateAll(cmd.Context(), args)
	if err != nil {
		return gathered{}, err
	}
	type worked struct {
		source string
		meta   map[string]json.RawMessage
		result T
	}
	s.input.Paths = paths
	s.input.Stdin = cmd.InOrStdin()
	s.sources = slices.Clone(paths)
	runs := batch.Map(cmd.Context(), &s.input, func(run replay.Run) (worked, error) {
		result, err := work(run)
		return worked{run.Source, run.Meta, result}, err
	})
	for run, err := range runs {
		if interrupted := cmd.Context().Err(); interrupted != nil {
			return gathered{}, interrupted
		}
		if unreadable, ok := errors.AsType[*transcript.Error](err); ok {
			run.source = unreadable.Source
		}
		if run.source != s.sources[len(s.sources)-1] {
			s.sources = append(s.sources, run.source)
		}
		if err != nil {
			s.fault(cmd, err.Error())
			continue
		}
		s.see(run.meta)
		use(run.result)
	}
	return s.gathered, s.conclude(cmd)
}
