package diagram

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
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

// A way is one arrow out of a phase. Its label has each exit that takes it.
type way struct {
	to    string
	by    moveKind
	label drawing.Label
}

// waysOut returns the ways out of a phase, the likeliest first.
func waysOut(p guards.Phase) (ways []way) {
	add := func(by moveKind, event string, b guards.Branch, isElse bool) {
		i := slices.IndexFunc(ways, func(w way) bool { return w.to == b.To && w.by == by })
		if i < 0 {
			i = len(ways)
			ways = append(ways, way{to: b.To, by: by})
		}
		ways[i].label = append(ways[i].label, drawing.Text(drawing.EdgeLine, event))
		if b.When != "" || isElse {
			ways[i].label = append(ways[i].label, drawing.Text(drawing.GuardLine, "["+cmp.Or(strings.Join(strings.Fields(b.When), " "), "else")+"]"))
		}
	}
	for i, b := range p.NextWhen {
		add(byAnswer, "answer", b, i > 0)
	}
	if p.Next != "" || p.MayEnd() {
		add(byAnswer, "answer", guards.Branch{To: p.Next}, len(p.NextWhen) > 0)
	}
	toolsTo := map[string][]string{}
	for _, tool := range slices.Sorted(maps.Keys(p.After)) {
		toolsTo[p.After[tool]] = append(toolsTo[p.After[tool]], tool)
	}
	for _, to := range slices.Sorted(maps.Keys(toolsTo)) {
		add(byCall, "after "+strings.Join(toolsTo[to], ", "), guards.Branch{To: to}, false)
	}
	for _, tool := range slices.Sorted(maps.Keys(p.AfterWhen)) {
		for i, b := range p.AfterWhen[tool] {
			add(byCall, "after "+tool, b, i > 0)
		}
	}
	if p.OnFail != "" {
		add(byFailure, "on failure", guards.Branch{To: p.OnFail}, false)
	}
	return ways
}

func (d Diagram) phaseGraph() drawing.Graph {
	order := phaseOrder(d.Workflow, d.Workflow.Start, nil)
	g := drawing.Graph{Title: "The phases of an agent's run", Counted: d.moves != nil}
	for i, name := range order {
		p := d.Workflow.Phases[name]
		g.Nodes = append(g.Nodes, drawing.Node{ID: fmt.Sprint("p", i), Label: phaseLabel(name, p, d.denied[name])})
		for _, w := range waysOut(p) {
			link := drawing.Link{From: i, To: len(order), Label: w.label, Count: d.moves[phaseMove{name, w.to, w.by}]}
			if w.to != "" {
				link.To = slices.Index(order, w.to)
			}
			g.Links = append(g.Links, link)
		}
	}
	g.Nodes = append(g.Nodes, stateNode(states.Done))
	return g
}

// phaseOrder adds a phase and those after it to order, each just before the one that it
// most likely leads to.
func phaseOrder(w guards.Workflow, name string, order []string) []string {
	if name == "" || slices.Contains(order, name) {
		return order
	}
	order = append(order, name)
	for _, way := range waysOut(w.Phases[name]) {
		order = phaseOrder(w, way.to, order)
	}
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
		label = append(label, drawing.Text(drawing.VerdictLine, fmt.Sprintf("▲ denied ×%d", denied)))
	}
	return label
}
