package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/host"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/observe/logs"
)

// liveRun is what run, resume and chat share: their flags, a journal, and an agent.
type liveRun struct {
	SetupFlags
	json, verbose bool
	attachFiles   []string
	cmd           *cobra.Command

	// journal is nil until the first turn of a new run. People know it by path, which
	// is the run's id in a database, and empty for a new file in the state folder.
	journal fsm.Journal
	path    string

	// ask reads an answer to the [approvalPrompt]. It is nil if there is nobody to ask.
	ask      func(context.Context) (line string, answered bool)
	attached []llm.Attachment // for the next turn
	closers  []func() error

	// These are set by open.
	setup    *host.Setup
	agent    *fsm.Agent
	progress *progress
	changes  []fsm.Option // what the flags change of a recorded run
}

// bind makes do the command's action, and adds the flags of the setup.
func (l *liveRun) bind(cmd *cobra.Command, do func(args []string) error) {
	l.cmd = cmd
	l.Bind(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		defer l.close()
		l.ask = askOnTerminal(cmd)
		return do(args)
	}
}

// bindTurn adds the flags of a command that takes a single turn.
func (l *liveRun) bindTurn() {
	flags := l.cmd.Flags()
	flags.BoolVar(&l.json, "json", false, "print the result as one JSON object, and no steps")
	flags.BoolVarP(&l.verbose, "verbose", "v", false, "log every transition and verdict to standard error, as JSON")
	flags.StringArrayVar(&l.attachFiles, "attach", nil, fmt.Sprintf("send an image or PDF `file` of up to %d MiB with the prompt; repeatable", llm.MaxAttachment>>20))
}

func (l *liveRun) bindJournal() {
	l.cmd.Flags().StringVar(&l.path, "journal", "", "a new `file` for the journal (default: one in your state folder)")
}

func (l *liveRun) close() {
	for _, closer := range slices.Backward(l.closers) {
		if err := closer(); err != nil && !errors.Is(err, os.ErrClosed) {
			Warn(l.cmd, "%v", err)
		}
	}
}

// takeUp opens the journal that name stands for, in the store at where if there is one,
// and returns where its run stands.
func (l *liveRun) takeUp(name, where string) (standing fsm.Result, err error) {
	if where != "" {
		err = l.findInStore(name, where)
	} else {
		l.path, err = locate(l.cmd.Context(), name)
	}
	if err != nil {
		return standing, err
	}
	if l.journal == nil {
		file, err := openJournal(l.cmd, l.path)
		if err != nil {
			return standing, err
		}
		l.journal = file
		l.closers = append(l.closers, file.Close)
	}
	if standing, err = fsm.Inspect(l.cmd.Context(), l.journal); err != nil {
		return standing, fmt.Errorf("%s: %w", l.path, err)
	}
	return standing, nil
}

// findInStore sets the run's path, and also its journal if that is no file.
func (l *liveRun) findInStore(name, where string) error {
	store, closeStore, err := OpenStore(l.cmd.Context(), where)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, func() error { closeStore(); return nil })
	run, err := lookUp(l.cmd.Context(), store, name)
	if err != nil {
		return err
	}
	l.path = run.Journal
	if _, isFolder := store.(journal.Folder); !isFolder {
		l.journal = store.Journal(run.ID)
	}
	return nil
}

// open makes the setup's agent.
func (l *liveRun) open(setup *host.Setup) error {
	l.setup = setup
	l.progress = newProgress(l.cmd.ErrOrStderr())
	opts := []fsm.Option{fsm.WithPolicy(setup.Config.Policy)}
	if setup.Config.System != "" {
		opts = append(opts, fsm.WithSystem(setup.Config.System))
	}
	if l.journal != nil {
		// Only the options of Resume change these two in a recorded run.
		l.changes = opts
		opts = nil
	}
	opts = append(opts, fsm.WithApprover(l.approve))
	if l.verbose {
		logger := zerolog.New(zerolog.SyncWriter(safeWriter{l.cmd.ErrOrStderr()})).With().Timestamp().Logger()
		opts = append(opts, fsm.WithObserver(logs.Observer(logger)))
		l.progress.streams = false // log lines would land in the middle of the text
	}
	if !l.json {
		opts = append(opts, fsm.WithObserver(l.progress.observe))
	}
	agent, err := host.Open(l.cmd.Context(), setup, opts...)
	l.agent = agent.Agent
	l.closers = append(l.closers, agent.Close)
	for _, w := range agent.Warnings {
		Warn(l.cmd, "%s", w)
	}
	return err
}

// UnattendedAgent returns the agent of a worker, which shows no steps and asks nobody.
func UnattendedAgent(cmd *cobra.Command, setup *host.Setup, verbose bool) (agent *fsm.Agent, closeAgent func(), err error) {
	live := &liveRun{cmd: cmd, json: true, verbose: verbose}
	if err := live.open(setup); err != nil {
		live.close()
		return nil, nil, err
	}
	return live.agent, live.close, nil
}

// turn drives the run from a prompt, or from where it stands, until it comes to rest.
func (l *liveRun) turn(ctx context.Context, prompt string, opts ...fsm.Option) (fsm.Result, error) {
	if l.journal != nil {
		return l.agent.Resume(ctx, l.journal, slices.Concat(opts, l.changes, []fsm.Option{fsm.WithPrompt(prompt)})...)
	}
	id, path := runid.New(), l.path
	if path == "" {
		folder, err := journalfile.StateFolder()
		if err != nil {
			return fsm.Result{}, withHint(err, "name a file with --journal")
		}
		path = filepath.Join(folder, time.Now().Format("20060102-150405")+"-"+id+".jsonl")
	}
	j, err := createJournal(path)
	if err != nil {
		return fsm.Result{}, err
	}
	fmt.Fprintln(l.progress.w, l.progress.colour.paint(dim, "journal: "+text.Line(j.Path())))
	result, err := l.agent.Run(ctx, prompt, append(opts, fsm.WithJournal(j), fsm.WithRunID(id))...)
	if result.State == "" {
		// The setup was refused, so the journal is empty.
		return result, errors.Join(err, j.Close(), os.Remove(j.Path()))
	}
	l.journal = j
	l.path = j.Path()
	l.closers = append(l.closers, j.Close)
	return result, err
}
