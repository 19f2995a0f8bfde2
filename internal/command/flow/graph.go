package flow

import (
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/command/summary"
)

// Edge is an arrow of the drawing, with the runs that took it.
type Edge struct {
	Name string `json:"name"`
	Runs []int  `json:"runs"` // by their places in the flow
}

// Graph returns the drawing, and an Edge for each of its links, whose id is its place among them.
func (f *Flow) Graph() (drawing.Graph, []Edge) {
	c := f.count()
	order := c.order()
	shown := c.shownEdges(order)
	g := drawing.Graph{Title: "The order in which the runs call their tools", Counted: true, Caption: c.caption(shown)}
	for i, s := range order {
		g.Nodes = append(g.Nodes, drawing.Node{ID: fmt.Sprint("s", i), Label: c.label(s), End: s.kind == kindEnd})
	}
	edges := []Edge{}
	for i, e := range shown {
		t := c.edges[e]
		label := drawing.Label{{Kind: drawing.EdgeLine}}
		if c.parts(e) {
			label = append(label, drawing.Text(drawing.VerdictLine, "▲ "+t.failures()))
		} else if t.Split != nil {
			label = append(label, drawing.Text(drawing.GuardLine, t.failures()))
		}
		name := text.Line(e.from.name + " → " + e.to.name)
		g.Links = append(g.Links, drawing.Link{
			From: slices.Index(order, e.from), To: slices.Index(order, e.to), Label: label, Count: t.times,
			ID: fmt.Sprint(i), Hint: drawing.ShortName(e.from.name) + " → " + drawing.ShortName(e.to.name),
		})
		edges = append(edges, Edge{name, t.runs})
	}
	return g, edges
}

func (t *traffic) failures() string {
	return fmt.Sprintf("%.0f%% failed", 100*float64(t.Failed)/float64(t.Good+t.Failed))
}

func (c counts) label(s state) drawing.Label {
	name, t := s.name, c.states[s]
	if s.kind == kindOthers {
		name = summary.Count(c.folded, "other tool")
	}
	size := summary.Count(t.Runs, "run")
	if s.kind == kindTool || s.kind == kindOthers {
		size = summary.Count(t.times, "call") + ", " + size
	}
	return drawing.Label{drawing.Text(drawing.EdgeLine, name), {Kind: drawing.GuardLine, Text: size}}
}

// caption says what the marks mean, and how much is not drawn.
func (c counts) caption(shown []edge) (caption drawing.Label) {
	if all := c.states[prompt]; all.Split != nil {
		caption = append(caption, drawing.Line{Kind: drawing.GuardLine, Text: fmt.Sprintf(
			"Of all runs, %s. ▲ marks an edge whose runs failed clearly more often than the others that came to its state.", all.failures())})
	}
	steps, hidden := 0, 0
	for e, t := range c.edges {
		steps += t.times
		if !slices.Contains(shown, e) {
			hidden += t.times
		}
	}
	if hidden > 0 {
		caption = append(caption, drawing.Line{Kind: drawing.GuardLine, Text: fmt.Sprintf(
			"Folded away are %s, with %s of the %s moves.", summary.Count(len(c.edges)-len(shown), "rarer edge"), summary.Number(hidden), summary.Number(steps))})
	}
	return caption
}
