// Package diagram draws the table of transitions, or a workflow's [Phases], as Mermaid,
// as Graphviz DOT, or as a finished SVG picture.
//
// Guards are named in brackets on the edges before which they are asked. With
// counts, an edge is the thicker the more often it was taken, one that was never
// taken is dashed and faint, and verdicts are marked with ▲. Names are only ever
// text, in every format.
package diagram

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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

// arrow is one transition with all that the formats say about it.
type arrow struct {
	transitions.Transition
	drawing.Arrow
	when string
}

// arrows returns an arrow for each state that each row leaves, in the table's order.
func (d Diagram) arrows() []arrow {
	most := 1
	for _, n := range d.Counts {
		most = max(most, n)
	}
	var all []arrow
	for _, row := range transitions.Table() {
		for i, from := range row.From {
			a := arrow{Transition: transitions.Transition{Edge: row.Edge, From: from, To: row.To}, when: row.When}
			a.Arrow = drawing.NewArrow(drawing.Line{Kind: drawing.EdgeLine, Format: string(row.Edge)})
			if d.Counts != nil {
				a.Count(max(d.Counts[a.Transition], 0), most)
			}
			// A row's guards are asked in the first of its states.
			if i == 0 && row.Hook != "" {
				a.Label = append(a.Label, guardLines(d.Guards[row.Hook])...)
			}
			verdicts := d.verdictLines(a.Transition)
			a.Label = append(a.Label, verdicts...)
			a.Marked = len(verdicts) > 0
			all = append(all, a)
		}
	}
	return all
}

// DOT returns a graph for Graphviz. The edges from a state to itself share an arrow.
func (d Diagram) DOT() string { return d.graph().DOT() }

// Mermaid returns a Mermaid state diagram or, with counts or verdicts, a flowchart:
// only there can an edge have a width and a colour. The edges from a state to itself
// share an arrow.
func (d Diagram) Mermaid() string {
	if d.Counts == nil && len(d.Verdicts) == 0 {
		return d.graph().MermaidStates()
	}
	return d.graph().Mermaid()
}

func (d Diagram) graph() drawing.Graph {
	var g drawing.Graph
	all := states.All()
	for _, s := range all {
		g.Nodes = append(g.Nodes, drawing.Node{ID: string(s), Label: drawing.Label{drawing.Text(drawing.EdgeLine, string(s))}, End: s.Ended()})
	}
	for _, a := range d.arrows() {
		g.Links = append(g.Links, drawing.Link{From: slices.Index(all, a.From), To: slices.Index(all, a.To), Arrow: a.Arrow})
	}
	return g
}

const wrapAt = 28 // bytes of a list of guards

func guardLines(names []string) []drawing.Line {
	var lines []drawing.Line
	for i, name := range names {
		name = drawing.ShortName(name)
		switch last := len(lines) - 1; {
		case i == 0:
			lines = append(lines, drawing.Line{Kind: drawing.GuardLine, Format: "["})
		case len(lines[last].String())+len(name) > wrapAt:
			lines[last].Format += ","
			lines = append(lines, drawing.Line{Kind: drawing.GuardLine})
		default:
			lines[last].Format += ", "
		}
		l := &lines[len(lines)-1]
		l.Format += "{}"
		l.Names = append(l.Names, name)
		if i == len(names)-1 {
			l.Format += "]"
		}
	}
	return lines
}

func (d Diagram) verdictLines(t transitions.Transition) []drawing.Line {
	counts := map[Verdict]int{}
	for v, n := range d.Verdicts {
		if edge, from := v.place(); edge == t.Edge && from == t.From && n > 0 {
			counts[Verdict{Guard: v.Guard, Action: v.Action}] += n
		}
	}
	var lines []drawing.Line
	for _, v := range slices.SortedFunc(maps.Keys(counts), func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.Guard, b.Guard), cmp.Compare(a.Action, b.Action))
	}) {
		format, names := "▲ {} {}", []string{drawing.ShortName(v.Guard), drawing.ShortName(v.Action)}
		if v.Guard == v.Action {
			format, names = "▲ {}", names[:1]
		}
		lines = append(lines, drawing.Line{Kind: drawing.VerdictLine, Format: format + fmt.Sprintf(" ×%d", counts[v]), Names: names})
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
