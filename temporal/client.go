package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/llm"
)

// Client starts and steers runs. It needs no agent. A run's id is
// its workflow's, so Temporal's own client cancels it.
type Client struct {
	Temporal  client.Client
	TaskQueue string // default "agentfsm"
	// Store is the workers'. Only a prompt with attachments needs it.
	Store interface {
		Journal(runID string) fsm.Journal
	}
	// Redactor is the function of the workers' [fsm.WithRedactor]. Prompts, messages and
	// reasons pass through Temporal's history before a worker sees them.
	Redactor func(text string) string
}

// redacted returns what Temporal is given of a user's text.
func (c Client) redacted(text string) string {
	if c.Redactor == nil {
		return environ.Secrets().Hide(text)
	}
	return environ.Secrets().Redact(text, c.Redactor)
}

// Request describes a run. All of it but the attachments goes into Temporal's
// history, and so can have 512 KiB at most.
type Request struct {
	// ID is the run's or the schedule's: up to 100 letters, digits, _ and -. The
	// default is a random one.
	ID     string `json:"-"`
	Prompt string `json:"prompt,omitempty"`
	// Attachments come with the prompt. The client writes them to its store.
	Attachments []llm.Attachment `json:"-"`
	// Policy is laid over the worker's. It can lift limits and approvals, but not
	// name a rules file.
	Policy guards.Policy `json:"policy,omitzero"`
	// Meta holds facts about the run, as with [fsm.WithMeta].
	Meta map[string]string `json:"meta,omitempty"`

	scheduled bool
}

var legalID = regexp.MustCompile(`^[\w-]{1,100}$`)

// firstTurn checks the request for a new run, and gives it an id.
func (c Client) firstTurn(ctx context.Context, r Request) (turn, error) {
	r.ID = cmp.Or(r.ID, runid.New())
	if !legalID.MatchString(r.ID) {
		return turn{}, fmt.Errorf("the id %q is not 1 to 100 letters, digits, _ and -", r.ID)
	}
	if err := r.check(); err != nil {
		return turn{}, err
	}
	return c.turnOf(ctx, r)
}

// check is made by the worker too, since a workflow can be started without a Client.
func (r *Request) check() error {
	if strings.TrimSpace(r.Prompt) == "" {
		return errors.New("the prompt is empty")
	}
	if r.Policy.Nudge.RulesFile != "" {
		return errors.New("nudge.rules_file names a file of the worker's, and so only the worker can set it")
	}
	for name, phase := range r.Policy.Workflow.Phases {
		if phase.Check != "" {
			return fmt.Errorf("workflow.phases.%s.check can run a command on the worker, and so only the worker can set it", name)
		}
	}
	_, _, err := guards.Resolve(r.Policy)
	return err
}

// turnOf returns what Temporal is given of a prompt or a message.
func (c Client) turnOf(ctx context.Context, r Request) (turn, error) {
	r.Prompt = c.redacted(r.Prompt)
	r.Meta = environ.Secrets().HideValues(r.Meta)
	if size := jsonSize(r); size > maxPrompt {
		return turn{}, fmt.Errorf("the prompt has %d bytes as JSON, and Temporal is given at most %d; put the bulk where a tool can read it", size, maxPrompt)
	}
	id, err := c.upload(ctx, r)
	return turn{r, id}, err
}

// signalFor is turnOf for a run that has begun. It refuses a sub-agent, which would not listen.
func (c Client) signalFor(ctx context.Context, runID, text string, attachments []llm.Attachment) (turn, error) {
	if strings.Contains(runID, ".") { // Every sub-agent's id has one.
		if w, err := c.Temporal.DescribeWorkflow(ctx, runID, ""); err == nil && w.ParentWorkflowExecution != nil {
			return turn{}, fmt.Errorf("%s is a sub-agent; go on with its parent, %s", runID, w.ParentWorkflowExecution.ID)
		}
	}
	return c.turnOf(ctx, Request{ID: runID, Prompt: text, Attachments: attachments})
}

func (c Client) taskQueue() string { return cmp.Or(c.TaskQueue, defaultTaskQueue) }

// Start starts a run and returns its id. The id of an earlier run is an error.
func (c Client) Start(ctx context.Context, req Request) (runID string, err error) {
	first, err := c.firstTurn(ctx, req)
	if err != nil {
		return "", err
	}
	start := func(reuse enums.WorkflowIdReusePolicy) error {
		_, err := c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: first.ID, TaskQueue: c.taskQueue(), WorkflowIDReusePolicy: reuse, WorkflowExecutionErrorWhenAlreadyStarted: true,
		}, workflowName, input{turn: first})
		return err
	}
	err = start(enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) && c.wasRefused(ctx, first.ID) {
		// A refusal uses up no id. If the store does hold such a run, the worker says so.
		err = start(enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY)
	}
	if err != nil {
		return "", err
	}
	return first.ID, nil
}

// wasRefused reports whether the latest workflow with this id ended in a refusal.
func (c Client) wasRefused(ctx context.Context, id string) bool {
	about, err := c.Temporal.DescribeWorkflow(ctx, id, "")
	if err != nil || about.Status != enums.WORKFLOW_EXECUTION_STATUS_FAILED {
		return false
	}
	failed, ok := errors.AsType[*sdk.ApplicationError](c.Temporal.GetWorkflow(ctx, id, about.WorkflowExecution.RunID).Get(ctx, nil))
	return ok && failed.Type() == refusalType
}

// Schedule makes a Temporal schedule that starts the run at each tick of cron, and
// returns its id. A run's id is the schedule's with the tick's time. A tick is
// skipped while the run before it is at work or waits for approval.
func (c Client) Schedule(ctx context.Context, cron string, req Request) (scheduleID string, err error) {
	if strings.TrimSpace(cron) == "" {
		return "", errors.New("the cron expression is empty")
	}
	req.scheduled = true
	first, err := c.firstTurn(ctx, req)
	if err != nil {
		return "", err
	}
	if _, err := c.Temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: first.ID, Spec: client.ScheduleSpec{CronExpressions: []string{cron}},
		Action: &client.ScheduleWorkflowAction{ID: first.ID, Workflow: workflowName, Args: []any{input{turn: first}}, TaskQueue: c.taskQueue()},
	}); err != nil {
		return "", err
	}
	return first.ID, nil
}

// Prompt adds a user turn, once open calls have their results. A run that has
// ended, however long ago, is taken up from its journal. Without text, the run only
// goes on, as with [fsm.Agent.Resume].
func (c Client) Prompt(ctx context.Context, runID, text string) error {
	return c.PromptWith(ctx, runID, text)
}

// PromptWith is [Client.Prompt] for a text that comes with images or PDFs.
func (c Client) PromptWith(ctx context.Context, runID, text string, attachments ...llm.Attachment) error {
	if runID == "" {
		return errors.New("the run's id is empty") // Temporal would make one up
	}
	signal, err := c.signalFor(ctx, runID, text, attachments)
	if err != nil {
		return err
	}
	_, err = c.Temporal.SignalWithStartWorkflow(ctx, runID, promptSignal, signal,
		client.StartWorkflowOptions{ID: runID, TaskQueue: c.taskQueue()}, workflowName, input{Resume: true})
	return err
}

// Steer sends a message to a run that is under way, or waits for approval. The model
// reads it after the results of the open calls, and it does not refill the budget.
// Temporal has it when Steer returns, and the journal once no activity is at work on
// the run. If the run has ended, the error is [fsm.ErrNotRunning]: use [Client.Prompt].
func (c Client) Steer(ctx context.Context, runID, text string, attachments ...llm.Attachment) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the message is empty")
	}
	signal, err := c.signalFor(ctx, runID, text, attachments)
	if err != nil {
		return err
	}
	err = c.Temporal.SignalWorkflow(ctx, runID, "", steerSignal, signal)
	if errors.As(err, new(*serviceerror.NotFound)) {
		return fmt.Errorf("%w: %w", fsm.ErrNotRunning, err)
	}
	return err
}

// Approve lets the waiting calls with these [fsm.Waiting.ID]s run. If one of them
// is not waiting, the error is an [*fsm.NotWaitingError] and none is approved.
func (c Client) Approve(ctx context.Context, runID string, calls ...string) error {
	return c.decide(ctx, runID, decisionUpdate{calls, decision{Approved: true}})
}

// Deny answers waiting calls with an error result that gives the reason, if there
// is one.
func (c Client) Deny(ctx context.Context, runID, reason string, calls ...string) error {
	return c.decide(ctx, runID, decisionUpdate{calls, decision{Reason: c.redacted(reason)}})
}

func (c Client) decide(ctx context.Context, runID string, u decisionUpdate) error {
	update, err := c.Temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: runID, UpdateName: decideUpdate, Args: []any{u}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(ctx, nil)
	}
	var id string
	refused, ok := errors.AsType[*sdk.ApplicationError](err)
	if ok && refused.Type() == notWaitingType && refused.Details(&id) == nil {
		return &fsm.NotWaitingError{ID: id}
	}
	if errors.As(err, new(*serviceerror.NotFound)) && len(u.Calls) > 0 {
		// The run has ended, or there is none.
		return fmt.Errorf("%w: %w", &fsm.NotWaitingError{ID: u.Calls[0]}, err)
	}
	return err
}

// Status asks a worker where a run stands.
func (c Client) Status(ctx context.Context, runID string) (status Status, err error) {
	answer, err := c.Temporal.QueryWorkflow(ctx, runID, "", statusQuery)
	if err == nil {
		err = answer.Get(&status)
	}
	return status, err
}

// Wait returns when a run ends or pauses. As with [fsm.Agent.Run], the error is nil
// for DONE and for a pause, and an [*fsm.Error] for ERRS. The end of ctx ends only
// the waiting.
func (c Client) Wait(ctx context.Context, runID string) (Status, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	paused := make(chan Status, 1)
	go func() {
		// A query cannot wait, and an update would grow the history, so this polls.
		for delay := 100 * time.Millisecond; ; delay = min(delay*3/2, 3*time.Second) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
			// An error that lasts is one for the wait below too.
			if status, err := c.Status(ctx, runID); err == nil && len(status.Waiting) > 0 {
				paused <- status
				stop()
			}
		}
	}()
	var status Status
	switch err := c.Temporal.GetWorkflow(ctx, runID, "").Get(ctx, &status); {
	case err == nil:
		return status, nil
	case ctx.Err() == nil:
		return ending(err)
	case len(paused) > 0:
		return <-paused, nil
	}
	return Status{}, ctx.Err()
}

// ending unpacks the error of a workflow that failed or was cancelled.
func ending(err error) (status Status, _ error) {
	if cancelled, ok := errors.AsType[*sdk.CanceledError](err); ok && cancelled.HasDetails() {
		err = cancelled.Details(&status)
	} else if failed, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		err = errors.New(failed.Message())
		if failed.HasDetails() {
			err = failed.Details(&status)
		}
	}
	if err != nil {
		return Status{}, err
	}
	ended := &fsm.Error{Reason: status.Reason, Cause: status.Cause}
	if status.Failure != nil {
		ended.Err = status.Failure
	}
	return status, ended
}
