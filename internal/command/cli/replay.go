package cli

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/replay"
)

func init() { commands = append(commands, replayCommand) }

type replayFlags struct {
	ConfigFlags
	selection
	json, verify                   bool
	format, failOn, against, sweep string
}

var replayGates = map[string][]guards.Action{"notice": {guards.Notice, guards.Halt}, "halt": {guards.Halt}}

func replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay [PATH...]",
		Short: "Show where the guards would have acted on recorded runs",
		Long: `Feed recorded runs to the machine, and report what its guards make of them. A PATH
is a transcript, a journal, a folder of them, a run's id, "last", or - for standard
input; without one, your state folder is read. No model is called and no tool is run.

A bad file or line is reported, the rest is still replayed, and the exit code is 2.`,
		Example: `  agentfsm replay ~/.claude/projects
  agentfsm replay runs/ --good reward=1 --by model --since 7d
  agentfsm replay runs/ --by reward --sweep loop.halt_after=4,5,8
  agentfsm replay runs/ --against strict.yaml
  agentfsm replay runs/ --json --fail-on halt
  agentfsm replay run.jsonl --verify`,
		RunE: f.run,
	}
	f.Bind(cmd)
	f.bindSelection(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print JSON Lines: one for each run, or for each row of --by and --sweep")
	flags.StringVar(&f.format, "format", "", "read every file as this `format`: "+strings.Join(replay.Formats(), ", "))
	flags.BoolVar(&f.verify, "verify", false, "decide each record of a journal again; exit 1 at the first that differs")
	flags.StringVar(&f.failOn, "fail-on", "", "exit 1 if a run has a finding of this `action`: halt, or notice (which takes in halt)")
	flags.StringArrayVar(&f.by, "by", nil, "split the totals by this meta `key`, or by source, format or state; repeatable")
	flags.StringVar(&f.against, "against", "", "list the runs on which the policy in this config `file` has other findings")
	flags.StringVar(&f.sweep, "sweep", "", "print the totals for each value of a config key, given as `key=a,b,c`")
	for name, values := range map[string][]string{"format": replay.Formats(), "fail-on": {"notice", "halt"}} {
		// This fails only for a flag that does not exist.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	return cmd
}

func (f *replayFlags) check(cmd *cobra.Command) error {
	given := func(name string) bool { return cmd.Flags().Changed(name) && (name != "verify" || f.verify) }
	for _, name := range []string{"fail-on", "by", "against", "sweep"} {
		if given(name) && (cmd.Flags().Lookup(name).Value.String() == "" || name == "by" && slices.Contains(f.by, "")) {
			return fmt.Errorf("--%s needs a value", name)
		}
	}
	for _, pair := range [][2]string{{"verify", "against"}, {"verify", "sweep"}, {"verify", "by"}, {"against", "sweep"}, {"sweep", "fail-on"}} {
		if given(pair[0]) && given(pair[1]) {
			return fmt.Errorf("--%s and --%s do not go together", pair[0], pair[1])
		}
	}
	if f.format != "" && !slices.Contains(replay.Formats(), f.format) {
		return fmt.Errorf("--format: want one of %s, found %q", strings.Join(replay.Formats(), ", "), f.format)
	}
	if f.failOn != "" && replayGates[f.failOn] == nil {
		return fmt.Errorf("--fail-on: want notice or halt, found %q", f.failOn)
	}
	return nil
}

// replayMode is one thing that replay can make of runs.
type replayMode interface {
	// work is called for many runs at once.
	work(replay.Run) (replayed, error)
	// take is given what work returned, in the order of the input.
	take(*replayed) error
	// finish is called if there was a run.
	finish() error
}

// replayed is one run's outcome.
type replayed struct {
	reports    []replay.Report // one for each policy
	output     []byte          // printed in the run's turn
	differs    bool
	passedOver string // the source of a run that has no reports
}

func (f *replayFlags) mode(s *replaySession) (replayMode, error) {
	if f.verify {
		return newVerifyMode(s)
	}
	base, err := s.policy(f.Path(), f.Sets)
	switch {
	case err != nil:
		return nil, err
	case f.against != "":
		return newAgainstMode(s, base)
	case f.sweep != "":
		return newSweepMode(s)
	case f.json && len(f.by) == 0:
		s.warningsInOutput = true
		return linesMode{base, f.good}, nil
	}
	m := &summaryMode{comparison: comparison{replaySession: s}}
	m.add("", base)
	return m, nil
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	// A replay keeps little and throws much away, so the collector would run every few
	// megabytes and take a fifth of the time. It counts this block as live, and waits.
	headroom := make([]byte, 24<<20)
	defer runtime.KeepAlive(headroom)

	if err := f.check(cmd); err != nil {
		return &Failure{Code: ExitUsage, Err: err, Hint: "see " + cmd.CommandPath() + " --help"}
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return errors.New("standard input (-) can be read only once")
	}
	if slices.Contains(paths, "") {
		return errors.New("a path is empty")
	}
	paths, err := locateAll(cmd.Context(), paths)
	if err != nil {
		return err
	}
	s := newReplaySession(cmd, f, &batch.Batch{Paths: paths, Stdin: cmd.InOrStdin(), Format: f.format, Since: f.since})
	mode, err := f.mode(s)
	if err != nil {
		return err
	}
	return s.replay(mode)
}
