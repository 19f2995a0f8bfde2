package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/command/admin"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// serviceFlags are for a proxy that is left on.
type serviceFlags struct{ admin, keep string }

func (f *serviceFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.admin, "admin", "", "serve /healthz and /metrics on this `port`, or HOST:PORT")
	cmd.Flags().StringVar(&f.keep, "keep", "", "delete the store's ended runs once they are this `age`, such as 30d or 12h")
}

// start does what the flags ask for until stop is called. It adds to the reports of o.
func (f *serviceFlags) start(cmd *cobra.Command, o *proxySetup, store journal.Store) (stop func(), err error) {
	var age time.Duration
	if f.keep != "" {
		if age, err = parseAge(f.keep); err != nil {
			return nil, fmt.Errorf("--keep: %w", err)
		} else if age == 0 {
			return nil, errors.New("--keep: an age of 0 would delete each conversation between two of its turns")
		}
	}
	var server http.Server
	var working sync.WaitGroup
	if f.admin != "" {
		listener, err := listenAdmin(f.admin)
		if err != nil {
			return nil, fmt.Errorf("--admin: %w", err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Health and metrics are at http://%s/healthz and /metrics.\n", listener.Addr())
		server.Handler = adminOf(cmd.Context(), o, store)
		server.ReadHeaderTimeout = connectTimeout
		working.Go(func() { _ = server.Serve(listener) }) // It ends only when it is closed.
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	if warn := o.OnWarning; age > 0 {
		working.Go(func() { keepFor(ctx, store, age, warn) })
	}
	return func() {
		cancel()
		_ = server.Close() // A scrape that is cut off is repeated.
		working.Wait()
	}, nil
}

func listenAdmin(addr string) (net.Listener, error) {
	listen, _, err := loopback.Address(addr)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", listen)
}

// adminOf has o report to a new admin, which is healthy until running ends.
func adminOf(running context.Context, o *proxySetup, store journal.Store) *admin.Admin {
	a := admin.New(func(ctx context.Context) error {
		if running.Err() != nil {
			return errors.New("the proxy is stopping")
		}
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		// The cause could name the database to a stranger.
		if _, err := store.Linked(ctx, "health"); err != nil {
			return errors.New("the store cannot be read")
		}
		return nil
	})
	alsoOnRecord(&o.Options, func(_ string, rec fsm.Record) { a.CountRecord(&rec) })
	o.OnRequest = a.CountAdded
	o.counted = a.CountRequests
	return a
}

// keepFor deletes the ended runs of that age, now and then at least once an hour.
func keepFor(ctx context.Context, store journal.Store, age time.Duration, warn func(error)) {
	for ctx.Err() == nil {
		old, err := store.List(ctx, journal.Query{Status: string(runs.Ended), Before: time.Now().Add(-age)})
		if old = expired(old); err == nil && len(old) > 0 {
			_, err = deleteRuns(ctx, store, old)
		}
		if err != nil && ctx.Err() == nil {
			warn(fmt.Errorf("--keep: %w", err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(age/2, time.Second), time.Hour)):
		}
	}
}
