package temporal

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

const (
	// version is marked in every history. Guards run in activities and need none.
	// Raise it, and keep the old behaviour for the old number, with any change to
	// the commands that follow from a record: here, or in Apply or Pending.
	version = 2
	// maxEvents keeps the history that a worker replays short.
	maxEvents = 2000
	// breather is the wait before trying again what came to nothing.
	breather = 2 * time.Second
)

// execution is one run of the workflow: the loop of a run or of a sub-agent.
type execution struct {
	inbox
	version   workflow.Version
	place     place
	machine   *fsm.Machine
	subAgents []string
	words     words
	warnings  []string
	failure   *llm.Error
}

func runWorkflow(ctx workflow.Context, in input) (Status, error) {
	x := &execution{version: workflow.GetVersion(ctx, "agentfsm", 1, version), place: in.Place, machine: fsm.NewMachine()}
	err := workflow.SetQueryHandler(ctx, statusQuery, func() (Status, error) { return x.status(ctx), nil })
	if err == nil {
		err = x.listen(ctx, in.Decisions, len(in.Place.Calls) == 0)
	}
	if err == nil {
		err = x.open(ctx, in)
	}
	if err == nil {
		err = x.loop(ctx)
	}
	status := x.status(ctx)
	switch {
	case err != nil:
		return Status{}, err
	case status.Reason == states.Cancelled && ctx.Err() != nil:
		return Status{}, sdk.NewCanceledError(status)
	case status.State == states.Errs:
		return Status{}, sdk.NewNonRetryableApplicationError(status.Cause, string(status.Reason), nil, status)
	}
	return status, nil
}

// open gets the machine's state, from the execution before or from the journal.
func (x *execution) open(ctx workflow.Context, in input) error {
	x.warnings = in.Warnings
	if in.Machine != nil {
		return x.load(in.Machine)
	}
	if x.place.Root == "" {
		x.place.Root = workflow.GetInfo(ctx).WorkflowExecution.ID
		x.place.Resumed = in.Resume
	}
	var t task
	if !in.Resume {
		t.Request = &turn{}
		x.prompts = append(x.prompts, in.turn)
	}
	out, err := x.do(steady(ctx), openActivity, t, "")
	if err != nil {
		return err
	}
	x.place.Seq = out.Seq
	return x.load(out.Machine)
}

func (x *execution) load(state json.RawMessage) error {
	var known struct{ Config fsm.Config }
	err := errors.Join(json.Unmarshal(state, x.machine), json.Unmarshal(state, &known))
	x.subAgents = known.Config.SubAgents
	return err
}

// loop schedules what the machine says comes next, until the run ends or, in a
// sub-agent, pauses.
func (x *execution) loop(ctx workflow.Context) error {
	for first := true; ; first = false {
		// A prompt without text means "go on", and is for the run as it was found. One
		// that comes later must not undo a halt that its sender has not seen.
		keepEmpty := first && x.machine.State().Ended() || x.version == 1
		x.prompts = append(x.prompts, receive(x.signals, keepEmpty)...)
		x.messages = append(x.messages, receive(x.steering, false)...)
		effects := x.next(ctx.Err() != nil)
		var err error
		switch {
		case len(effects) == 0:
			return refusal("the run stopped before its first prompt was recorded; give the prompt again")
		case len(x.messages) > 0 && effects[0].Kind != fsm.EffectPrompt:
			err = x.steer(ctx)
		case effects[0].Kind == fsm.EffectFinished:
			return nil
		case effects[0].Kind == fsm.EffectPrompt:
			err = x.prompt(ctx)
		case effects[0].Kind == fsm.EffectCancel:
			_, err = x.do(steady(ctx), cancelActivity, task{}, "")
		case x.paused() && len(x.place.Calls) > 0:
			return nil
		case x.paused():
			x.place.Resumed = true
			_ = workflow.Await(ctx, func() bool { return !x.paused() || x.steering.Len() > 0 }) // Next sees a cancellation.
		case len(x.prompts) == 0 && len(x.waiting) == 0 && long(ctx): // Those would be lost.
			return x.continueAsNew(ctx)
		default:
			err = x.carryOut(ctx, effects)
		}
		if err != nil {
			return err
		}
	}
}

func (x *execution) next(cancelled bool) []fsm.Effect {
	if x.version == 1 && cancelled && x.machine.State().Ended() {
		x.prompts = nil // That version dropped the prompts of a cancelled run.
	}
	return x.machine.Next(len(x.prompts) > 0, cancelled)
}

func (x *execution) carryOut(ctx workflow.Context, effects []fsm.Effect) (err error) {
	e := effects[0]
	call := fmt.Sprintf("%d.%d %s", e.Step, e.Index, e.Tool)
	switch {
	case e.Kind == fsm.EffectRequest, e.Kind == fsm.EffectSummary:
		if workflow.Sleep(ctx, e.Delay) == nil {
			_, err = x.do(ctx, requestActivity, task{}, fmt.Sprintf("step %d", e.Step))
		}
	case e.Kind == fsm.EffectApproval:
		err = x.approve(ctx)
	case e.Kind == fsm.EffectLost:
		_, err = x.do(ctx, lostActivity, task{}, call)
	case e.ReadOnly:
		_, err = x.do(ctx, readActivity, task{}, call)
	case slices.Contains(x.subAgents, e.Tool):
		err = x.handOff(ctx, e, call)
	default:
		err = x.act(ctx, call)
	}
	if ctx.Err() != nil {
		return nil // the loop cancels the run, and learns there what had been written
	}
	return err
}

func (x *execution) prompt(ctx workflow.Context) error {
	t := task{Request: &x.prompts[0], Stop: ctx.Err() != nil}
	if t.Stop || x.version == 1 {
		ctx = steady(ctx)
	}
	out, err := x.do(ctx, promptActivity, t, "")
	if err != nil && ctx.Err() != nil {
		return nil // The loop comes back to the prompt, and then cancels the run.
	}
	// Other records are an earlier attempt's, which this one only reported.
	hasText := strings.TrimSpace(t.Request.Prompt) != ""
	sent := func(r fsm.Record) bool { return r.Kind == fsm.EventPrompt && (r.Text != "") == hasText }
	if len(out.Records) == 0 || slices.ContainsFunc(out.Records, sent) {
		x.prompts = x.prompts[1:]
	}
	return err
}

// steer has the oldest message written down, even if the run is being cancelled. That
// does not change why a run has ended, or what it says while it waits.
func (x *execution) steer(ctx workflow.Context) error {
	failure, words := x.failure, x.words
	out, err := x.do(steady(ctx), steerActivity, task{Request: &x.messages[0]}, "")
	// Other records are an earlier attempt's, which this one only reported.
	if slices.ContainsFunc(out.Records, func(r fsm.Record) bool { return r.Kind == fsm.EventSteer }) {
		x.messages = x.messages[1:]
		x.failure = failure
	}
	if len(x.waiting) > 0 {
		x.words = words
	}
	return err
}

func (x *execution) approve(ctx workflow.Context) error {
	given := maps.Clone(x.decisions) // More can come while these are written down.
	out, err := x.do(ctx, approveActivity, task{Decisions: given}, "")
	if len(out.Waiting) > 0 || x.machine.Pending()[0].Kind != fsm.EffectApproval {
		x.settle(given, out.Waiting)
	}
	return err
}

// act attempts a call with side effects once. If the attempt fails, the journal
// says whether it had started, and the machine what follows from that.
func (x *execution) act(ctx workflow.Context, call string) error {
	if _, err := x.do(ctx, actActivity, task{}, call); !errors.As(err, new(*sdk.ActivityError)) {
		return err
	}
	x.place.Resumed = true
	out, err := x.do(ctx, syncActivity, task{}, call)
	if err == nil && len(out.Records) == 0 {
		return workflow.Sleep(ctx, breather)
	}
	return err
}

// handOff runs a sub-agent until it ends or pauses. One that pauses closes its
// workflow, and is taken up again by a new one that brings the decisions.
func (x *execution) handOff(ctx workflow.Context, e fsm.Effect, call string) error {
	out, err := x.do(ctx, handOffActivity, task{}, call)
	if err != nil || !out.SubAgent {
		return err
	}
	below := place{Root: x.place.Root, Resumed: x.place.Resumed}
	below.Calls = append(slices.Clip(x.place.Calls), fsm.Effect{Step: e.Step, Index: e.Index, Tool: e.Tool})
	given := maps.Clone(x.decisions)
	var status Status
	err = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            fmt.Sprintf("%s-%d.%d", workflow.GetInfo(ctx).WorkflowExecution.ID, e.Step, e.Index),
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WaitForCancellation:   true,
	}), workflowName, input{Resume: true, Place: below, Decisions: given}).Get(ctx, &status)
	if errors.As(err, new(*sdk.ChildWorkflowExecutionAlreadyStartedError)) {
		return workflow.Sleep(ctx, breather) // that of a terminated parent has yet to close
	}
	x.words.Clipped = x.words.Clipped || status.Clipped
	x.settle(given, status.Waiting)
	if err == nil {
		return nil
	}
	// It ended in ERRS, or someone terminated its workflow, which cancels it.
	_, err = x.do(ctx, handOffActivity, task{Stop: true}, call)
	return err
}

// do runs an activity and applies the records that it reports.
func (x *execution) do(ctx workflow.Context, name string, t task, summary string) (out outcome, err error) {
	retry := &sdk.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 30 * time.Second}
	if name == actActivity {
		retry.MaximumAttempts = 1
	}
	t.place = x.place
	if err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// Tools, checks and adapters have their own limits; heartbeats find the dead.
		StartToCloseTimeout: 365 * 24 * time.Hour, HeartbeatTimeout: heartbeatTimeout,
		RetryPolicy: retry, WaitForCancellation: true, Summary: summary,
	}), name, t).Get(ctx, &out); err != nil {
		return outcome{}, err
	}
	for _, rec := range out.Records {
		if err := x.machine.Apply(rec); err != nil {
			return outcome{}, fmt.Errorf("record %d: %w", rec.Seq, err)
		}
		x.place.Seq = rec.Seq
		x.place.Resumed = false
		x.failure = rec.Err
		if rec.Config != nil {
			x.subAgents = rec.Config.SubAgents
		}
	}
	for _, warning := range out.Warnings {
		workflow.GetLogger(ctx).Warn(warning)
	}
	x.warnings = append(x.warnings, out.Warnings...)
	x.words = out.Words
	return out, nil
}

// steady is for what is written down even when the run is being cancelled.
func steady(ctx workflow.Context) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ctx
}

func long(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() >= maxEvents || info.GetContinueAsNewSuggested()
}

func (x *execution) continueAsNew(ctx workflow.Context) error {
	state, err := json.Marshal(x.machine)
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflowName, input{Place: x.place, Machine: state, Decisions: x.decisions, Warnings: x.warnings})
}

func (x *execution) status(ctx workflow.Context) Status {
	t := x.machine.Totals()
	s := Status{Warnings: x.warnings, Clipped: x.words.Clipped, Result: fsm.Result{
		RunID: workflow.GetInfo(ctx).WorkflowExecution.ID, State: x.machine.State(), Phase: x.machine.Phase(), Answer: x.words.Answer, Final: x.words.Final,
		Steps: t.Steps, Calls: t.Calls, Nudges: t.Nudges, Notices: t.Notices, Usage: t.Usage,
	}}
	if s.State.Ended() {
		e := x.machine.Pending()[0]
		s.Reason = e.Reason
		s.Cause = e.Cause
		s.Failure = x.failure
	} else if x.paused() && ctx.Err() == nil {
		s.Waiting = x.waiting
	}
	return s
}

const refusalType = "refusal"

// refusal is the error for a run that cannot be, however often it is tried.
func refusal(format string, args ...any) error {
	return sdk.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), refusalType, nil)
}
