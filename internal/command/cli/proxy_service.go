package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/internal/command/admin"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
)

// These services are for a proxy that is left on. Each works until its context ends.

// startAdmin serves --admin, and has the proxies report to it.
func (p *proxyHost) startAdmin(ctx context.Context, services *sync.WaitGroup) error {
	if p.adminAddr == "" {
		return nil
	}
	var listener net.Listener
	addr, _, err := loopback.Address(p.adminAddr)
	if err == nil {
		listener, err = net.Listen("tcp", addr)
	}
	if err != nil {
		return fmt.Errorf("--admin: %w", err)
	}
	p.say("Health and metrics are at http://%s/healthz and /metrics.", listener.Addr())
	p.admin = admin.New(p.health)
	p.options.OnRequest = p.admin.CountAdded
	onRecord := p.options.OnRecord
	p.options.OnRecord = func(runID string, rec fsm.Record) {
		p.admin.CountRecord(&rec)
		onRecord(runID, rec)
	}
	server := &http.Server{Handler: p.admin, ReadHeaderTimeout: connectTimeout}
	services.Go(func() { _ = server.Serve(listener) })    // It ends only when it is closed.
	context.AfterFunc(ctx, func() { _ = server.Close() }) // A scrape that is cut off is repeated.
	return nil
}

func (p *proxyHost) health(ctx context.Context) error {
	if p.cmd.Context().Err() != nil {
		return errors.New("the proxy is stopping")
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// The cause could name the database to a stranger.
	if _, err := p.store.Linked(ctx, "health"); err != nil {
		return errors.New("the store cannot be read")
	}
	return nil
}

// startPruning deletes the ended runs of the age in --keep, now and then at least once an hour.
func (p *proxyHost) startPruning(ctx context.Context, services *sync.WaitGroup) error {
	if p.keep == "" {
		return nil
	}
	age, err := parseAge(p.keep)
	if err != nil {
		return fmt.Errorf("--keep: %w", err)
	} else if age == 0 {
		return errors.New("--keep: an age of 0 would delete each conversation between two of its turns")
	}
	services.Go(func() {
		for ctx.Err() == nil {
			old, err := p.store.List(ctx, journal.Query{Status: string(runs.Ended), Before: time.Now().Add(-age)})
			if old = expired(old); err == nil && len(old) > 0 {
				_, err = deleteRuns(ctx, p.store, old)
			}
			if err != nil && ctx.Err() == nil {
				p.warn(fmt.Errorf("--keep: %w", err))
			}
			select {
			case <-ctx.Done():
			case <-time.After(min(max(age/2, time.Second), time.Hour)):
			}
		}
	})
	return nil
}
