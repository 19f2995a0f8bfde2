package viewer

import (
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
	"github.com/agentfsm/agentfsm/transitions"
	"github.com/agentfsm/agentfsm/transitions/diagram"
)

// PolicyDiagram names the guards of a resolved policy on the table's edges.
func PolicyDiagram(p guards.Policy) diagram.Diagram {
	names := map[transitions.Hook][]string{}
	for _, g := range guards.Chain(p) {
		for hook, has := range map[transitions.Hook]bool{
			transitions.StopHook: is[guards.StopGuard](g), transitions.CallHook: is[guards.CallGuard](g),
			transitions.ResultHook: is[guards.ResultGuard](g), transitions.RequestHook: is[guards.RequestGuard](g),
		} {
			if has {
				names[hook] = append(names[hook], g.Name())
			}
		}
	}
	return diagram.Diagram{Guards: names}
}

func is[T guards.Guard](g guards.Guard) bool {
	_, ok := g.(T)
	return ok
}

// RunDiagram counts a run's transitions and verdicts. Like a report, it takes the
// first halt only. A journal does not say which hooks a user's guard has, so such
// a guard is named where it gave a verdict.
func RunDiagram(records []fsm.Record) diagram.Diagram {
	config := finding.Sum(records).Config
	d := PolicyDiagram(config.Policy)
	d.Counts = map[transitions.Transition]int{}
	d.Verdicts = map[diagram.Verdict]int{}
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
			drawn := diagram.Verdict{Hook: v.Hook, Guard: v.Guard, Action: string(v.Action)}
			if at := before + edgeOf(v, records[i].Edges); at >= 0 {
				drawn.On = taken[at]
			}
			d.Verdicts[drawn]++
			if slices.Contains(config.Guards, v.Guard) {
				nameGuard(d, v.Hook, v.Guard)
			}
		}
	}
	for _, t := range taken {
		d.Counts[t]++
	}
	return d
}

// AddDiagram adds one run's diagram to a sum, whose zero value is empty.
func AddDiagram(sum *diagram.Diagram, run diagram.Diagram) {
	if sum.Counts == nil {
		sum.Guards = map[transitions.Hook][]string{}
		sum.Counts = map[transitions.Transition]int{}
		sum.Verdicts = map[diagram.Verdict]int{}
	}
	for hook, names := range run.Guards {
		for _, name := range names {
			nameGuard(*sum, hook, name)
		}
	}
	for t, n := range run.Counts {
		sum.Counts[t] += n
	}
	for v, n := range run.Verdicts {
		sum.Verdicts[v] += n
	}
}

func nameGuard(d diagram.Diagram, hook transitions.Hook, name string) {
	if !slices.Contains(d.Guards[hook], name) {
		d.Guards[hook] = append(d.Guards[hook], name)
	}
}
