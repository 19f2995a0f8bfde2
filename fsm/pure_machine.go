package fsm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	looplab "github.com/looplab/fsm"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// Machine makes every decision of one run, and nothing else. It reads no clock,
// file or randomness, so the same events always give the same records. It is not
// safe for concurrent use.
//
// A host feeds it [EventConfigure] and [EventPrompt], and then, until it is
// finished:
//
//  1. carries out what [Machine.Pending] asks for;
//  2. hands the outcome to [Machine.Decide];
//  3. writes the record down;
//  4. gives the record to [Machine.Apply] and to its [Conversation].
//
// [Agent] is such a host. A machine's state is small and bounded, and survives a
// round trip through JSON.
type Machine struct {
	fsm   *looplab.FSM // holds the state and carries every change of it
	own   []guards.Guard
	setup *setup
	mem   memory

	// These two are kept here only to spare each event their allocation.
	move    move
	scratch Record
	// ready, if set, holds the guards of the next configure event, which an
	// agent's runs share.
	ready *setup
}

// memory is all that a machine knows, beside its state.
type memory struct {
	Config   *Config       `json:"config"`
	Seq      int           `json:"seq"`
	Prompted bool          `json:"prompted,omitempty"`
	Time     time.Time     `json:"time,omitzero"`
	View     guards.View   `json:"view"`
	Status   []status      `json:"status,omitempty"` // of each call of the step
	Latest   latestCall    `json:"latest,omitzero"`
	Delay    time.Duration `json:"delay_ns,omitempty"`
	Reason   states.Reason `json:"reason,omitempty"`
	Cause    string        `json:"cause,omitempty"`
}

// clone copies all that a move changes in place.
func (mem memory) clone() *memory {
	v := &mem.View
	v.Step.Calls, mem.Status = slices.Clone(v.Step.Calls), slices.Clone(mem.Status)
	v.Recent, v.Bulk = slices.Clone(v.Recent), slices.Clone(v.Bulk)
	return &mem
}

type status int

const (
	cleared status = iota
	waiting
	started
	answered
)

// latestCall is what the next call is compared with.
type latestCall struct {
	Name     string `json:"name"`
	Digest   uint64 `json:"digest"`
	SameCall int    `json:"same_call"`
	SameTool int    `json:"same_tool"`
}

// MisfitError is the error for an event or record that does not fit the
// machine's state. The machine is as it was.
type MisfitError struct {
	Kind  EventKind
	State states.State
	Cause string
}

func (e *MisfitError) Error() string {
	return fmt.Sprintf("the event %q does not fit in %s: %s", e.Kind, e.State, e.Cause)
}

// The table, as looplab takes it and by edge.
var looplabEvents, targets = func() (events looplab.Events, targets map[transitions.Edge]states.State) {
	targets = map[transitions.Edge]states.State{}
	for _, row := range transitions.Table() {
		event := looplab.EventDesc{Name: string(row.Edge), Dst: string(row.To)}
		for _, from := range row.From {
			event.Src = append(event.Src, string(from))
		}
		events, targets[row.Edge] = append(events, event), row.To
	}
	return events, targets
}()

// NewMachine returns a machine in WAIT. Deciding needs each of the user's own
// guards that the run's [Config] names; applying records needs none.
func NewMachine(own ...guards.Guard) *Machine {
	m := &Machine{own: own}
	// A self-transition enters no state, so nudge and retry have their own callbacks.
	closeStep := func(context.Context, *looplab.Event) { m.closeStep() }
	end := func(context.Context, *looplab.Event) { m.enterEnd() }
	m.fsm = looplab.NewFSM(string(states.Wait), looplabEvents, looplab.Callbacks{
		"enter_" + string(states.Wait):       func(context.Context, *looplab.Event) { m.enterWait() },
		"enter_" + string(states.Done):       end,
		"enter_" + string(states.Errs):       end,
		"after_" + string(transitions.Nudge): closeStep,
		"after_" + string(transitions.Retry): closeStep,
	})
	return m
}

// Reset makes m as [NewMachine] would, at a fraction of the cost.
func (m *Machine) Reset(own ...guards.Guard) {
	*m = Machine{fsm: m.fsm, own: own}
	m.fsm.SetState(string(states.Wait))
}

// State returns where the run stands.
func (m *Machine) State() states.State { return states.State(m.fsm.Current()) }

// Totals returns the run's counts so far.
func (m *Machine) Totals() guards.Totals { return m.mem.View.Totals }

// Decide runs the guards on an event and returns the record of what should
// happen. It changes nothing.
func (m *Machine) Decide(ev Event) (Record, error) {
	m.scratch = Record{Event: ev}
	if err := m.plan(&m.scratch, deciding|onCopy); err != nil {
		return Record{}, err
	}
	return m.scratch, nil
}

// Apply takes a record's edges and obeys its verdicts. It runs no guard, so a
// record stays good however guards change.
func (m *Machine) Apply(rec Record) error {
	m.scratch = rec
	if err := m.plan(&m.scratch, onCopy); err != nil {
		return err
	}
	return m.commit()
}

// Step decides and applies, for a host that has nothing to write down.
func (m *Machine) Step(ev Event) (Record, error) {
	m.scratch = Record{Event: ev}
	if err := m.plan(&m.scratch, deciding); err != nil {
		return Record{}, err
	}
	err := m.commit()
	return m.scratch, err
}

// commit makes the planned move.
func (m *Machine) commit() error {
	if m.setup = m.move.setup; m.move.mode&onCopy != 0 {
		m.mem = *m.move.memory
	}
	for _, t := range m.move.rec.Edges {
		// Never the caller's context: a cancelled one wedges looplab for good.
		err := m.fsm.Event(context.Background(), string(t.Edge))
		if _, stayed := errors.AsType[looplab.NoTransitionError](err); err != nil && !stayed {
			return fmt.Errorf("taking %s from %s: %w", t.Edge, t.From, err)
		}
	}
	return nil
}

func (m *Machine) enterWait() {
	m.closeStep()
	m.mem.Reason, m.mem.Cause = "", ""
}

func (m *Machine) enterEnd() {
	m.closeStep()
	m.mem.Reason, m.mem.Cause = m.move.rec.Reason, m.move.rec.Cause
	// A run that is taken up again starts afresh on its first model.
	v := &m.mem.View
	v.Model, v.Streaks.Retries, v.Streaks.Failures, v.Streaks.Pauses, m.mem.Delay = 0, 0, 0, 0, 0
}

// closeStep leaves only the summaries of the current step.
func (m *Machine) closeStep() {
	v := &m.mem.View
	v.Recent = remember(v.Recent, m.move.summaries, v.Step.Verdicts)
	v.Step, m.mem.Status, m.move.summaries = guards.Step{}, nil, m.move.summaries[:0]
}

type snapshot struct {
	State states.State `json:"state"`
	memory
}

// MarshalJSON returns the machine's state, to carry a run to another process.
// To keep a run for longer, keep its records.
func (m *Machine) MarshalJSON() ([]byte, error) { return json.Marshal(snapshot{m.State(), m.mem}) }

// UnmarshalJSON loads a state into a machine that [NewMachine] made.
func (m *Machine) UnmarshalJSON(data []byte) error {
	var s snapshot
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if m.fsm == nil {
		return errors.New("a machine must be made by NewMachine")
	}
	if !slices.Contains(states.All(), s.State) || len(s.Status) != len(s.View.Step.Calls) || s.Prompted && s.Config == nil {
		return errors.New("this is not the state of a machine")
	}
	var loaded *setup
	if s.Config != nil {
		var err error
		if loaded, err = newSetup(*s.Config, m.own); err != nil {
			return err
		}
	}
	m.mem, m.setup = s.memory, loaded
	m.fsm.SetState(string(s.State))
	return nil
}
