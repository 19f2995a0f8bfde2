package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/enums/v1"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/temporal"
)

// cancelTimeout is how long Ctrl-C waits for a worker to record the cancellation.
const cancelTimeout = 15 * time.Second

func (a *app) bindReport(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print the result as one JSON object")
	a.bindStore(cmd)
}

func (a *app) warnOfNoWorker(cmd *cobra.Command) {
	queue, err := a.client.Temporal.DescribeTaskQueue(cmd.Context(), a.client.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && len(queue.GetPollers()) == 0 {
		cli.Warn(cmd, "no worker serves the task queue %s yet; start one: %s", a.client.TaskQueue, a.command("worker", "--model", "MODEL"))
	}
}

// watch waits for a run to come to rest, and reports as agentfsm run does.
func (a *app) watch(cmd *cobra.Command, id string) error {
	status, err := a.client.Wait(cmd.Context(), id)
	if errors.Is(context.Cause(cmd.Context()), cli.ErrHangup) {
		// A run on Temporal is there to outlive the terminal that started it.
		return &cli.Failure{Code: cli.ExitInterrupted, Hint: "the run goes on; to wait for it: " + a.command("resume", id)}
	}
	if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
		if status, err = a.cancelRun(cmd.Context(), id); status.State == "" {
			return &cli.Failure{Code: cli.ExitInterrupted, Err: err}
		}
	}
	ended, isEnd := errors.AsType[*fsm.Error](err)
	if err != nil && !isEnd {
		return err
	}
	for _, warning := range status.Warnings {
		cli.Warn(cmd, "%s", warning)
	}
	if status.Clipped && !a.restore(cmd.Context(), &status.Result) {
		cli.Warn(cmd, "text that was too long for Temporal has lost its middle; to see it whole, give the workers' --store")
	}
	// A journal is named by its run's id, in any store.
	if err := cli.Report(cmd, status.Result, id, a.json, false); err != nil {
		return err
	}
	if isEnd {
		return cli.Ended(ended, a.command("resume", id))
	}
	if len(status.Waiting) > 0 {
		approve := a.command("approve", id)
		return cli.Paused(cmd, status.Waiting, approve, approve+" --deny")
	}
	return nil
}

// restore takes the result from the journal, if that is at hand and has not moved on.
func (a *app) restore(ctx context.Context, result *fsm.Result) bool {
	store, closeStore, err := a.openStore(ctx)
	if err != nil {
		return false
	}
	defer closeStore()
	whole, err := fsm.Inspect(ctx, store.Journal(result.RunID))
	if err != nil || whole.State != result.State || whole.Steps != result.Steps {
		return false
	}
	*result = whole
	return true
}

func (a *app) cancelRun(ctx context.Context, id string) (temporal.Status, error) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	if err := a.client.Temporal.CancelWorkflow(ctx, id, ""); err != nil {
		return temporal.Status{}, fmt.Errorf("the run may still be going on: %w", err)
	}
	status, err := a.client.Wait(ctx, id)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the run is cancelled, and ends once a worker has seen that")
	}
	return status, err
}
