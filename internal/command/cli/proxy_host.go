package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/admin"
	"github.com/agentfsm/agentfsm/internal/driver/notify"
	"github.com/agentfsm/agentfsm/proxy"
)

// proxyHost is what proxy and wrap share: their flags, and all of a proxy but its upstream.
type proxyHost struct {
	guardFlags
	halt, adminAddr, keep string
	options               proxy.Options

	cmd      *cobra.Command
	store    journal.Store
	admin    *admin.Admin // nil without --admin
	terminal sync.Mutex   // held while a request writes to standard error
}

func (p *proxyHost) bind(cmd *cobra.Command) {
	p.cmd = cmd
	p.guardFlags.bind(cmd, "this one")
	p.bindNotify(cmd)
	flags := cmd.Flags()
	flags.Lookup("journals").Usage = journalsUsage
	flags.StringVar(&p.halt, "halt", "error", "answer a halt with an error or with a final message: `error|message`")
	flags.StringVar(&p.adminAddr, "admin", "", "serve /healthz and /metrics on this `port`, or HOST:PORT")
	flags.StringVar(&p.keep, "keep", "", "delete the store's ended runs once they are this `age`, such as 30d or 12h")
	flags.DurationVar(&p.options.ApprovalTimeout, "approval-timeout", 5*time.Minute, "how long a call or a phase waits for approval before it is denied")
}

// run does what the flags ask for until serve returns. onRecord is given each new record.
func (p *proxyHost) run(onRecord func(runID string, rec fsm.Record), serve func() error) (err error) {
	o := &p.options
	if p.halt != "message" && p.halt != "error" {
		return fmt.Errorf("--halt: want message or error, found %q", p.halt)
	}
	if o.ApprovalTimeout <= 0 {
		return fmt.Errorf("--approval-timeout: want a time above zero, found %s", o.ApprovalTimeout)
	}
	if o.Policy, err = p.policy(p.cmd); err != nil {
		return err
	}
	var closeStore func()
	if p.store, closeStore, err = openAnyStore(p.cmd.Context(), p.journals); err != nil {
		return err
	}
	defer closeStore()
	if folder, ok := p.store.(journal.Folder); ok {
		if _, err := proxy.Folder(string(folder)); err != nil {
			return err
		}
	}
	*o = proxy.Options{
		Store: p.store, Policy: o.Policy, Checks: p.checks, Dir: p.dir, Watch: p.watch, HaltWithMessage: p.halt == "message",
		ApprovalTimeout: o.ApprovalTimeout, OnRecord: onRecord, OnWarning: p.warn, OnPause: p.reportPause, OnNewHalt: p.notifyOfHalt,
	}
	var services sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	defer services.Wait()
	defer stop()
	if err := p.startAdmin(ctx, &services); err != nil {
		return err
	}
	if err := p.startPruning(ctx, &services); err != nil {
		return err
	}
	return serve()
}

func (p *proxyHost) say(format string, args ...any) {
	p.terminal.Lock()
	defer p.terminal.Unlock()
	fmt.Fprintf(p.cmd.ErrOrStderr(), format+"\n", args...)
}

func (p *proxyHost) warn(err error) { p.say("warning: %s", text.Line(err.Error())) }

func (p *proxyHost) notifyOfHalt(runID string, halt *fsm.Error) {
	notify.Send(p.notify, notify.Halted(runID, halt), p.warn)
}

func (p *proxyHost) reportPause(runID string, waiting []fsm.Effect) {
	paused := notify.Paused(runID, waiting)
	notify.Send(p.notify, paused, p.warn)
	var what, where, calls string
	for _, w := range paused.Waiting {
		calls += " --call " + w.ID
		what += "agentfsm: waiting for approval: " + text.Brief(cmp.Or(w.Phase, w.Tool+" "+w.Args), 2*progressWidth) + "\n"
	}
	if folder, ok := p.store.(journal.Folder); !ok {
		where = " --journals URL" // It may hold a password.
	} else if p.journals != "" {
		where = " --journals " + text.Line(ShellQuote(string(folder)))
	}
	p.say("%sto settle it: agentfsm resume %s%s --approve%s (or --deny)", what, runID, where, calls)
}

// proxyServer is a proxy on a port.
type proxyServer struct {
	http.Server
	url      string
	handler  *proxy.Handler
	listener net.Listener
}

func (p *proxyHost) listen(upstream, addr string) (s *proxyServer, err error) {
	p.options.Upstream = upstream
	s = &proxyServer{Server: http.Server{ReadHeaderTimeout: 30 * time.Second}}
	if s.handler, err = proxy.New(p.options); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", addr); err != nil {
		return nil, withHint(err, "leave out --addr to take a free port")
	}
	s.url = "http://" + s.listener.Addr().String()
	s.Handler = s.handler
	if p.admin != nil {
		s.Handler = p.admin.CountRequests(s.handler)
	}
	return s, nil
}

// serve serves until ctx ends, and returns once end has stopped the server and its requests are over.
func (s *proxyServer) serve(ctx context.Context, end func() error) (err error) {
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(s.listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.handler.Drain()
	_ = end() // It fails only to close a listener.
	return cmp.Or(err, s.handler.Close())
}
