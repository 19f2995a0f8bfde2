package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/cli"
)

func (a *app) exportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "export [flags] RUN -o FILE",
		Short: "Copy a run's journal to a file, for replay and view",
		Long: `Copy a run's journal, as far as it has come, from the store to a new file.
Its sub-agents' journals go beside that file, as RUN-STEP.INDEX.jsonl.`,
		Example: `  agentfsm-temporal export 5f1c0e6a9b2d4c78 -o run.jsonl
  agentfsm replay --verify run.jsonl`,
		Args: cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, closeStore, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer closeStore()
			from := s.Journal(args[0])
			records, err := from.Records(cmd.Context())
			if err != nil {
				return err
			}
			if len(records) == 0 {
				return a.withClient(cmd.Context(), slog.DiscardHandler, func() error { return a.notStored(cmd.Context(), args[0]) })
			}
			return cli.WriteJournal(path, args[0], func(to fsm.Journal) error { return copyRun(cmd.Context(), from, records, to) })
		},
	}
	a.bindStore(cmd)
	cmd.Flags().StringVarP(&path, "output", "o", "", "the new `file`")
	_ = cmd.MarkFlagRequired("output") // the flag exists
	return cmd
}

// notStored asks Temporal whether the id or the store is the wrong one.
func (a *app) notStored(ctx context.Context, id string) error {
	_, err := a.client.Temporal.DescribeWorkflow(ctx, id, "")
	if errors.As(err, new(*serviceerror.NotFound)) {
		return fmt.Errorf("there is no run %q", id)
	} else if err != nil {
		return err
	}
	return &cli.Failure{
		Code: cli.ExitUsage, Err: fmt.Errorf("this store has no record of the run %q", id),
		Hint: "give the workers' --store, or wait until one has begun the run",
	}
}

// copyRun adds what to lacks: an earlier export may have left a sub-agent's file.
func copyRun(ctx context.Context, from fsm.Journal, records []fsm.Record, to fsm.Journal) error {
	if err := fsm.NewSession(nil).Load(records); err != nil {
		return err
	}
	have, err := to.Records(ctx)
	if err != nil {
		return err
	}
	if n := len(have); n > len(records) || n > 0 && !have[n-1].Time.Equal(records[n-1].Time) {
		return errors.New("its file exists, and holds something else; export to another folder")
	}
	var subAgents []string
	var reply *fsm.Record
	for i, rec := range records {
		if i >= len(have) {
			if err := to.Append(ctx, rec); err != nil {
				return err
			}
		}
		switch rec.Kind {
		case fsm.EventConfigure:
			subAgents = rec.Config.SubAgents
		case fsm.EventReply:
			reply = &records[i]
		case fsm.EventStart:
			if slices.Contains(subAgents, reply.Reply.Calls[rec.Index-1].Name) {
				if err := copySubAgent(ctx, from, to, rec.Step, rec.Index); err != nil {
					return fmt.Errorf("the sub-agent of call %d.%d: %w", rec.Step, rec.Index, err)
				}
			}
		}
	}
	return nil
}

func copySubAgent(ctx context.Context, from, to fsm.Journal, step, index int) (err error) {
	if from, err = from.Child(ctx, step, index); err != nil {
		return err
	}
	records, err := from.Records(ctx)
	if err != nil || len(records) == 0 {
		return err
	}
	if to, err = to.Child(ctx, step, index); err != nil {
		return err
	}
	if file, ok := to.(io.Closer); ok {
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	return copyRun(ctx, from, records, to)
}
