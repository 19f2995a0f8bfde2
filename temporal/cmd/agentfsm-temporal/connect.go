package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/command/cli"
	"github.com/agentfsm/agentfsm/temporal"
)

const (
	connectTimeout   = 5 * time.Second
	defaultTaskQueue = "agentfsm" // as in the package temporal
)

// app has the flags of whichever command runs, and its connection.
type app struct {
	address, namespace, taskQueue, store string

	json bool
	// id and sets describe a run, to start now or on a schedule.
	id   string
	sets []string

	client temporal.Client // for the time of withClient
}

// withClient connects to Temporal, and runs a command with a.client. The SDK logs to logs.
func (a *app) withClient(ctx context.Context, logs slog.Handler, run func() error) error {
	opts, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return fmt.Errorf("reading Temporal's settings: %w", err)
	}
	opts.HostPort = cmp.Or(a.address, opts.HostPort, client.DefaultHostPort)
	opts.Namespace = cmp.Or(a.namespace, opts.Namespace)
	opts.Logger = log.NewStructuredLogger(slog.New(logs))
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c, err := client.DialContext(limited, opts)
	switch {
	case err == nil:
		defer c.Close()
		a.client = temporal.Client{Temporal: c, TaskQueue: a.taskQueue}
		return run()
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() == nil && !errors.As(err, new(*serviceerror.Unavailable)) && !errors.As(err, new(*serviceerror.DeadlineExceeded)):
		return fmt.Errorf("connecting to Temporal at %s: %w", opts.HostPort, err)
	}
	return &cli.Failure{Code: cli.ExitUsage, Err: fmt.Errorf("no Temporal server answers at %s: %w", opts.HostPort, err), Hint: connectHint(ctx, opts.HostPort)}
}

// connectHint says what to do about an address at which Temporal did not answer.
func connectHint(ctx context.Context, address string) string {
	dialer := net.Dialer{Timeout: time.Second}
	if conn, err := dialer.DialContext(ctx, "tcp", address); err == nil {
		_ = conn.Close()
		return "something listens there: check that it is Temporal's gRPC port, and that TEMPORAL_TLS and its certificates fit the server"
	}
	hint := "name another with --address, or start one: temporal server start-dev"
	if _, port, err := net.SplitHostPort(address); err == nil && port != "7233" {
		hint += " --port " + cli.ShellQuote(port)
	}
	return hint
}

// command spells out a subcommand for the same server and workers.
func (a *app) command(words ...string) string {
	if a.address != "" {
		words = append(words, "--address", a.address)
	}
	if a.namespace != "" {
		words = append(words, "--namespace", a.namespace)
	}
	if a.taskQueue != defaultTaskQueue {
		words = append(words, "--task-queue", a.taskQueue)
	}
	line := "agentfsm-temporal"
	for _, word := range words {
		line += " " + cli.ShellQuote(word)
	}
	return line
}

func (a *app) bindStore(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.store, "store", "", "where journals are: a postgres:// `URL` or a folder (default $AGENTFSM_STORE, or your state folder)")
}

func (a *app) openStore(ctx context.Context) (store journal.Store, closeStore func(), err error) {
	return cli.OpenStore(ctx, cmp.Or(a.store, os.Getenv("AGENTFSM_STORE")))
}
