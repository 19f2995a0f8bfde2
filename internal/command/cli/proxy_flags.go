package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/driver/notify"
	"github.com/agentfsm/agentfsm/proxy"
)

// proxyFlags are the flags that proxy and wrap share.
type proxyFlags struct {
	guardFlags
	service         serviceFlags
	halt            string
	approvalTimeout time.Duration
}

func (f *proxyFlags) bind(cmd *cobra.Command) {
	f.guardFlags.bind(cmd, "this one")
	flags := cmd.Flags()
	flags.Lookup("journals").Usage = journalsUsage
	flags.StringVar(&f.halt, "halt", "error", "answer a halt with an error or with a final message: `error|message`")
	f.bindNotify(cmd)
	f.service.bind(cmd)
	flags.DurationVar(&f.approvalTimeout, "approval-timeout", 5*time.Minute, "how long a call or a phase waits for approval before it is denied")
}

// proxySetup is what a proxy's server is made of.
type proxySetup struct {
	proxy.Options
	counted func(http.Handler) http.Handler // nil unless requests are counted
}

// run gives serve all of a proxy's options but its upstream, and the store among them.
func (f *proxyFlags) run(cmd *cobra.Command, serve func(proxySetup, journal.Store) error) error {
	if f.halt != "message" && f.halt != "error" {
		return fmt.Errorf("--halt: want message or error, found %q", f.halt)
	}
	if f.approvalTimeout <= 0 {
		return fmt.Errorf("--approval-timeout: want a time above zero, found %s", f.approvalTimeout)
	}
	policy, err := f.policy(cmd)
	if err != nil {
		return err
	}
	store, closeStore, err := openAnyStore(cmd.Context(), f.journals)
	if err != nil {
		return err
	}
	defer closeStore()
	if folder, ok := store.(journal.Folder); ok {
		if _, err := proxy.Folder(string(folder)); err != nil {
			return err
		}
	}
	o := proxySetup{Options: proxy.Options{
		Store: store, Policy: policy, Checks: f.checks, Dir: f.dir, Watch: f.watch,
		HaltWithMessage: f.halt == "message", ApprovalTimeout: f.approvalTimeout,
	}}
	f.report(cmd, &o.Options, store)
	stop, err := f.service.start(cmd, &o, store)
	if err != nil {
		return err
	}
	defer stop()
	return serve(o, store)
}

// report has warnings and pauses told on standard error, and pauses and halts to --notify.
func (f *proxyFlags) report(cmd *cobra.Command, o *proxy.Options, store journal.Store) {
	warn := func(err error) {
		proxyTerminal.Lock()
		defer proxyTerminal.Unlock()
		Warn(cmd, "%v", err)
	}
	where := ""
	if folder, ok := store.(journal.Folder); ok && f.journals != "" {
		where = " --journals " + text.Line(ShellQuote(string(folder)))
	} else if !ok {
		where = " --journals URL" // it may hold a password
	}
	o.OnWarning = warn
	o.OnPause = func(runID string, waiting []fsm.Effect) {
		notify.Send(f.notify, notify.Paused(runID, waiting), warn)
		proxyTerminal.Lock()
		defer proxyTerminal.Unlock()
		for _, e := range waiting {
			fmt.Fprintf(cmd.ErrOrStderr(), "agentfsm: waiting for approval: %s\n", text.Brief(cmp.Or(e.Phase, e.Tool+" "+e.Args), 2*progressWidth))
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "to settle it: agentfsm resume %s%s --approve (or --deny)\n", runID, where)
	}
	o.OnNewHalt = func(runID string, halt *fsm.Error) { notify.Send(f.notify, notify.Halted(runID, halt), warn) }
}

// proxyTerminal is held while a request writes to standard error.
var proxyTerminal sync.Mutex

// alsoOnRecord has listen given each record, after whoever is given it already.
func alsoOnRecord(o *proxy.Options, listen func(runID string, rec fsm.Record)) {
	before := o.OnRecord
	o.OnRecord = func(runID string, rec fsm.Record) {
		if before != nil {
			before(runID, rec)
		}
		listen(runID, rec)
	}
}
