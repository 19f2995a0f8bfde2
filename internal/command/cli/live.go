package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/settings"
	"github.com/agentfsm/agentfsm/internal/command/host"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/observe/logs"
)

// liveFlags are those that run and resume share.
type liveFlags struct {
	SetupFlags
	json, verbose bool
}

func (f *liveFlags) bind(cmd *cobra.Command) {
	f.Bind(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as one JSON object, and no steps")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log every transition and verdict to standard error, as JSON")
}

// liveRun is what run and resume share once they know the setup.
type liveRun struct {
	cmd      *cobra.Command
	flags    *liveFlags
	setup    *host.Setup
	parts    *host.Parts
	progress *progress
}

func openLive(cmd *cobra.Command, flags *liveFlags, setup *host.Setup) (*liveRun, error) {
	parts, err := host.Open(cmd.Context(), setup)
	if err != nil {
		return nil, err
	}
	if err := CheckToolNames(cmd, setup, parts.ToolNames()); err != nil {
		return nil, errors.Join(err, parts.Close())
	}
	return &liveRun{cmd: cmd, flags: flags, setup: setup, parts: parts, progress: newProgress(cmd.ErrOrStderr())}, nil
}

// CheckToolNames warns of each tool that the setup names and the agent lacks. If
// that leaves a call without the approval that was asked for, it is an error.
func CheckToolNames(cmd *cobra.Command, setup *host.Setup, known []string) error {
	named := map[string]bool{} // true if it is to need approval
	for _, name := range setup.Allow {
		named[name] = false
	}
	policies := []guards.Policy{setup.Config.Policy}
	for _, a := range setup.Config.Agents {
		policies = append(policies, a.Policy)
	}
	for _, p := range policies {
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

func (l *liveRun) agent(opts ...fsm.Option) (*fsm.Agent, error) {
	opts = append(opts, fsm.WithApprover(newApprover(l.cmd, l.setup)))
	if l.flags.verbose {
		opts = append(opts, Verbose(l.cmd))
		l.progress.streams = false // log lines would land in the middle of the text
	}
	if !l.flags.json {
		opts = append(opts, fsm.WithObserver(l.progress.observe))
	}
	return l.parts.Agent(opts...)
}

// Verbose logs any number of runs to standard error.
func Verbose(cmd *cobra.Command) fsm.Option {
	logger := zerolog.New(zerolog.SyncWriter(safeWriter{cmd.ErrOrStderr()})).With().Timestamp().Logger()
	return fsm.WithObserver(logs.Observer(logger))
}

// report prints how a run came to rest, and returns the command's error.
func (l *liveRun) report(result fsm.Result, err error, journal string) error {
	resume := "agentfsm resume " + ShellQuote(journal)
	ended, isEnd := errors.AsType[*fsm.Error](err)
	if err != nil && !isEnd && !errors.Is(err, fsm.ErrJournal) {
		return err
	}
	if b := result.Config.Policy.Budget; (b.Tokens > 0 || b.Cost > 0) && result.Steps > 0 && result.Usage.Tokens() == 0 {
		Warn(l.cmd, "the model reported no usage, so budget.tokens and budget.cost could not act")
	}
	// On a terminal, an answer that has just been streamed is not printed again.
	shown := l.progress.answerShown && isTerminal(l.cmd.OutOrStdout())
	if err := Report(l.cmd, result, journal, l.flags.json, shown); err != nil {
		return err
	}
	switch {
	case isEnd:
		return Ended(ended, resume)
	case err != nil:
		return &Failure{Code: ExitFailed, Err: err, Hint: journalHint(err, journal)}
	case len(result.Waiting) > 0:
		fmt.Fprintf(l.cmd.ErrOrStderr(), "To go on:\n  %s --approve\n  %[1]s --deny --reason TEXT\n", resume)
		return &Failure{Code: ExitWaiting}
	}
	return nil
}

// journalHint says how to go on after a record could not be written.
func journalHint(err error, journal string) string {
	resume := "agentfsm resume " + ShellQuote(journal)
	own, _ := filepath.Abs(journal)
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
