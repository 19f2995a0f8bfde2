package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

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

// receiveMessages takes in the messages that have come.
func (in *inbox) receiveMessages() {
	var sent signalled
	for in.steering != nil && in.steering.ReceiveAsync(&sent) {
		if strings.TrimSpace(sent.Prompt) != "" {
			in.messages = append(in.messages, sent.turn())
		}
		sent = signalled{}
	}
}

// steer has the oldest message written down, even if the run is being cancelled.
func (x *execution) steer(ctx workflow.Context) error {
	failure := x.failure
	out, err := x.do(steady(ctx), steerActivity, task{Request: &x.messages[0]}, "")
	// Other records are an earlier attempt's, which this one only reported.
	if slices.ContainsFunc(out.Records, func(r fsm.Record) bool { return r.Kind == fsm.EventSteer }) {
		x.messages = x.messages[1:]
		x.failure = failure // A message does not change why a run has ended.
	}
	return err
}

func (a *activities) steer(ctx context.Context, s *session, t task, _ *outcome) error {
	attachments, err := a.download(ctx, t.Request)
	if err != nil {
		return err
	}
	record := func() error {
		_, err := s.Record(ctx, fsm.Event{Kind: fsm.EventSteer, Text: t.Request.Prompt, Attachments: attachments})
		return err
	}
	if _, _, err := s.Open(); err != nil {
		return record() // A cancellation may be next, which must not wait for another worker.
	}
	return s.Observe(ctx, record)
}
