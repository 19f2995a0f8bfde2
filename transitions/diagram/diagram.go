// Package diagram draws the table of transitions, or a workflow's phases, as Mermaid,
// as Graphviz DOT, or as a finished SVG picture.
//
// Guards are named in brackets on the edges before which they are asked. With
// counts, an edge is the thicker the more often it was taken, one that was never
// taken is dashed and faint, and verdicts are marked with ▲. Names are only ever
// text, in every format.
package diagram

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// Diagram is what is drawn on top of the table. The zero value draws it bare.
type Diagram struct {
	// Guards names the active guards of each hook, in the order in which they are asked.
	Guards map[transitions.Hook][]string
	// Counts says how often runs took each transition. If it is nil, no edge has a count.
	Counts map[transitions.Transition]int
	// Verdicts says how often each verdict was given.
	Verdicts map[Verdict]int
	// Workflow, if it is set, is drawn in place of the table: its phases, with the
	// conditions of their branches.
	Workflow guards.Workflow

	moves  map[phaseMove]int
	denied map[string]int // calls, by phase
}

// Verdict is a kind of verdict, such as a "notice" by "repeat" at the call hook.
// A nudge, retry or halt is drawn on the edge of that name, even if no run obeyed
// it. Any other is drawn on the transition On or, without one, on the edge of its hook.
type Verdict struct {
	Hook   transitions.Hook
	Guard  string
	Action string
	On     transitions.Transition
}

// DOT returns a graph for Graphviz. The edges from a state to itself share an arrow.
func (d Diagram) DOT() string { return d.graph().DOT() }

// Mermaid returns a Mermaid state diagram or, with counts, verdicts or phases, a flowchart:
// only there can an edge have a width and a colour. The edges from a state to itself
// share an arrow.
func (d Diagram) Mermaid() string {
	if d.Counts == nil && len(d.Verdicts) == 0 && d.Workflow.Start == "" {
		return d.graph().MermaidStates()
	}
	return d.graph().Mermaid()
}

// In the picture, WAIT is a tall box on the left, the states of a call stand in the
// middle, and the ends on the right. The lanes are from the top.
var (
	columns = map[states.State]int{states.TPre: 1, states.Tool: 1, states.Done: 2, states.Errs: 2}
	lanes   = map[string]int{
		"finish WAIT": 0, "prompt DONE": 1,
		"call WAIT": 2, "halt TPRE": 2, "run TPRE": 3, "return TOOL": 4, "halt TOOL": 4,
		"fail WAIT": 5, "halt WAIT": 6, "prompt ERRS": 7,
		"nudge WAIT": 8, "retry WAIT": 9, "prompt WAIT": 10,
	}
)

// SVG returns a finished picture that follows the reader's light or dark theme.
// To let a page light them up, states have the attribute data-state, and arrows
// data-edge and data-from.
func (d Diagram) SVG() string {
	g := d.graph()
	if d.Workflow.Start != "" {
		return g.SVG()
	}
	var ofNodes, ofLinks []int
	for _, s := range states.All() {
		ofNodes = append(ofNodes, columns[s])
	}
	for _, l := range g.Links {
		ofLinks = append(ofLinks, lanes[l.ID+" "+g.Nodes[l.From].ID])
	}
	return g.SVGInLanes(ofNodes, ofLinks)
}

func stateNode(s states.State) drawing.Node {
	return drawing.Node{ID: string(s), Label: drawing.Label{drawing.Text(drawing.EdgeLine, string(s))}, End: s.Ended()}
}

// graph has a link for each state that each row of the table leaves.
func (d Diagram) graph() drawing.Graph {
	if d.Workflow.Start != "" {
		return d.phaseGraph()
	}
	g := drawing.Graph{Title: "The states and edges of an agent's run", Counted: d.Counts != nil}
	all := states.All()
	for _, s := range all {
		g.Nodes = append(g.Nodes, stateNode(s))
	}
	for _, row := range transitions.Table() {
		for i, from := range row.From {
			t := transitions.Transition{Edge: row.Edge, From: from, To: row.To}
			label := drawing.Label{drawing.Text(drawing.EdgeLine, string(row.Edge))}
			// A row's guards are asked in the first of its states.
			if i == 0 && row.Hook != "" {
				label = append(label, guardLines(d.Guards[row.Hook])...)
			}
			g.Links = append(g.Links, drawing.Link{
				From: slices.Index(all, from), To: slices.Index(all, row.To), Label: append(label, d.verdictLines(t)...),
				Count: max(d.Counts[t], 0), ID: string(row.Edge), Hint: fmt.Sprintf("%s to %s: %s", from, row.To, row.When),
			})
		}
	}
	return g
}

func guardLines(names []string) drawing.Label {
	if len(names) == 0 {
		return nil
	}
	var short []string
	for _, name := range names {
		short = append(short, drawing.ShortName(name))
	}
	return drawing.Label{{Kind: drawing.GuardLine, Text: "[" + strings.Join(short, ", ") + "]"}}.Wrap(31)
}

func (d Diagram) verdictLines(t transitions.Transition) (lines drawing.Label) {
	counts := map[string]int{}
	for v, n := range d.Verdicts {
		name := drawing.ShortName(v.Guard)
		if v.Guard != v.Action {
			name += " " + drawing.ShortName(v.Action)
		}
		if edge, from := v.place(); edge == t.Edge && from == t.From && n > 0 {
			counts[name] += n
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, drawing.Text(drawing.VerdictLine, fmt.Sprintf("▲ %s ×%d", name, counts[name])))
	}
	return lines
}

// place returns the edge that v is drawn on, and the state that it leaves.
func (v Verdict) place() (transitions.Edge, states.State) {
	table := transitions.Table()
	i := slices.IndexFunc(table, func(r transitions.Row) bool { return r.Hook == v.Hook })
	if i < 0 || v.Hook == "" {
		return "", ""
	}
	switch edge := transitions.Edge(v.Action); {
	case edge == transitions.Nudge, edge == transitions.Retry, edge == transitions.Halt:
		return edge, table[i].From[0]
	case v.On.Edge != "":
		return v.On.Edge, v.On.From
	default:
		return table[i].Edge, table[i].From[0]
	}
}
