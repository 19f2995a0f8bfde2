package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/replay"
)

// gathered is what became of the input.
type gathered struct {
	sources  []string // each path that was named or gave a run
	problems []string
}

// gatherRuns gives take what work makes of each run under paths, in order. Input
// that gives no run is reported, and fails only if no run is left.
func gatherRuns[T any](cmd *cobra.Command, paths []string, work func(replay.Run) (T, error), take func(T)) (in gathered, err error) {
	type sourced struct {
		source string
		result T
	}
	for made, err := range batch.Map(cmd.Context(), &batch.Batch{Paths: paths, Stdin: cmd.InOrStdin()}, func(run replay.Run) (sourced, error) {
		result, err := work(run)
		return sourced{run.Source, result}, err
	}) {
		switch {
		case cmd.Context().Err() != nil:
			return in, cmd.Context().Err()
		case err != nil:
			in.problems = append(in.problems, text.Line(err.Error()))
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), text.Line(err.Error()))
		default:
			in.sources = append(in.sources, made.source)
			take(made.result)
		}
	}
	switch {
	case len(in.sources) > 0:
		in.sources = append(slices.Compact(in.sources), paths...)
		return in, nil
	case len(in.problems) > 0:
		return in, &Failure{Code: ExitUsage}
	}
	return in, errors.New("the input holds no run")
}

// writeView writes a diagram or page to path, or to standard output. If some input
// could not be read, it then fails: what was written leaves that out.
func writeView(cmd *cobra.Command, path string, in gathered, write func(io.Writer) error) (err error) {
	if path == "" || path == "-" {
		err = write(cmd.OutOrStdout())
	} else {
		err = writeViewFile(path, in.sources, write)
	}
	if err == nil && len(in.problems) > 0 {
		return &Failure{Code: ExitUsage}
	}
	return err
}

func writeViewFile(path string, inputs []string, write func(io.Writer) error) error {
	if target, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if source, err := os.Stat(input); err == nil && os.SameFile(source, target) {
				return fmt.Errorf("-o: %s is also the input, and is not overwritten", text.Line(path))
			}
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("-o: %w", err)
	}
	return errors.Join(write(file), file.Close())
}
