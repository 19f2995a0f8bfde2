package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/host"
)

// resumption is a live run that goes on from its journal.
type resumption struct {
	liveRun
	decisions    DecisionFlags
	by, journals string
	retired      []string
}

func resumeCommand() *cobra.Command {
	var r resumption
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
	}
	r.bind(cmd, r.resume)
	r.bindTurn()
	r.decisions.Bind(cmd)
	cmd.Flags().BoolVar(&r.decisions.Approve, "approve", false, "run the waiting calls")
	cmd.Flags().StringVar(&r.by, "by", "", "`who` approves or denies, for the journal")
	cmd.Flags().StringSliceVar(&r.retired, "retired", nil, "go on without this `tool`, which the run had")
	cmd.Flags().StringVar(&r.journals, "journals", "", journalsUsage)
	cmd.MarkFlagsMutuallyExclusive("approve", "deny")
	return cmd
}

func (r *resumption) resume(args []string) error {
	standing, err := r.takeUp(args[0], r.journals)
	if err != nil {
		return err
	}
	prompt, err := r.readPrompt(args[1:])
	if err != nil {
		return err
	}
	if standing.Config.Foreign && (standing.Config.Name != "proxy" || prompt != "") {
		return errors.New("this run belongs to another program's agent, so only that program can go on with it")
	}
	ids, err := r.decisions.Select(standing.Waiting)
	if err != nil {
		return err
	}
	if standing.Config.Foreign {
		return r.settle(standing.Waiting, ids)
	}
	if standing.Reason.NeedsPrompt() && prompt == "" {
		if len(r.checks) > 0 {
			return fmt.Errorf("the run has ended (%s), so --check would not run; add a PROMPT", standing.Reason)
		}
		Warn(r.cmd, "the run has ended (%s), and goes on only with a PROMPT", standing.Reason)
	}
	if err := r.openRecorded(&standing.Config); err != nil {
		return err
	}
	decision := fsm.Approve()
	if r.decisions.Deny {
		decision = fsm.Deny(r.decisions.Reason)
	}
	opts := []fsm.Option{r.takeAttachments(), fsm.WithRetiredTools(r.retired...)}
	for _, id := range ids {
		opts = append(opts, fsm.WithDecision(id, decision.By(r.by)))
	}
	return r.report(r.turn(r.cmd.Context(), prompt, opts...))
}

// settle only records the decisions on a run of the proxy, which reads them and goes on.
// It fails if a call has been settled meanwhile, as by a timeout.
func (r *resumption) settle(waiting []fsm.Waiting, ids []string) error {
	if len(waiting) == 0 {
		return errNoneWaits
	}
	if len(ids) == 0 {
		showWaiting(r.cmd.ErrOrStderr(), waiting)
		return &Failure{Code: ExitWaiting, Hint: "add --approve or --deny"}
	}
	records, err := r.journal.Records(r.cmd.Context())
	if err != nil {
		return err
	}
	session := fsm.NewSession(r.journal)
	if err := session.Load(records); err != nil {
		return err
	}
	// It is marked as resumed, so that the time of the wait does not count against the budget.
	decision := fsm.Event{Kind: fsm.EventApproval, Approved: r.decisions.Approve, Text: r.decisions.Reason, By: r.by, Resumed: true}
	for _, id := range ids {
		if _, err := fmt.Sscanf(id, "%d.%d", &decision.Step, &decision.Index); err != nil {
			return err
		}
		if _, err := session.Record(r.cmd.Context(), decision); err != nil {
			return fmt.Errorf("%s was not settled: %w", id, err)
		}
	}
	verb := "Denied"
	if decision.Approved {
		verb = "Approved"
	}
	fmt.Fprintf(r.cmd.ErrOrStderr(), "%s %s.\n", verb, strings.Join(ids, ", "))
	return nil
}

var errNoneWaits = errors.New("no call is waiting for approval")

// openRecorded makes the agent of the run's own setup, with the flags on top. The setup's
// policy and system prompt hold only what the flags change.
func (l *liveRun) openRecorded(c *fsm.Config) error {
	if c.Parent != "" {
		return withHint(fmt.Errorf("%s is a sub-agent's journal", l.path), "resume its parent, the run "+c.Parent)
	}
	setup, err := host.Recorded(c.Host)
	if err != nil {
		var needs []string
		for _, tool := range c.Tools {
			needs = append(needs, tool.Name)
		}
		err = fmt.Errorf("%s: %w, and needs that program's tools %q and guards %q", l.path, err, needs, c.Guards)
		return withHint(err, "resume it there, with Agent.Resume; replay and view read it as it is")
	}
	if len(l.instructions) > 0 {
		setup.Config.System = c.System // they add to it
	}
	if err := l.apply(l.cmd, &setup, l.File); err != nil {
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
	ids := idsOf(waiting)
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
