package fsm

import (
	"context"
	"errors"
	"fmt"
	"sync"

	looplab "github.com/looplab/fsm"

	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// looplabEvents is the table as looplab takes it, and targets says where each edge leads.
var looplabEvents, targets = readTable()

func readTable() (looplab.Events, map[transitions.Edge]states.State) {
	var events looplab.Events
	targets := map[transitions.Edge]states.State{}
	for _, row := range transitions.Table() {
		event := looplab.EventDesc{Name: string(row.Edge), Dst: string(row.To)}
		for _, from := range row.From {
			event.Src = append(event.Src, string(from))
		}
		events = append(events, event)
		targets[row.Edge] = row.To
	}
	return events, targets
}

// carriers are shared by all machines, since to build one costs as much as a few steps.
var carriers = sync.Pool{New: func() any { return looplab.NewFSM(string(states.Wait), looplabEvents, nil) }}

// carry has looplab take the edges from a state, so that no run takes one that the table lacks.
func carry(from states.State, edges []transitions.Transition) error {
	if len(edges) == 0 {
		return nil
	}
	carrier := carriers.Get().(*looplab.FSM)
	defer carriers.Put(carrier)
	carrier.SetState(string(from))
	for _, t := range edges {
		// A cancelled context would stop looplab for good, so it never gets the caller's.
		err := carrier.Event(context.Background(), string(t.Edge))
		if _, stayed := errors.AsType[looplab.NoTransitionError](err); err != nil && !stayed {
			return fmt.Errorf("taking %s from %s: %w", t.Edge, t.From, err)
		}
	}
	return nil
}
