package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/transcript"
	"github.com/agentfsm/agentfsm/replay"
)

// gathered is what became of the input.
type gathered struct {
	sources  []string // each path that was named, gave a run or could not be read
	problems []string
}

// gatherRuns gives take what work makes of each run under paths, in order. Input
// that gives no run is reported, and fails only if no run is left.
func gatherRuns[T any](cmd *cobra.Command, paths []string, work func(replay.Run) (T, error), take func(T)) (in gathered, err error) {
	type sourced struct {
		source string
		result T
	}
	var failed []string
	for made, err := range batch.Map(cmd.Context(), &batch.Batch{Paths: paths, Stdin: cmd.InOrStdin()}, func(run replay.Run) (sourced, error) {
		result, err := work(run)
		return sourced{run.Source, result}, err
	}) {
		switch {
		case cmd.Context().Err() != nil:
			return in, cmd.Context().Err()
		case err != nil:
			if unreadable, ok := errors.AsType[*transcript.Error](err); ok {
				failed = append(failed, unreadable.Source)
			}
			in.problems = append(in.problems, text.Line(err.Error()))
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), text.Line(err.Error()))
		default:
			in.sources = append(in.sources, made.source)
			take(made.result)
		}
	}
	switch {
	case len(in.sources) > 0:
		in.sources = slices.Concat(slices.Compact(in.sources), failed, paths)
		return in, nil
	case len(in.problems) > 0:
		return in, &Failure{Code: ExitUsage}
	}
	return in, errors.New("the input holds no run")
}
