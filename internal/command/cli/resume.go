package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/command/host"
)

func init() { commands = append(commands, resumeCommand) }

func resumeCommand() *cobra.Command {
	var flags liveFlags
	var decisions DecisionFlags
	var attach attachFlag
	var retired []string
	cmd := &cobra.Command{
		Use:   "resume [flags] JOURNAL [PROMPT]",
		Short: "Go on after a crash, a pause or an end",
		Long: `Go on with a run after a crash, a pause for approval, or its end. The journal
holds the model, folder, checks and policy, so no flag is needed; those of run
change them. $AGENTFSM_CONFIG is not read.

A call that has a result is never run again. One with side effects that started
and has none is not either: the model is told that its outcome is unknown.`,
		Example: `  agentfsm resume run.jsonl
  agentfsm resume last --approve
  agentfsm resume run.jsonl --deny --call 3.1 --reason "use the staging server"
  agentfsm resume run.jsonl "Now add a test"`,
		Args: Args(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return resume(cmd, &flags, &decisions, attach, retired, args)
		},
	}
	flags.bind(cmd)
	attach.bind(cmd)
	cmd.Flags().BoolVar(&decisions.Approve, "approve", false, "run the waiting calls")
	decisions.Bind(cmd)
	cmd.Flags().StringVar(&decisions.by, "by", "", "`who` approves or denies, for the journal")
	cmd.Flags().StringSliceVar(&retired, "retired", nil, "go on without this `tool`, which the run had")
	cmd.MarkFlagsMutuallyExclusive("approve", "deny")
	return cmd
}

func resume(cmd *cobra.Command, flags *liveFlags, decisions *DecisionFlags, attach attachFlag, retired, args []string) error {
	if len(attach) > 0 && len(args) == 1 {
		return errors.New("--attach needs a PROMPT to come with")
	}
	attachments, err := attach.option()
	if err != nil {
		return err
	}
	path, err := locate(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	j, err := openJournal(cmd, path, journal.Open)
	if err != nil {
		return err
	}
	defer closeJournal(cmd, j)
	standing, err := fsm.Inspect(cmd.Context(), j)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if standing.Reason.NeedsPrompt() && len(args) == 1 {
		if len(flags.checks) > 0 {
			return fmt.Errorf("the run has ended (%s), so --check would not run; add a PROMPT", standing.Reason)
		}
		Warn(cmd, "the run has ended (%s), and goes on only with a PROMPT", standing.Reason)
	}
	opts, err := resumeOptions(cmd, decisions, standing.Waiting, args[1:])
	if err != nil {
		return err
	}
	setup, err := recordedSetup(cmd, flags, path, &standing.Config)
	if err != nil {
		return err
	}
	if opts = append(opts, fsm.WithPolicy(setup.Config.Policy)); setup.Config.System != "" {
		opts = append(opts, fsm.WithSystem(setup.Config.System))
	}
	live, err := openLive(cmd, flags, setup)
	if err != nil {
		return err
	}
	defer live.close()
	agent, err := live.agent()
	if err != nil {
		return err
	}
	result, err := agent.Resume(cmd.Context(), j, append(opts, attachments, fsm.WithRetiredTools(retired...))...)
	return live.report(result, err, path)
}

func resumeOptions(cmd *cobra.Command, flags *DecisionFlags, waiting []fsm.Waiting, prompt []string) ([]fsm.Option, error) {
	ids, err := flags.Select(waiting)
	if err != nil {
		return nil, err
	}
	var opts []fsm.Option
	for _, id := range ids {
		decision := fsm.Approve()
		if flags.Deny {
			decision = fsm.Deny(flags.Reason)
		}
		opts = append(opts, fsm.WithDecision(id, decision.By(flags.by)))
	}
	for _, arg := range prompt {
		text, err := ReadPrompt(cmd, arg)
		if err != nil {
			return nil, err
		}
		opts = append(opts, fsm.WithPrompt(text))
	}
	return opts, nil
}

// recordedSetup returns the run's own setup with the flags on top. Its policy and
// system prompt hold only what the flags change.
func recordedSetup(cmd *cobra.Command, flags *liveFlags, path string, c *fsm.Config) (*host.Setup, error) {
	if c.Parent != "" {
		return nil, &Failure{Code: ExitUsage, Err: fmt.Errorf("%s is a sub-agent's journal", path), Hint: "resume its parent, the run " + c.Parent}
	}
	setup, err := host.Recorded(c.Host)
	if err != nil {
		var needs []string
		for _, tool := range c.Tools {
			needs = append(needs, tool.Name)
		}
		return nil, &Failure{
			Code: ExitUsage, Err: fmt.Errorf("%s: %w, and needs that program's tools %q and guards %q", path, err, needs, c.Guards),
			Hint: "resume it there, with Agent.Resume; replay and view read it as it is",
		}
	}
	if len(flags.instructions) > 0 {
		setup.Config.System = c.System // they add to it
	}
	if err := flags.apply(cmd, &setup, flags.File); err != nil {
		return nil, err
	}
	setup.Config, err = setup.Config.WithSecrets(setup.ConfigFile)
	return &setup, err
}

// DecisionFlags settle calls that wait for approval.
type DecisionFlags struct {
	Approve, Deny bool
	Reason        string
	by            string
	calls         []string
}

// Bind adds all the flags to cmd but --approve.
func (f *DecisionFlags) Bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Deny, "deny", false, "answer the waiting calls with a denial")
	cmd.Flags().StringVar(&f.Reason, "reason", "", "the `text` that the model is given with a denial")
	cmd.Flags().StringSliceVar(&f.calls, "call", nil, "settle only the call with this `id`, such as 3.1; repeatable")
}

// Select returns the ids of the calls that the flags settle.
func (f *DecisionFlags) Select(waiting []fsm.Waiting) ([]string, error) {
	var ids []string
	for _, w := range waiting {
		ids = append(ids, w.ID)
	}
	switch decided := f.Approve || f.Deny; {
	case !decided && (len(f.calls) > 0 || f.Reason != ""):
		return nil, errors.New("--call and --reason go with --approve or --deny")
	case !decided:
		return nil, nil
	case len(ids) == 0:
		return nil, errors.New("no call is waiting for approval")
	case len(f.calls) == 0:
		return ids, nil
	}
	for _, id := range f.calls {
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("--call %s: the calls that wait are %s", id, strings.Join(ids, ", "))
		}
	}
	return f.calls, nil
}
