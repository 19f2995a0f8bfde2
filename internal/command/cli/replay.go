package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/command/batch"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/internal/command/summary"
)

// replayer replays each run under its policies, prints what is to be said of that run,
// and adds the runs up.
type replayer struct {
	ConfigFlags
	selection
	json, verify           bool
	failOn, against, sweep string

	out      *bufio.Writer // standard output, which keeps its first error
	status   *statusLine
	policies []guards.Policy
	warned   []string // of the policies

	all    summary.Summary // under the first policy
	groups summary.Groups
	tools  map[string][]string // that the runs call, as keys

	replayed, warnings, differing int
	gated                         int      // runs that --fail-on objects to
	firstGated                    string   // the first of them, and its step
	foreign                       []string // the transcripts that --verify has passed over
}

var replayGates = map[string][]guards.Action{"notice": {guards.Notice, guards.Halt}, "deny": {guards.Deny, guards.Halt}, "halt": {guards.Halt}}

func replayCommand() *cobra.Command {
	r := &replayer{tools: map[string][]string{}}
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
		RunE: r.run,
	}
	r.Bind(cmd)
	r.bindSelection(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&r.json, "json", false, "print JSON Lines: one for each run, or for each row of --by and --sweep")
	flags.StringVar(&r.input.Format, "format", "", "read every file as this `format`: "+strings.Join(batch.Formats(), ", "))
	flags.BoolVar(&r.verify, "verify", false, "decide each record of a journal again; exit 1 at the first that differs")
	flags.StringVar(&r.failOn, "fail-on", "", "exit 1 if a run has a finding of this `action`: notice, deny or halt; a halt always counts")
	flags.StringArrayVar(&r.by, "by", nil, "split the totals by this meta `key`, or by source, format or state; repeatable")
	flags.StringVar(&r.against, "against", "", "list the runs on which the policy in this config `file` has other findings")
	flags.StringVar(&r.sweep, "sweep", "", "print the totals for each value of a config key, given as `key=a,b,c`")
	for name, values := range map[string][]string{"format": batch.Formats(), "fail-on": {"notice", "deny", "halt"}} {
		// This fails only for a flag that does not exist.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	return cmd
}

func (r *replayer) check(cmd *cobra.Command) error {
	given := func(name string) bool { return cmd.Flags().Changed(name) && (name != "verify" || r.verify) }
	for _, name := range []string{"fail-on", "by", "against", "sweep"} {
		if given(name) && (cmd.Flags().Lookup(name).Value.String() == "" || name == "by" && slices.Contains(r.by, "")) {
			return fmt.Errorf("--%s needs a value", name)
		}
	}
	for _, pair := range [][2]string{{"verify", "against"}, {"verify", "sweep"}, {"verify", "by"}, {"against", "sweep"}, {"sweep", "fail-on"}} {
		if given(pair[0]) && given(pair[1]) {
			return fmt.Errorf("--%s and --%s do not go together", pair[0], pair[1])
		}
	}
	if r.input.Format != "" && !slices.Contains(batch.Formats(), r.input.Format) {
		return fmt.Errorf("--format: want one of %s, found %q", strings.Join(batch.Formats(), ", "), r.input.Format)
	}
	if r.failOn != "" && replayGates[r.failOn] == nil {
		return fmt.Errorf("--fail-on: want notice, deny or halt, found %q", r.failOn)
	}
	return nil
}

func (r *replayer) run(cmd *cobra.Command, paths []string) error {
	// A replay keeps little and throws much away, so the collector would run every few
	// megabytes and take a fifth of the time. It counts this block as live, and waits.
	headroom := make([]byte, 24<<20)
	defer runtime.KeepAlive(headroom)

	if err := r.check(cmd); err != nil {
		return badUsage(cmd, err)
	}
	r.out = bufio.NewWriter(cmd.OutOrStdout())
	r.status = newStatusLine(cmd)
	r.groups.Keys = r.by
	if err := r.loadPolicies(); err != nil {
		return err
	}
	if r.failOn != "" {
		r.input.OnSkip = r.skipped
	}
	r.ownKeys = []string{"source", "format", "state"}
	err := gather(&r.selection, paths, r.work, r.take)
	r.status.erase()
	if err == nil {
		err = r.finish()
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	if r.faults == 0 || r.replayed == 0 && err != nil {
		return err
	}
	// Bad input outranks a failed gate, whose verdict on part of the input would mean little.
	if err != nil {
		complain(cmd, err.Error())
	}
	return fmt.Errorf("the input had %s; the rest was replayed", summary.Count(r.faults, "error"))
}

// loadPolicies loads those under which each run is to be replayed.
func (r *replayer) loadPolicies() error {
	switch {
	case r.verify:
		// It takes only a config that the command line names, so that the same command
		// gives the same verdict for everyone.
		if r.File == "" && os.Getenv("AGENTFSM_CONFIG") != "" {
			Warn(r.cmd, "--verify ignores $AGENTFSM_CONFIG; name the file with --config to lay it over the recorded policy")
		}
		return r.addPolicy("", r.File, r.Sets)
	case r.sweep != "":
		if err := r.addSwept(); err != nil {
			return fmt.Errorf("--sweep: %s", strings.TrimPrefix(err.Error(), "--set: "))
		}
		return nil
	case r.against == "":
		return r.addPolicy("", r.Path(), r.Sets)
	}
	r.groups.Heading = "policy"
	name := cmp.Or(r.Path(), "default")
	if len(r.Sets) > 0 {
		name += " with --set"
	}
	if err := r.addPolicy(name, r.Path(), r.Sets); err != nil {
		return err
	}
	if err := r.addPolicy(r.against, r.against, nil); err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	return nil
}

func (r *replayer) addPolicy(name, path string, sets []string) error {
	var c config.Config
	warnings, err := c.Load(path, sets...)
	for _, w := range warnings {
		r.warnOnce(w)
	}
	r.policies = append(r.policies, c.Policy)
	r.groups.Policies = append(r.groups.Policies, name)
	return err
}

// warnOnce is for what several policies may have in common.
func (r *replayer) warnOnce(warning string) {
	if !slices.Contains(r.warned, warning) {
		r.warned = append(r.warned, warning)
		Warn(r.cmd, "%s", warning)
	}
}

// addSwept refuses a value that --set would ignore or repair, since its row would hold
// the figures of another.
func (r *replayer) addSwept() error {
	key, values, _ := strings.Cut(r.sweep, "=")
	key = strings.TrimSpace(key)
	r.groups.Heading = key
	for value := range strings.SplitSeq(values, ",") {
		value = strings.TrimSpace(value)
		if value == "" || key == "" {
			return fmt.Errorf("want KEY=A,B,C, such as loop.halt_after=4,5,8; found %q", r.sweep)
		}
		set := key + "=" + value
		var alone config.Config
		warnings, err := alone.Load("", set)
		switch {
		case err != nil:
			return err
		case len(warnings) > 0 && strings.HasPrefix(warnings[0], "--set: "):
			return withoutRepair(warnings[0])
		case reflect.ValueOf(alone.Policy).IsZero():
			return fmt.Errorf("%s sets nothing that a guard reads", set)
		}
		if err := r.addPolicy(value, r.Path(), append(slices.Clone(r.Sets), set)); err != nil {
			return err
		}
		// The resolver repairs some values by others, as halt_after by notice_after.
		_, repairs, _ := guards.Resolve(r.policies[len(r.policies)-1])
		if i := slices.IndexFunc(repairs, func(w guards.Warning) bool { return w.Key == key }); i >= 0 {
			return withoutRepair(repairs[i].String())
		}
	}
	return nil
}

func withoutRepair(warning string) error {
	problem, _, _ := strings.Cut(warning, "; using ")
	return errors.New(strings.TrimSuffix(problem, "; ignored"))
}
