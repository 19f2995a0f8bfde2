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
func phaseDiagram(w guards.Workflow, counts phaseCounts) drawing.Graph {
	order := phaseOrder(w)
	most := 0
	for _, n := range counts.moves {
		most = max(most, n)
	}
	d := drawing.Graph{Title: "The phases of an agent's run"}
	for i, name := range order {
		p := w.Phases[name]
		d.Nodes = append(d.Nodes, drawing.Node{ID: fmt.Sprint("p", i), Label: phaseLabel(name, p, counts.denied[name])})
		move := func(to string, by moveKind, label string) {
			link := drawing.Link{From: i, To: len(order), Arrow: drawing.NewArrow(drawing.Text(drawing.EdgeLine, label))}
			if to != "" {
				link.To = slices.Index(order, to)
			}
			if counts.moves != nil {
				link.Count(counts.moves[phaseMove{name, to, by}], most)
			}
			d.Links = append(d.Links, link)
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
	done := string(states.Done)
	d.Nodes = append(d.Nodes, drawing.Node{ID: done, Label: drawing.Label{drawing.Text(drawing.EdgeLine, done)}, End: true})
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

func phaseLabel(name string, p guards.Phase, denied int) drawing.Label {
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
	label := drawing.Label{drawing.Text(drawing.EdgeLine, name)}
	for _, note := range notes {
		label = append(label, drawing.Text(drawing.GuardLine, note))
	}
	if denied > 0 {
		label = append(label, drawing.Line{Kind: drawing.VerdictLine, Format: fmt.Sprintf("▲ denied ×%d", denied)})
	}
	return label
}
