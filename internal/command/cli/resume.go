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

type resumeFlags struct {
	liveFlags
	decisions DecisionFlags
	by        string
	attach    attachFlag
	retired   []string
}

func resumeCommand() *cobra.Command {
	var f resumeFlags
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
		RunE: f.run,
	}
	f.bind(cmd)
	f.attach.bind(cmd)
	f.decisions.Bind(cmd)
	cmd.Flags().BoolVar(&f.decisions.Approve, "approve", false, "run the waiting calls")
	cmd.Flags().StringVar(&f.by, "by", "", "`who` approves or denies, for the journal")
	cmd.Flags().StringSliceVar(&f.retired, "retired", nil, "go on without this `tool`, which the run had")
	cmd.MarkFlagsMutuallyExclusive("approve", "deny")
	return cmd
}

func (f *resumeFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.promptOptions(cmd, args[1:])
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
		if len(f.checks) > 0 {
			return fmt.Errorf("the run has ended (%s), so --check would not run; add a PROMPT", standing.Reason)
		}
		Warn(cmd, "the run has ended (%s), and goes on only with a PROMPT", standing.Reason)
	}
	decisions, err := f.decisionOptions(standing.Waiting)
	if err != nil {
		return err
	}
	setup, err := recordedSetup(cmd, &f.liveFlags, path, &standing.Config)
	if err != nil {
		return err
	}
	live, err := openLive(cmd, &f.liveFlags, setup)
	if err != nil {
		return err
	}
	defer live.close()
	opts = append(opts, fsm.WithRetiredTools(f.retired...))
	result, err := live.agent.Resume(cmd.Context(), j, slices.Concat(opts, decisions, policyAndSystem(setup))...)
	return live.report(result, err, path)
}

// promptOptions reads the prompt among args, if there is one, and its attachments.
func (f *resumeFlags) promptOptions(cmd *cobra.Command, args []string) ([]fsm.Option, error) {
	if len(args) == 0 && len(f.attach) > 0 {
		return nil, errors.New("--attach needs a PROMPT to come with")
	}
	if len(args) == 0 {
		return nil, nil
	}
	prompt, err := ReadPrompt(cmd, args[0])
	if err != nil {
		return nil, err
	}
	attachments, err := f.attach.option()
	return []fsm.Option{fsm.WithPrompt(prompt), attachments}, err
}

func (f *resumeFlags) decisionOptions(waiting []fsm.Waiting) (opts []fsm.Option, err error) {
	decision := fsm.Approve()
	if f.decisions.Deny {
		decision = fsm.Deny(f.decisions.Reason)
	}
	ids, err := f.decisions.Select(waiting)
	for _, id := range ids {
		opts = append(opts, fsm.WithDecision(id, decision.By(f.by)))
	}
	return opts, err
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
	setup.FindScripts(c.Policy)
	setup.Config, err = setup.Config.WithSecrets(setup.ConfigFile)
	return &setup, err
}

// DecisionFlags settle calls that wait for approval.
type DecisionFlags struct {
	Approve, Deny bool
	Reason        string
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
