package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/parting"
	"github.com/agentfsm/agentfsm/replay"
)

type diffFlags struct {
	json  bool
	masks []string
}

func diffCommand() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show where two runs part",
		Long: `Show the first step in which two runs differ, with both values, and how each ended.
A run is a journal, a transcript, a run's id, "last", or - for standard input; FILE#N
is the run of that index in a file of several. The exit code is 1 if they differ.`,
		Example: `  agentfsm diff before.jsonl after.jsonl
  agentfsm diff trials.jsonl#0 trials.jsonl#1 --mask '\d+ ms'`,
		Args: Args(2, 2),
		RunE: f.run,
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON, with the values in full")
	cmd.Flags().StringArrayVar(&f.masks, "mask", nil, "let text that matches this `regexp` differ; repeatable")
	return cmd
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) error {
	if args[0] == "-" && args[1] == "-" {
		return errors.New("standard input (-) can be read only once")
	}
	masks, err := contrast.Compile(f.masks)
	if err != nil {
		return err
	}
	paths, err := locateAll(cmd.Context(), args)
	if err != nil {
		return err
	}
	var runs [2]replay.Run
	for i, path := range paths {
		runs[i], err = batch.One(path, cmd.InOrStdin())
		if err != nil {
			return err
		}
		for _, w := range runs[i].Warnings {
			Warn(cmd, "%s: %s", path, w)
		}
	}
	found, err := parting.Find(runs[0], runs[1], masks)
	if err != nil {
		return err
	}
	if f.json {
		err = WriteJSON(cmd.OutOrStdout(), found)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), found)
	}
	if err == nil && !found.Same {
		return &Failure{Code: ExitFailed}
	}
	return err
}
