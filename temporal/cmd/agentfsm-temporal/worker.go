package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/temporal"
)

func (a *app) workerCommand() *cobra.Command {
	var flags cli.SetupFlags
	var verbose bool
	cmd := &cobra.Command{
		Use:   "worker [flags]",
		Short: "Drive runs with a model and the file, web, shell and MCP tools",
		Long: `Drive the runs of a task queue. All of its workers need the same flags, the same
store and the same files in --dir. The config's policy is read again for each run.

The first Ctrl-C lets calls with side effects finish; a second ends the worker.`,
		Example: `  agentfsm-temporal worker --model responses:NAME --dir /srv/work --allow shell
  agentfsm-temporal worker --config agent.yaml --store postgres://agents@db/agents`,
		Args: cli.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			logs := slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})
			return a.withClient(cmd.Context(), logs, func() error { return a.work(cmd, flags, verbose) })
		},
	}
	flags.Bind(cmd)
	a.bindStore(cmd)
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "log every transition and verdict to standard error, as JSON")
	return cmd
}

func (a *app) work(cmd *cobra.Command, flags cli.SetupFlags, verbose bool) error {
	source := &configSource{cmd: cmd, path: flags.Path(), sets: flags.Sets}
	setup, err := source.setup(flags)
	if err != nil {
		return err
	}
	store, closeStore, err := a.openStore(cmd.Context())
	if err != nil {
		return err
	}
	defer closeStore()
	withholdSecrets()
	agent, closeAgent, err := cli.UnattendedAgent(cmd, setup, verbose)
	if err != nil {
		return err
	}
	defer closeAgent()
	return a.serve(cmd, agent, temporal.Options{TaskQueue: a.client.TaskQueue, Store: store, Policy: source.policy})
}

// withholdSecrets keeps the store's and Temporal's credentials from shell commands
// and MCP servers. A config can still hand one on by name.
func withholdSecrets() {
	for _, name := range []string{"AGENTFSM_STORE", "PGPASSWORD", "PGSSLPASSWORD", "TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"} {
		environ.MarkKey(name)
	}
	for _, entry := range os.Environ() {
		// These are request headers, such as Authorization.
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_GRPC_META_") {
			environ.MarkKey(name)
		}
	}
}

// serve runs a worker until the command is interrupted, or the worker fails.
func (a *app) serve(cmd *cobra.Command, agent *fsm.Agent, opts temporal.Options) error {
	failed := make(chan error, 1)
	opts.Worker.OnFatalError = func(err error) { failed <- err }
	w, err := temporal.NewWorker(a.client.Temporal, agent, opts)
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "worker: serving the task queue %s\n", text.Line(a.client.TaskQueue))
	select {
	case err := <-failed:
		return &cli.Failure{Code: cli.ExitFailed, Err: err}
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr(), "worker: stopping, once calls with side effects have finished")
		w.Stop()
		return nil
	}
}
