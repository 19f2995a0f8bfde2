package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/command/host"
)

type resumeFlags struct {
	liveFlags
	decisions DecisionFlags
	by        string
	attach    attachFlag
	retired   []string
	journals  string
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
and has none is not either: the model is told that its outcome is unknown.

For a run of the proxy, --approve and --deny only settle what waits. The proxy goes on.`,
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
	cmd.Flags().StringVar(&f.journals, "journals", "", journalsUsage)
	cmd.MarkFlagsMutuallyExclusive("approve", "deny")
	return cmd
}

func (f *resumeFlags) run(cmd *cobra.Command, args []string) error {
	live := &liveRun{cmd: cmd, flags: &f.liveFlags}
	defer live.close()
	if f.journals == "" {
		return f.resume(live, args[0], args[1:])
	}
	return withStore(cmd, f.journals, func(store journal.Store) error {
		all, err := store.List(cmd.Context(), journal.Query{})
		if err != nil {
			return err
		}
		run, err := findRun(store, all, args[0])
		if err != nil {
			return err
		}
		if _, isFolder := store.(journal.Folder); !isFolder {
			live.journal = store.Journal(run.ID)
			live.path = run.ID
		}
		return f.resume(live, run.Journal, args[1:])
	})
}

// resume goes on with the run in file, unless live has its journal already. It has one
// prompt or none.
func (f *resumeFlags) resume(live *liveRun, file string, args []string) error {
	cmd := live.cmd
	if live.journal == nil {
		if err := live.openFile(file); err != nil {
			return err
		}
	}
	prompt, attachments, err := f.attach.withPrompt(cmd, args)
	if err != nil {
		return err
	}
	standing, err := live.standing()
	if err != nil {
		return err
	}
	if standing.Config.Foreign {
		return f.settle(cmd, live.journal, &standing, prompt)
	}
	if standing.Reason.NeedsPrompt() && prompt == "" {
		if len(f.checks) > 0 {
			return fmt.Errorf("the run has ended (%s), so --check would not run; add a PROMPT", standing.Reason)
		}
		Warn(cmd, "the run has ended (%s), and goes on only with a PROMPT", standing.Reason)
	}
	decisions, err := f.decisionOptions(standing.Waiting)
	if err != nil {
		return err
	}
	if err := live.openRecorded(&standing.Config); err != nil {
		return err
	}
	return live.report(live.turn(cmd.Context(), prompt, append(decisions, attachments, fsm.WithRetiredTools(f.retired...))...))
}

// settle only records the decisions on a run of the proxy, which reads them and goes on.
func (f *resumeFlags) settle(cmd *cobra.Command, j fsm.Journal, standing *fsm.Result, prompt string) error {
	if standing.Config.Name != "proxy" || prompt != "" {
		return errors.New("this run belongs to another program's agent, so only that program can go on with it")
	}
	ids, err := f.decisions.Select(standing.Waiting)
	if err != nil {
		return err
	}
	if len(standing.Waiting) == 0 {
		return errNoneWaits
	}
	if len(ids) == 0 {
		showWaiting(cmd.ErrOrStderr(), standing.Waiting)
		return &Failure{Code: ExitWaiting, Hint: "add --approve or --deny"}
	}
	decision := fsm.Event{Kind: fsm.EventApproval, Approved: f.decisions.Approve, Text: f.decisions.Reason, By: f.by}
	if err := recordDecisions(cmd.Context(), j, decision, ids); err != nil {
		return err
	}
	verb := "Denied"
	if decision.Approved {
		verb = "Approved"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s %s.\n", verb, strings.Join(ids, ", "))
	return nil
}

// recordDecisions fails if a call has been settled meanwhile, as by a timeout.
func recordDecisions(ctx context.Context, j fsm.Journal, decision fsm.Event, ids []string) error {
	records, err := j.Records(ctx)
	if err != nil {
		return err
	}
	session := fsm.NewSession(j)
	if err := session.Load(records); err != nil {
		return err
	}
	// The time of the wait does not count against the budget.
	decision.Resumed = true
	for _, id := range ids {
		if _, err := fmt.Sscanf(id, "%d.%d", &decision.Step, &decision.Index); err != nil {
			return err
		}
		if _, err := session.Record(ctx, decision); err != nil {
			return fmt.Errorf("%s was not settled: %w", id, err)
		}
	}
	return nil
}

var errNoneWaits = errors.New("no call is waiting for approval")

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

// openRecorded makes the agent of the run's own setup, with the flags on top. The setup's
// policy and system prompt hold only what the flags change.
func (l *liveRun) openRecorded(c *fsm.Config) error {
	if c.Parent != "" {
		return &Failure{Code: ExitUsage, Err: fmt.Errorf("%s is a sub-agent's journal", l.path), Hint: "resume its parent, the run " + c.Parent}
	}
	setup, err := host.Recorded(c.Host)
	if err != nil {
		var needs []string
		for _, tool := range c.Tools {
			needs = append(needs, tool.Name)
		}
		return &Failure{
			Code: ExitUsage, Err: fmt.Errorf("%s: %w, and needs that program's tools %q and guards %q", l.path, err, needs, c.Guards),
			Hint: "resume it there, with Agent.Resume; replay and view read it as it is",
		}
	}
	if len(l.flags.instructions) > 0 {
		setup.Config.System = c.System // they add to it
	}
	if err := l.flags.apply(l.cmd, &setup, l.flags.File); err != nil {
		return err
	}
	setup.FindScripts(c.Policy)
	setup.Config, err = setup.Config.WithSecrets(setup.ConfigFile)
	if err != nil {
		return err
	}
	return l.open(&setup)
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
		return nil, errNoneWaits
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
