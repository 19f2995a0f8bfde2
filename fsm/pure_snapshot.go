package fsm

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/states"
)

type snapshot struct {
	memory
	Kept map[string]json.RawMessage `json:"kept,omitempty"`
}

// MarshalJSON returns the machine's state, to carry a run to another process.
// To keep a run for longer, keep its records.
func (m *Machine) MarshalJSON() ([]byte, error) {
	kept, err := keptBy(m.mem.Chain)
	if err != nil {
		return nil, err
	}
	return json.Marshal(snapshot{m.mem, kept})
}

// Digest is equal for machines of one setup that know the same, however many records
// have brought them there. It first gives blur a copy of the view, in which to replace
// whatever the caller takes for no difference. Blur must not write into the view's lists.
func (m *Machine) Digest(blur func(*guards.View)) uint64 {
	s := snapshot{memory: m.mem}
	s.Config = nil
	s.Seq = 0
	blur(&s.View)
	// A state is plain data, which always has a JSON form.
	s.Kept, _ = keptBy(m.mem.Chain)
	data, _ := json.Marshal(&s)
	return digest.Bytes(data)
}

// UnmarshalJSON loads a state into a machine, which keeps its guards.
func (m *Machine) UnmarshalJSON(data []byte) error {
	var s snapshot
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	if !slices.Contains(states.All(), s.State) || len(s.Status) != len(s.View.Step.Calls) || s.Prompted && s.Config == nil {
		return errors.New("this is not the state of a machine")
	}
	if s.Kept == nil {
		s.migrate(data)
	}
	var loaded *setup
	if s.Config != nil {
		var err error
		if loaded, err = newSetup(*s.Config, m.own); err != nil {
			return err
		}
		if s.Chain, err = withKept(loaded.chain, s.Kept); err != nil {
			return err
		}
	}
	m.mem = s.memory
	m.setup = loaded
	return nil
}

// migrate reads the phases of a state that an earlier release saved. Temporal's histories
// hold such states, and a phase in one may be waiting for approval.
func (s *snapshot) migrate(data []byte) {
	var old struct {
		View struct {
			Ledger struct {
				Phases struct {
					Entering, Entrance string
					Entered, Steps     int
				}
			}
		}
	}
	_ = json.Unmarshal(data, &old) // The state is JSON, and what it lacks stays empty.
	phases := old.View.Ledger.Phases
	s.View.Entering = phases.Entering
	s.Entrance = phases.Entrance
	s.View.Totals.PromptPhases = phases.Entered
	s.View.Totals.PhaseSteps = phases.Steps
}
