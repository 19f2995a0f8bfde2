package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// A phaseMove is one way from a phase to another, or to DONE if to is empty.
type phaseMove struct {
	from, to string
	by       moveKind
}

type moveKind int

const (
	byAnswer moveKind = iota
	byCall
	byFailure
)

// phaseCounts says what runs did under a workflow.
type phaseCounts struct {
	moves  map[phaseMove]int
	denied map[string]int // calls, by phase
}

func (c *phaseCounts) add(records []fsm.Record) {
	if c.moves == nil {
		c.moves = map[phaseMove]int{}
		c.denied = map[string]int{}
	}
	var phase string
	var by moveKind
	for _, rec := range records {
		moved := false
		for _, v := range rec.Verdicts {
			// The verdict that follows an approval does not say what led to it.
			if v.Phase != "" && rec.Kind != fsm.EventApproval {
				by = kindOfMove(v.Hook, rec.Checks)
			}
			if v.Action == guards.Enter || v.Phase != "" && v.Ignored {
				c.moves[phaseMove{phase, v.Phase, by}]++
				phase = v.Phase
				moved = true
			}
			if v.Action == guards.Deny && rec.Kind == fsm.EventReply {
				c.denied[phase]++
			}
		}
		if rec.Reason == states.Completed && !moved {
			c.moves[phaseMove{from: phase}]++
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

// phaseDiagram returns the drawing of a workflow that has been checked.
func phaseDiagram(w guards.Workflow, counts phaseCounts) drawing.Phases {
	order := phaseOrder(w)
	d := drawing.Phases{Counted: counts.moves != nil}
	for i, name := range order {
		p := w.Phases[name]
		d.Phases = append(d.Phases, drawing.Phase{Name: name, Notes: phaseNotes(p), Denied: counts.denied[name]})
		move := func(to string, by moveKind, label string) {
			place := len(order)
			if to != "" {
				place = slices.Index(order, to)
			}
			d.Moves = append(d.Moves, drawing.Move{From: i, To: place, Label: label, Count: counts.moves[phaseMove{name, to, by}]})
		}
		move(p.Next, byAnswer, "answer")
		toolsTo := map[string][]string{}
		for _, tool := range slices.Sorted(maps.Keys(p.After)) {
			toolsTo[p.After[tool]] = append(toolsTo[p.After[tool]], tool)
		}
		for _, to := range slices.Sorted(maps.Keys(toolsTo)) {
			move(to, byCall, "after "+strings.Join(toolsTo[to], ", "))
		}
		if p.OnFail != "" {
			move(p.OnFail, byFailure, "on failure")
		}
	}
	d.Phases = append(d.Phases, drawing.Phase{Name: string(states.Done), End: true})
	return d
}

// phaseOrder puts each phase just before the one that it most likely leads to.
func phaseOrder(w guards.Workflow) []string {
	var order []string
	var visit func(name string)
	visit = func(name string) {
		if name == "" || slices.Contains(order, name) {
			return
		}
		order = append(order, name)
		p := w.Phases[name]
		visit(p.Next)
		for _, tool := range slices.Sorted(maps.Keys(p.After)) {
			visit(p.After[tool])
		}
		visit(p.OnFail)
	}
	visit(w.Start)
	return order
}

func phaseNotes(p guards.Phase) []string {
	notes := []string{"tools: " + cmp.Or(strings.Join(p.Tools, ", "), "all")}
	if p.Check != "" {
		notes = append(notes, "check: "+p.Check)
	}
	if p.Steps > 0 {
		notes = append(notes, fmt.Sprintf("steps: %d", p.Steps))
	}
	if p.Approval != nil && *p.Approval {
		notes = append(notes, "needs approval")
	}
	return notes
}
