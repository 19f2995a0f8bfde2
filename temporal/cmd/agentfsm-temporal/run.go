package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/temporal"
)

func (a *app) bindRequest(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.id, "id", "", "an `id` of your own (default: a random one)")
	cmd.Flags().StringArrayVar(&a.sets, "set", nil, "lay a `key=value` over the worker's policy, such as budget.steps=50; repeatable")
}

func (a *app) request(cmd *cobra.Command, arg string) (temporal.Request, error) {
	var c config.Config
	if err := cli.LoadConfig(cmd, &c, "", a.sets); err != nil {
		return temporal.Request{}, err
	}
	if !reflect.DeepEqual(c, config.Config{Policy: c.Policy}) {
		return temporal.Request{}, errors.New("--set: only the policy can be set here; models, tools and sub-agents are the worker's")
	}
	prompt, err := cli.ReadPrompt(cmd, arg)
	return temporal.Request{ID: a.id, Prompt: prompt, Policy: c.Policy}, err
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Start a run, and wait until it ends or needs approval",
		Long: `Start a run on a prompt, or on standard input if PROMPT is "-", and wait until it
ends or needs approval. Ctrl-C or SIGTERM cancels the run; any other end of this
command leaves it running.`,
		Example: `  agentfsm-temporal run "Write hello.txt with a greeting"
  agentfsm-temporal run --json --set budget.steps=20 "List the files"`,
		Args: cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := a.request(cmd, args[0])
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), slog.DiscardHandler, func() error {
				id, err := a.client.Start(cmd.Context(), req)
				if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
					return &cli.Failure{Code: cli.ExitUsage, Err: fmt.Errorf("there is a run %s already", req.ID), Hint: "go on with it: " + a.command("resume", req.ID)}
				} else if err != nil {
					return err
				}
				fmt.Fprintln(cmd.ErrOrStderr(), "run:", id)
				a.warnOfNoWorker(cmd)
				return a.watch(cmd, id)
			})
		},
	}
	a.bindRequest(cmd)
	a.bindReport(cmd)
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [flags] RUN [PROMPT]",
		Short: "Send a follow-up prompt, or go on with a run that has stopped",
		Long: `Send a run a follow-up prompt, or without one let a stopped run go on, and wait as
run does. A run that is at work takes the prompt once its open calls have results.`,
		Example: `  agentfsm-temporal resume 5f1c0e6a9b2d4c78 "Now add a test"`,
		Args:    cli.Args(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var prompt string
			if len(args) > 1 {
				if prompt, err = cli.ReadPrompt(cmd, args[1]); err != nil {
					return err
				}
			}
			return a.withClient(cmd.Context(), slog.DiscardHandler, func() error {
				if err := a.client.Prompt(cmd.Context(), args[0], prompt); err != nil {
					return err
				}
				a.warnOfNoWorker(cmd)
				return a.watch(cmd, args[0])
			})
		},
	}
	a.bindReport(cmd)
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	var flags cli.DecisionFlags
	cmd := &cobra.Command{
		Use:   "approve [flags] RUN",
		Short: "Approve or deny a run's waiting calls, and wait as run does",
		Example: `  agentfsm-temporal approve 5f1c0e6a9b2d4c78
  agentfsm-temporal approve 5f1c0e6a9b2d4c78 --deny --call 3.1 --reason "use the staging server"`,
		Args: cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd.Context(), slog.DiscardHandler, func() error {
				a.warnOfNoWorker(cmd)
				if err := a.decide(cmd, args[0], flags); err != nil {
					return err
				}
				return a.watch(cmd, args[0])
			})
		},
	}
	flags.Bind(cmd)
	a.bindReport(cmd)
	return cmd
}

func (a *app) decide(cmd *cobra.Command, id string, flags cli.DecisionFlags) error {
	status, err := a.client.Status(cmd.Context(), id)
	if errors.As(err, new(*serviceerror.NotFound)) {
		return fmt.Errorf("there is no run %q", id)
	} else if errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(*serviceerror.DeadlineExceeded)) {
		return &cli.Failure{Code: cli.ExitUsage, Err: fmt.Errorf("no worker answers for the run %q, so nothing was decided", id), Hint: "start one, and try again"}
	} else if err != nil {
		return err
	}
	flags.Approve = !flags.Deny
	calls, err := flags.Select(status.Waiting)
	if err != nil {
		return err
	}
	if flags.Deny {
		return a.client.Deny(cmd.Context(), id, flags.Reason, calls...)
	}
	return a.client.Approve(cmd.Context(), id, calls...)
}

func (a *app) scheduleCommand() *cobra.Command {
	var cron string
	cmd := &cobra.Command{
		Use:   "schedule --cron SPEC [flags] PROMPT",
		Short: "Start a run at each tick of a cron expression",
		Long: `Make a Temporal schedule that starts a run at each tick, and print its id. Each run
gets its policy from the worker's config as it is then. A tick is skipped while
the run before it is at work or waits for approval. "temporal schedule" lists,
pauses and deletes schedules.`,
		Example: `  agentfsm-temporal schedule --id nightly --cron "0 3 * * *" "Summarise yesterday's logs"`,
		Args:    cli.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := a.request(cmd, args[0])
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), slog.DiscardHandler, func() error {
				id, err := a.client.Schedule(cmd.Context(), cron, req)
				if errors.Is(err, sdk.ErrScheduleAlreadyRunning) {
					return &cli.Failure{Code: cli.ExitUsage, Err: fmt.Errorf("there is a schedule %s already", req.ID), Hint: "to replace it, first: temporal schedule delete --schedule-id " + req.ID}
				} else if err != nil {
					return err
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), id)
				return err
			})
		},
	}
	a.bindRequest(cmd)
	cmd.Flags().StringVar(&cron, "cron", "", "when to run, in UTC: a `spec` such as \"0 3 * * *\", \"@every 1h\" or \"CRON_TZ=Europe/Oslo 0 3 * * *\"")
	_ = cmd.MarkFlagRequired("cron") // the flag exists
	return cmd
}
