package temporal

import (
	"errors"
	"maps"
	"slices"
	"strings"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentfsm/agentfsm/fsm"
)

// inbox holds what people have sent a run, until it is written down. Its
// handlers never block, so none is ever under way when the workflow closes.
type inbox struct {
	signals  workflow.ReceiveChannel // nil in a sub-agent, which hears only its parent
	prompts  []turn
	steering workflow.ReceiveChannel // nil in a sub-agent too
	messages []turn                  // those that steer the run
	// waiting holds the calls that have been shown and have no decision yet.
	waiting   []fsm.Waiting
	decisions map[string]decision
}

func (in *inbox) listen(ctx workflow.Context, decisions map[string]decision, top bool) error {
	in.decisions = map[string]decision{}
	maps.Copy(in.decisions, decisions)
	if !top {
		return nil
	}
	in.signals = workflow.GetSignalChannel(ctx, promptSignal)
	in.steering = workflow.GetSignalChannel(ctx, steerSignal)
	return workflow.SetUpdateHandlerWithOptions(ctx, decideUpdate, in.decide, workflow.UpdateHandlerOptions{Validator: in.check})
}

// receive returns the turns that have come. It keeps those without text only if told to.
func receive(signals workflow.ReceiveChannel, keepEmpty bool) (turns []turn) {
	var sent signalled
	for signals != nil && signals.ReceiveAsync(&sent) {
		if keepEmpty || strings.TrimSpace(sent.Prompt) != "" {
			turns = append(turns, sent.turn)
		}
		sent = signalled{}
	}
	return turns
}

// notWaitingType marks the error that a client turns into an [fsm.NotWaitingError].
const notWaitingType = "not_waiting"

// check refuses a decision on a call that nobody has been shown, or that has one.
func (in *inbox) check(u decisionUpdate) error {
	if len(u.Calls) == 0 {
		return errors.New("a decision must name its calls")
	}
	if len(u.Calls)*jsonSize(u.Reason)+jsonSize(in.decisions) > maxWaiting {
		return errors.New("the reason is too long")
	}
	for _, id := range u.Calls {
		if !slices.ContainsFunc(in.waiting, func(w fsm.Waiting) bool { return w.ID == id }) {
			return sdk.NewApplicationError((&fsm.NotWaitingError{ID: id}).Error(), notWaitingType, id)
		}
	}
	return nil
}

func (in *inbox) decide(_ workflow.Context, u decisionUpdate) error {
	// Two updates in one workflow task can both have passed the validator.
	if err := in.check(u); err != nil {
		return err
	}
	for _, id := range u.Calls {
		in.decisions[id] = u.decision
	}
	in.settle(nil, in.waiting)
	return nil
}

// settle forgets the decisions that are written down, and notes what still waits.
func (in *inbox) settle(written map[string]decision, waiting []fsm.Waiting) {
	maps.DeleteFunc(in.decisions, func(id string, _ decision) bool {
		_, ok := written[id]
		return ok
	})
	in.waiting = slices.DeleteFunc(slices.Clone(waiting), func(w fsm.Waiting) bool {
		_, ok := in.decisions[w.ID]
		return ok
	})
}

// paused reports whether only a decision can move the run.
func (in *inbox) paused() bool { return len(in.waiting) > 0 && len(in.decisions) == 0 }
