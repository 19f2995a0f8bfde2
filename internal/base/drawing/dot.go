package drawing

import (
	"fmt"
	"strings"
)

// Graphviz reads entities and backslash sequences in a quoted label.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

const dotHead = `digraph agentfsm {
  graph [nodesep=0.5, fontname="Helvetica", fontsize=10, label="%s"];
  node [shape=box, style=rounded, fontname="Helvetica", fontsize=11];
  edge [fontname="Helvetica", fontsize=10];
  start [shape=point, width=0.12];
  start -> %s;
`

// DOT returns a graph for Graphviz.
func (g Graph) DOT() string {
	var b strings.Builder
	fmt.Fprintf(&b, dotHead, g.Caption.dot(), g.Nodes[0].ID)
	for _, n := range g.Nodes {
		fmt.Fprintf(&b, `  %s [label="%s"`, n.ID, n.Label.dot())
		if n.End {
			b.WriteString(", peripheries=2")
		}
		b.WriteString("];\n")
	}
	for _, l := range g.joinLoops() {
		fmt.Fprintf(&b, "  %s -> %s [%s];\n", g.Nodes[l.From].ID, g.Nodes[l.To].ID, l.dotAttributes())
	}
	return b.String() + "}\n"
}

func (label Label) dot() string {
	s := ""
	for _, l := range label.Wrap(64) {
		// The spaces keep a label off its own line and the next.
		s += "  " + dotEscaper.Replace(l.Text) + `  \l`
	}
	return s
}

func (a arrow) dotAttributes() string {
	attributes := fmt.Sprintf(`label="%s", color=%q, penwidth=%g`, a.Label.dot(), a.colour(), a.width)
	if a.unused {
		attributes += ", style=dashed"
	}
	if a.marked() {
		attributes += fmt.Sprintf(", fontcolor=%q", verdictColour)
	} else if a.unused {
		attributes += fmt.Sprintf(", fontcolor=%q", edgeColour)
	}
	return attributes
}
