package diagram

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// AddGuards names the guards of a policy, which [guards.Resolve] has completed.
func (d *Diagram) AddGuards(p guards.Policy) {
	for _, g := range guards.Chain(p) {
		for hook, has := range map[transitions.Hook]bool{
			transitions.StopHook: is[guards.StopGuard](g), transitions.CallHook: is[guards.CallGuard](g),
			transitions.ResultHook: is[guards.ResultGuard](g), transitions.RequestHook: is[guards.RequestGuard](g),
		} {
			if has {
				d.nameGuard(hook, g.Name())
			}
		}
	}
}

func is[T guards.Guard](g guards.Guard) bool {
	_, ok := g.(T)
	return ok
}

func (d *Diagram) nameGuard(hook transitions.Hook, name string) {
	d.Guards = orEmpty(d.Guards)
	if !slices.Contains(d.Guards[hook], name) {
		d.Guards[hook] = append(d.Guards[hook], name)
	}
}

// AddRun names a run's guards, and counts its transitions and verdicts. Like a report, it
// takes the first halt only. A journal does not say which hooks a user's guard has, so such
// a guard is named where it gave a verdict.
func (d *Diagram) AddRun(records []fsm.Record) {
	config := finding.Sum(records).Config
	d.AddGuards(config.Policy)
	d.Counts = orEmpty(d.Counts)
	d.Verdicts = orEmpty(d.Verdicts)
	halted := false
	var taken []transitions.Transition
	for i := range records {
		before := len(taken)
		taken = append(taken, records[i].Edges...)
		for _, v := range records[i].Verdicts {
			// The machine's own verdicts only answer the calls that a stop leaves open.
			if finding.StandsIn(&v) || v.Action == guards.Remember || v.Action == guards.Halt && v.Ignored && halted {
				continue
			}
			halted = halted || v.Action == guards.Halt
			drawn := Verdict{Hook: v.Hook, Guard: v.Guard, Action: string(v.Action)}
			if at := before + finding.EdgeOf(&v, records[i].Edges); at >= 0 {
				drawn.On = taken[at]
			}
			d.Verdicts[drawn]++
			if slices.Contains(config.Guards, v.Guard) {
				d.nameGuard(v.Hook, v.Guard)
			}
		}
	}
	for _, t := range taken {
		d.Counts[t]++
	}
	if d.Workflow.Start != "" {
		d.addMoves(records)
	}
}

func orEmpty[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return m
}

// addMoves counts a run's moves between phases, and its denials in each.
func (d *Diagram) addMoves(records []fsm.Record) {
	d.moves = orEmpty(d.moves)
	d.denied = orEmpty(d.denied)
	var phase string
	var by moveKind
	for _, rec := range records {
		moved := false
		for _, v := range rec.Verdicts {
			// The verdict that follows an approval does not say what led to it.
			if v.Phase != "" && rec.Kind != fsm.EventApproval {
				by = kindOfMove(v.Hook, rec.Checks)
			}
			if finding.EntersPhase(&v) {
				d.moves[phaseMove{phase, v.Phase, by}]++
				phase = v.Phase
				moved = true
			}
			if v.Action == guards.Deny && rec.Kind == fsm.EventReply {
				d.denied[phase]++
			}
		}
		if rec.Reason == states.Completed && !moved {
			d.moves[phaseMove{from: phase}]++
		}
	}
}

func kindOfMove(hook transitions.Hook, checks []guards.Check) moveKind {
	switch {
	case hook == transitions.ResultHook:
		return byCall
	case hook == transitions.StopHook && !slices.ContainsFunc(checks, func(c guards.Check) bool { return !c.Passed }):
		return byAnswer
	}
	return byFailure
}
