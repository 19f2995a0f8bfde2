package fsm

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/core/moment"
)

// A keeper is a built-in guard with state of its own. It is a value that never changes,
// and its exported fields are that state. The machine holds it, and knows nothing of it.
type keeper interface {
	// Fold returns the guard as it is after a moment, or nil if that changes nothing.
	Fold(v *guards.View, m moment.Moment) guards.Guard
}

// fold lets each keeper take in a moment.
func (mv *move) fold(m moment.Moment) {
	for place, g := range mv.Chain {
		k, keeps := g.(keeper)
		if !keeps {
			continue
		}
		next := k.Fold(&mv.View, m)
		if next == nil {
			continue
		}
		if !mv.ownsChain {
			mv.Chain = slices.Clone(mv.Chain)
			mv.ownsChain = true
		}
		mv.Chain[place] = next
	}
}

// keptBy returns the states of a chain's keepers, by their names.
func keptBy(chain []guards.Guard) (map[string]json.RawMessage, error) {
	kept := map[string]json.RawMessage{}
	for _, g := range chain {
		if _, keeps := g.(keeper); keeps {
			state, err := json.Marshal(g)
			if err != nil {
				return nil, err
			}
			kept[g.Name()] = state
		}
	}
	return kept, nil
}

// withKept returns a copy of a fresh chain whose keepers have these states.
func withKept(chain []guards.Guard, kept map[string]json.RawMessage) ([]guards.Guard, error) {
	chain = slices.Clone(chain)
	for place, g := range chain {
		if _, keeps := g.(keeper); !keeps || kept[g.Name()] == nil {
			continue
		}
		loaded := reflect.New(reflect.TypeOf(g))
		loaded.Elem().Set(reflect.ValueOf(g))
		if err := json.Unmarshal(kept[g.Name()], loaded.Interface()); err != nil {
			return nil, fmt.Errorf("the state of the guard %q: %w", g.Name(), err)
		}
		chain[place] = loaded.Elem().Interface().(guards.Guard)
	}
	return chain, nil
}

// takeChain puts the guards of a new setup in the place of the old ones, with their states.
func (mv *move) takeChain() {
	kept, err := keptBy(mv.Chain)
	if err == nil {
		mv.Chain, err = withKept(mv.setup.chain, kept)
	}
	mv.ownsChain = true
	mv.err = err
}
