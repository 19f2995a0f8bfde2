package fsm

import "slices"

// Clone returns a machine that stands where m does, and goes its own way from there.
// It only reads m, so many goroutines may clone one machine at once.
func (m *Machine) Clone() *Machine {
	clone := NewMachine(m.own...)
	clone.fsm.SetState(m.fsm.Current())
	clone.setup = m.setup
	clone.mem = m.mem
	// Moves append to these lists, and two machines must not do so in one array.
	clone.mem.View.Recent = slices.Clip(m.mem.View.Recent)
	clone.mem.View.Step.Verdicts = slices.Clip(m.mem.View.Step.Verdicts)
	return clone
}
