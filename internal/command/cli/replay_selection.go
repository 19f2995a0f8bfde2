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

// selection is --since and --good, which say what runs count and which of them succeeded.
type selection struct {
	since *batch.Since
	good  summary.Label
	by    []string // the further fields of meta that the command needs

	fields  summary.Fields
	anyGood bool
}

func (s *selection) bindGood(cmd *cobra.Command) {
	s.fields = summary.Fields{}
	cmd.Flags().Func("good", "the runs whose meta has this `key=value` succeeded, and those with another value failed", s.good.Set)
}

func (s *selection) bindSelection(cmd *cobra.Command) {
	s.bindGood(cmd)
	cmd.Flags().Func("since", "leave out the runs that ended before this `time`: an age such as 7d or 12h, or a date", func(value string) error {
		s.since = &batch.Since{Time: transcript.ParseTime(value)}
		if age, err := parseAge(value); err == nil {
			s.since.Time = time.Now().Add(-age)
		}
		if s.since.Time.IsZero() {
			return errors.New("want an age such as 7d or 12h, or a time such as 2026-03-01 or 2026-03-01T09:30:00Z")
		}
		return nil
	})
}

// see notes a run, so that conclude can tell a flag that fits none.
func (s *selection) see(meta map[string]json.RawMessage) {
	if s.good.Key != "" || len(s.by) > 0 {
		s.fields.Add(meta, append(slices.Clip(s.by), s.good.Key))
		s.anyGood = s.anyGood || s.good.Of(meta) == summary.Good
	}
}

// conclude is called when all of so many runs have been seen. The own keys are those
// that --by takes beside the fields of meta.
func (s *selection) conclude(cmd *cobra.Command, runs int, own ...string) error {
	if s.since != nil && s.since.Undated.Load() > 0 {
		Warn(cmd, "--since: the time of %s is unknown, so the file's last change stands for it", summary.Count(int(s.since.Undated.Load()), "run"))
	}
	if runs == 0 {
		return nil
	}
	for _, key := range s.by {
		if err := s.fields.Need(key, own...); err != nil {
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

func (s *selection) noRun() error {
	if s.since != nil {
		return fmt.Errorf("no run was found since %s", s.since.Time.Format(time.RFC3339))
	}
	return errors.New("no run was found")
}

// gather gives work each selected run that args name, many at once, and gives use the
// results in the order of the input. Input that gives no run is reported.
func gather[T any](cmd *cobra.Command, s *selection, args []string, work func(replay.Run) (T, error), use func(T)) (gathered, error) {
	paths, err := locateAll(cmd.Context(), args)
	if err != nil {
		return gathered{}, err
	}
	type worked struct {
		source string
		meta   map[string]json.RawMessage
		result T
	}
	in := gathered{sources: slices.Clone(paths)}
	runs := batch.Map(cmd.Context(), &batch.Batch{Paths: paths, Stdin: cmd.InOrStdin(), Since: s.since}, func(run replay.Run) (worked, error) {
		result, err := work(run)
		return worked{run.Source, run.Meta, result}, err
	})
	for run, err := range runs {
		if err == nil {
			in.runs++
			in.sources = append(in.sources, run.source)
			s.see(run.meta)
			use(run.result)
			continue
		}
		if unreadable, ok := errors.AsType[*transcript.Error](err); ok {
			in.sources = append(in.sources, unreadable.Source)
		}
		in.problems = append(in.problems, err.Error())
	}
	in.sources = slices.Compact(in.sources)
	if err := cmd.Context().Err(); err != nil {
		return in, err
	}
	if err := in.report(cmd, s.noRun()); err != nil {
		return in, err
	}
	return in, s.conclude(cmd, in.runs)
}
