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

// liveRun is what run, resume and chat share once they know the setup.
type liveRun struct {
	cmd      *cobra.Command
	flags    *liveFlags
	setup    *host.Setup
	parts    *host.Parts
	agent    *fsm.Agent
	progress *progress
	// inDatabase is set if the journal is no file. Hints do not repeat the URL, for its password.
	inDatabase bool
}

// openLive makes the setup's agent, with opts on top. The caller closes it.
func openLive(cmd *cobra.Command, flags *liveFlags, setup *host.Setup, opts ...fsm.Option) (*liveRun, error) {
	parts, err := host.Open(cmd.Context(), setup)
	if err != nil {
		return nil, err
	}
	l := &liveRun{cmd: cmd, flags: flags, setup: setup, parts: parts, progress: newProgress(cmd.ErrOrStderr())}
	opts = append(opts, fsm.WithApprover(newApprover(cmd, setup, !flags.unattended)))
	if flags.verbose {
		opts = append(opts, verboseLog(cmd))
		l.progress.streams = false // log lines would land in the middle of the text
	}
	if !flags.json {
		opts = append(opts, fsm.WithObserver(l.progress.observe))
	}
	err = checkToolNames(cmd, setup, parts.ToolNames())
	if err == nil {
		l.agent, err = parts.Agent(opts...)
	}
	if err != nil {
		return nil, errors.Join(err, parts.Close())
	}
	return l, nil
}

// UnattendedAgent returns the agent of a worker, which shows no steps and asks nobody.
func UnattendedAgent(cmd *cobra.Command, setup *host.Setup, verbose bool) (agent *fsm.Agent, closeAgent func(), err error) {
	live, err := openLive(cmd, &liveFlags{json: true, verbose: verbose, unattended: true}, setup, policyAndSystem(setup)...)
	if err != nil {
		return nil, nil, err
	}
	return live.agent, live.close, nil
}

// policyAndSystem returns what the setup sets of those two. A new run's agent is given
// them. A recorded run takes them as options of Resume, since only those change it.
func policyAndSystem(setup *host.Setup) []fsm.Option {
	opts := []fsm.Option{fsm.WithPolicy(setup.Config.Policy)}
	if setup.Config.System != "" {
		opts = append(opts, fsm.WithSystem(setup.Config.System))
	}
	return opts
}

// start begins a run on a new journal, at path or else in the state folder. The
// caller closes the journal, which is nil if the run did not begin.
func (l *liveRun) start(ctx context.Context, path, prompt string, opts ...fsm.Option) (*journal.File, fsm.Result, error) {
	id := runid.New()
	j, err := newJournal(path, id)
	if err != nil {
		return nil, fsm.Result{}, err
	}
	fmt.Fprintln(l.progress.w, l.progress.colour.paint(dim, "journal: "+text.Line(j.Path())))
	result, err := l.agent.Run(ctx, prompt, append(opts, fsm.WithJournal(j), fsm.WithRunID(id))...)
	if result.State == "" {
		// The setup was refused, so the journal is empty.
		return nil, result, errors.Join(err, j.Close(), os.Remove(j.Path()))
	}
	return j, result, err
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
	if err := l.parts.Close(); err != nil {
		Warn(l.cmd, "%v", err)
	}
}

// verboseLog logs any number of runs to standard error.
func verboseLog(cmd *cobra.Command) fsm.Option {
	logger := zerolog.New(zerolog.SyncWriter(safeWriter{cmd.ErrOrStderr()})).With().Timestamp().Logger()
	return fsm.WithObserver(logs.Observer(logger))
}

// report prints how a run came to rest, and returns the command's error.
func (l *liveRun) report(result fsm.Result, err error, path string) error {
	resume := "agentfsm resume " + ShellQuote(path)
	if l.inDatabase {
		resume += " --journals URL"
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
	if err := Report(l.cmd, result, path, l.flags.json, shown); err != nil {
		return err
	}
	switch {
	case isEnd:
		return Ended(ended, resume)
	case err != nil:
		return &Failure{Code: ExitFailed, Err: err, Hint: journalHint(err, path, resume)}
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
