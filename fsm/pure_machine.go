package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/states"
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
// A [Session] does the last three for you. A machine's state is small and bounded,
// and survives a round trip through JSON.
type Machine struct {
	own   []guards.Guard
	setup *setup
	mem   memory

	// planned is the move that has been worked out, and that commit would make.
	planned move
	// prepared, if it is set, serves for the next configure event. It lets the runs
	// of one agent share their compiled schemas.
	prepared *setup
}

// memory is all that a machine knows.
type memory struct {
	State    states.State  `json:"state"`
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
	// Escalates says that the halt which ended the run ends the runs above it too, and
	// HaltedBy names the guard that gave it.
	Escalates bool   `json:"escalates,omitempty"`
	HaltedBy  string `json:"halted_by,omitempty"`
	// Chain holds the guards in the order in which they are asked, each as it now is.
	Chain []guards.Guard `json:"-"`
	// States holds what each of the user's guards has asked to remember, by its name, and
	// StepStates the same as it was when the step began.
	States     map[string]string `json:"states,omitempty"`
	StepStates map[string]string `json:"step_states,omitempty"`
	// Entrance is the user turn with which the phase that waits will begin.
	Entrance string `json:"entrance,omitempty"`
	// Halvings counts how often the turns for one summary were too many for a request.
	Halvings int `json:"halvings,omitempty"`
	// Asides holds what the driver has said of the step's calls, by their index.
	Asides map[int]aside `json:"asides,omitempty"`
	// PromptBulk is what the latest prompt's attachments take up of the context.
	PromptBulk int `json:"prompt_bulk,omitempty"`
	// Unread is set while a message that steers the run has yet to join the history.
	Unread bool `json:"unread,omitempty"`
}

// unshare gives a copy of a memory its own copies of the lists whose elements a
// move changes. A move only appends to the other lists, or replaces them whole.
func (mem *memory) unshare() {
	mem.Status = slices.Clone(mem.Status)
	mem.View.Step.Calls = slices.Clone(mem.View.Step.Calls)
}

// status is where one call of the current step stands. Saved states hold these
// numbers, so a new one goes at the end.
type status int

const (
	cleared      status = iota // it may run
	waiting                    // it needs approval
	started                    // it may have had its side effect
	answered                   // it has its result
	waitingAgain               // it has started, and needs approval to run again
)

func (s status) waits() bool { return s == waiting || s == waitingAgain }

func (s status) hasStarted() bool { return s == started || s == waitingAgain }

// firstOpen returns the place of the first call that has no result, or -1.
func (mem *memory) firstOpen() int {
	return slices.IndexFunc(mem.Status, func(s status) bool { return s != answered })
}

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

// NewMachine returns a machine in WAIT. Deciding needs each of the user's own
// guards that the run's [Config] names; applying records needs none.
func NewMachine(own ...guards.Guard) *Machine {
	return &Machine{own: own, mem: memory{State: states.Wait}}
}

// Clone returns a machine that stands where m does, and goes its own way from there.
// It only reads m, so many goroutines may clone one machine at once.
func (m *Machine) Clone() *Machine {
	clone := &Machine{own: m.own, setup: m.setup, mem: m.mem}
	// Moves append to these lists, and two machines must not do so in one array.
	clone.mem.View.Recent = slices.Clip(m.mem.View.Recent)
	clone.mem.View.Step.Verdicts = slices.Clip(m.mem.View.Step.Verdicts)
	return clone
}

// State returns where the run stands.
func (m *Machine) State() states.State { return m.mem.State }

// Policy returns the run's resolved policy, which must not be changed.
func (m *Machine) Policy() guards.Policy {
	if m.setup == nil {
		return guards.Policy{}
	}
	return m.setup.Policy
}

// Totals returns the run's counts so far.
func (m *Machine) Totals() guards.Totals { return m.mem.View.Totals }

// Decide asks the guards about an event, and returns the record of what should
// happen. It changes nothing.
func (m *Machine) Decide(ev Event) (Record, error) {
	rec, err := m.decide(&ev)
	if err != nil {
		return Record{}, err
	}
	return *rec, nil
}

// decide returns the planned move's own record, which the next move overwrites.
func (m *Machine) decide(ev *Event) (*Record, error) {
	clean(ev)
	return &m.planned.rec, m.plan(ev, nil)
}

// Apply takes a record's edges and obeys its verdicts. It asks no guard, so a
// record stays good however guards change.
func (m *Machine) Apply(rec Record) error {
	if due := m.mem.Seq + 1; rec.Seq != due {
		return &MisfitError{rec.Kind, m.State(), fmt.Sprintf("it is record %d, and record %d is due", rec.Seq, due)}
	}
	if err := m.plan(&rec.Event, &decision{rec.Edges, rec.Verdicts}); err != nil {
		return err
	}
	return m.commit()
}

// Step decides and applies, for a host that has nothing to write down.
func (m *Machine) Step(ev Event) (Record, error) {
	rec, err := m.decide(&ev)
	if err != nil {
		return Record{}, err
	}
	return *rec, m.commit()
}

// plan works out the move for an event, on a copy of the machine's memory. The
// verdicts come from the recorded decision, or from the guards if that is nil.
func (m *Machine) plan(ev *Event, recorded *decision) error {
	at := m.State()
	if err := m.fits(ev, at); err != nil {
		return &MisfitError{ev.Kind, at, err.Error()}
	}
	setup, err := m.setupFor(ev)
	if err != nil {
		return err
	}
	// A run can always be cancelled or steered, even by a program that lacks its guards.
	needsGuards := ev.Kind != EventCancel && (ev.Kind != EventSteer || at == states.Done)
	if recorded == nil && setup.missing != "" && needsGuards {
		return fmt.Errorf("the run needs the guard %q, which is missing", setup.missing)
	}
	mv := &m.planned
	mv.memory = m.mem
	mv.unshare()
	mv.rec = Record{Event: *ev}
	mv.course = course{setup: setup, recorded: recorded}
	if err := mv.workOut(); err != nil {
		return &MisfitError{ev.Kind, at, err.Error()}
	}
	return nil
}

// commit makes the planned move.
func (m *Machine) commit() error {
	if err := carry(m.mem.State, m.planned.rec.Edges); err != nil {
		return err
	}
	m.mem = m.planned.memory
	m.setup = m.planned.setup
	return nil
}
