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

type workerFlags struct {
	cli.SetupFlags
	store   storeFlag
	verbose bool
}

func workerCommand(server *serverFlags) *cobra.Command {
	var flags workerFlags
	cmd := &cobra.Command{
		Use:   "worker [flags]",
		Short: "Drive runs with a model and the file, web, shell and MCP tools",
		Long: `Drive the runs of a task queue. All of its workers need the same flags, the same
store and the same files in --dir. The config's policy is read again for each run.

The first Ctrl-C lets calls with side effects finish; a second ends the worker.`,
		Example: `  agentfsm-temporal worker --model responses:NAME --dir /srv/work --allow shell
  agentfsm-temporal worker --config agent.yaml --store postgres://agents@db/agents`,
		Args: cli.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return work(cmd, server, &flags) },
	}
	flags.Bind(cmd)
	flags.store.bind(cmd)
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "log every transition and verdict to standard error, as JSON")
	return cmd
}

func work(cmd *cobra.Command, server *serverFlags, flags *workerFlags) error {
	ctx, side := cmd.Context(), cmd.ErrOrStderr()
	c, err := server.dial(ctx, slog.NewTextHandler(side, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err != nil {
		return err
	}
	defer c.Temporal.Close()
	source := &configSource{cmd: cmd, path: flags.Path(), sets: flags.Sets}
	setup, err := source.setup(flags.SetupFlags)
	if err != nil {
		return err
	}
	store, closeStore, err := flags.store.open(ctx)
	if err != nil {
		return err
	}
	defer closeStore()
	withholdSecrets()
	agent, closeAgent, err := cli.UnattendedAgent(cmd, setup, flags.verbose)
	if err != nil {
		return err
	}
	defer closeAgent()
	return serve(cmd, c, agent, temporal.Options{TaskQueue: c.TaskQueue, Store: store, Policy: source.policy})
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
func serve(cmd *cobra.Command, c temporal.Client, agent *fsm.Agent, opts temporal.Options) error {
	failed := make(chan error, 1)
	opts.Worker.OnFatalError = func(err error) { failed <- err }
	w, err := temporal.NewWorker(c.Temporal, agent, opts)
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "worker: serving the task queue %s\n", text.Line(c.TaskQueue))
	select {
	case err := <-failed:
		return &cli.Failure{Code: cli.ExitFailed, Err: err}
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr(), "worker: stopping, once calls with side effects have finished")
		w.Stop()
		return nil
	}
}
