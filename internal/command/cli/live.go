package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/host"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/observe/logs"
)

// liveFlags are those that run and resume share.
type liveFlags struct {
	SetupFlags
	json, verbose bool
	unattended    bool // nobody is asked for approval, even on a terminal
}

func (f *liveFlags) bind(cmd *cobra.Command) {
	f.Bind(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as one JSON object, and no steps")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log every transition and verdict to standard error, as JSON")
}

// liveRun is what run, resume and chat share. Whoever makes one closes it.
type liveRun struct {
	cmd   *cobra.Command
	flags *liveFlags

	// journal is nil until the first turn of a new run. People know it by path, which
	// is the run's id in a database, and empty for a new file in the state folder.
	journal fsm.Journal
	path    string

	// These are set by open.
	setup    *host.Setup
	parts    *host.Parts
	agent    *fsm.Agent
	progress *progress
	changes  []fsm.Option // what the flags change of a recorded run
}

// openFile takes up the journal that arg names.
func (l *liveRun) openFile(arg string) error {
	path, err := locate(l.cmd.Context(), arg)
	if err != nil {
		return err
	}
	file, err := openJournal(l.cmd, path, journal.Open)
	if err != nil {
		return err
	}
	l.journal = file
	l.path = path
	return nil
}

// standing returns where the recorded run stands.
func (l *liveRun) standing() (fsm.Result, error) {
	standing, err := fsm.Inspect(l.cmd.Context(), l.journal)
	if err != nil {
		return standing, fmt.Errorf("%s: %w", l.path, err)
	}
	return standing, nil
}

// open makes the setup's agent.
func (l *liveRun) open(setup *host.Setup) (err error) {
	l.setup = setup
	l.progress = newProgress(l.cmd.ErrOrStderr())
	l.parts, err = host.Open(l.cmd.Context(), setup)
	if err != nil {
		return err
	}
	opts := []fsm.Option{fsm.WithPolicy(setup.Config.Policy)}
	if setup.Config.System != "" {
		opts = append(opts, fsm.WithSystem(setup.Config.System))
	}
	if l.journal != nil {
		// Only the options of Resume change these two in a recorded run.
		l.changes = opts
		opts = nil
	}
	opts = append(opts, fsm.WithApprover(newApprover(l.cmd, setup, !l.flags.unattended)))
	if l.flags.verbose {
		logger := zerolog.New(zerolog.SyncWriter(safeWriter{l.cmd.ErrOrStderr()})).With().Timestamp().Logger()
		opts = append(opts, fsm.WithObserver(logs.Observer(logger)))
		l.progress.streams = false // log lines would land in the middle of the text
	}
	if !l.flags.json {
		opts = append(opts, fsm.WithObserver(l.progress.observe))
	}
	if err := checkToolNames(l.cmd, setup, l.parts.ToolNames()); err != nil {
		return err
	}
	l.agent, err = l.parts.Agent(opts...)
	return err
}

// UnattendedAgent returns the agent of a worker, which shows no steps and asks nobody.
func UnattendedAgent(cmd *cobra.Command, setup *host.Setup, verbose bool) (agent *fsm.Agent, closeAgent func(), err error) {
	live := &liveRun{cmd: cmd, flags: &liveFlags{json: true, verbose: verbose, unattended: true}}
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
	id := runid.New()
	j, err := newJournal(l.path, id)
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
	return result, err
}

// checkToolNames warns of each tool that the setup names and the agent lacks. If
// that leaves a call without the approval that was asked for, it is an error.
func checkToolNames(cmd *cobra.Command, setup *host.Setup, known []string) error {
	named := map[string]bool{} // true if it is to need approval
	for _, name := range setup.Allow {
		named[name] = false
	}
	for _, p := range setup.Policies() {
		for name, tool := range p.Tools {
			named[name] = named[name] || tool.Approval != nil && *tool.Approval
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if slices.Contains(known, name) {
			continue
		}
		cause := settings.NoTool(name, known)
		if named[name] {
			return fmt.Errorf("tools.%s.approval: %s", name, cause)
		}
		Warn(cmd, "%s", cause)
	}
	return nil
}

func (l *liveRun) close() {
	if file, ok := l.journal.(*journal.File); ok {
		closeJournal(l.cmd, file)
	}
	if l.parts == nil {
		return
	}
	if err := l.parts.Close(); err != nil {
		Warn(l.cmd, "%v", err)
	}
}

// report prints how a run came to rest, and returns the command's error.
func (l *liveRun) report(result fsm.Result, err error) error {
	if l.journal == nil {
		return err // The run did not begin.
	}
	resume := "agentfsm resume " + ShellQuote(l.path)
	if _, isFile := l.journal.(*journal.File); !isFile {
		resume += " --journals URL" // The URL is not repeated, for its password.
	}
	ended, isEnd := errors.AsType[*fsm.Error](err)
	if err != nil && !isEnd && !errors.Is(err, fsm.ErrJournal) {
		return err
	}
	for _, w := range l.warnings(result) {
		Warn(l.cmd, "%s", w)
	}
	// On a terminal, an answer that has just been streamed is not printed again.
	shown := l.progress.answerShown && isTerminal(l.cmd.OutOrStdout())
	if err := Report(l.cmd, result, l.path, l.flags.json, shown); err != nil {
		return err
	}
	switch {
	case isEnd:
		return Ended(ended, resume)
	case err != nil:
		return &Failure{Code: ExitFailed, Err: err, Hint: journalHint(err, l.path, resume)}
	case len(result.Waiting) > 0:
		fmt.Fprintf(l.cmd.ErrOrStderr(), "To go on:\n  %s --approve\n  %[1]s --deny --reason TEXT\n", resume)
		return &Failure{Code: ExitWaiting}
	}
	return nil
}

// warnings returns those of a result that reading the config has not given already.
func (l *liveRun) warnings(result fsm.Result) (warnings []string) {
	_, repairs, _ := guards.Resolve(l.setup.Config.Policy)
	for _, w := range result.Warnings {
		if !slices.Contains(repairs, w) {
			warnings = append(warnings, w.String())
		}
	}
	if b := result.Config.Policy.Budget; (b.Tokens > 0 || b.Cost > 0) && result.Steps > 0 && result.Usage.Tokens() == 0 {
		warnings = append(warnings, "the model reported no usage, so budget.tokens and budget.cost could not act")
	}
	return warnings
}

// journalHint says how to go on after a record could not be written.
func journalHint(err error, path, resume string) string {
	own, _ := filepath.Abs(path)
	lost, ok := errors.AsType[*journalfile.LostError](err)
	switch {
	case !ok:
		return "no side effect was started since; make room, then: " + resume
	case lost.Saved == "":
		return "no side effect was started since; keep journals out of the working folder"
	case lost.Path != own:
		return "that is a sub-agent's journal; move the saved file back to its name, then: " + resume
	}
	return "no side effect was started since; to go on: agentfsm resume " + ShellQuote(lost.Saved)
}
