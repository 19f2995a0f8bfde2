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

// serverFlags say which Temporal, and which of its workers.
type serverFlags struct{ address, namespace, taskQueue string }

func (f *serverFlags) bind(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.address, "address", "", "Temporal's `host:port` (default $TEMPORAL_ADDRESS, or localhost:7233)")
	flags.StringVar(&f.namespace, "namespace", "", "Temporal's `namespace` (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&f.taskQueue, "task-queue", defaultTaskQueue, "the `name` shared by the workers of one agent")
}

// dial returns a client that the caller closes. The SDK logs to logs.
func (f *serverFlags) dial(ctx context.Context, logs slog.Handler) (temporal.Client, error) {
	opts, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return temporal.Client{}, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	opts.HostPort, opts.Namespace = cmp.Or(f.address, opts.HostPort, client.DefaultHostPort), cmp.Or(f.namespace, opts.Namespace)
	opts.Logger = log.NewStructuredLogger(slog.New(logs))
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c, err := client.DialContext(limited, opts)
	switch {
	case err == nil:
		return temporal.Client{Temporal: c, TaskQueue: f.taskQueue}, nil
	case ctx.Err() != nil:
		return temporal.Client{}, ctx.Err()
	case limited.Err() == nil && !errors.As(err, new(*serviceerror.Unavailable)) && !errors.As(err, new(*serviceerror.DeadlineExceeded)):
		return temporal.Client{}, fmt.Errorf("connecting to Temporal at %s: %w", opts.HostPort, err)
	}
	return temporal.Client{}, &cli.Failure{
		Code: cli.ExitUsage, Err: fmt.Errorf("no Temporal server answers at %s: %w", opts.HostPort, err),
		Hint: connectHint(ctx, opts.HostPort),
	}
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

// withClient runs a command that only talks to Temporal.
func (f *serverFlags) withClient(cmd *cobra.Command, use func(temporal.Client) error) error {
	c, err := f.dial(cmd.Context(), slog.DiscardHandler)
	if err != nil {
		return err
	}
	defer c.Temporal.Close()
	return use(c)
}

// command spells out a subcommand for the same server and workers.
func (f *serverFlags) command(words ...string) string {
	if f.address != "" {
		words = append(words, "--address", f.address)
	}
	if f.namespace != "" {
		words = append(words, "--namespace", f.namespace)
	}
	if f.taskQueue != defaultTaskQueue {
		words = append(words, "--task-queue", f.taskQueue)
	}
	line := "agentfsm-temporal"
	for _, word := range words {
		line += " " + cli.ShellQuote(word)
	}
	return line
}

// storeFlag is --store.
type storeFlag struct{ value string }

func (f *storeFlag) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.value, "store", "", "where journals are: a postgres:// `URL` or a folder (default $AGENTFSM_STORE, or your state folder)")
}

func (f *storeFlag) open(ctx context.Context) (store journal.Store, closeStore func(), err error) {
	return cli.OpenStore(ctx, cmp.Or(f.value, os.Getenv("AGENTFSM_STORE")))
}
