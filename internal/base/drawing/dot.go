package drawing

import (
	"fmt"
	"strings"
)

// Graphviz reads entities and backslash sequences in a quoted label.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// DOTHead opens a graph.
const DOTHead = `digraph agentfsm {
  graph [nodesep=0.5];
  node [shape=box, style=rounded, fontname="Helvetica"];
  edge [fontname="Helvetica", fontsize=10];
  start [shape=point, width=0.12];
`

func (label Label) dot() string {
	s := ""
	for _, l := range label {
		// The spaces keep a label off its own line and the next.
		s += "  " + l.text(dotEscaper.Replace) + `  \l`
	}
	return s
}

// DOTAttributes returns what stands in brackets after an edge.
func (a Arrow) DOTAttributes() string {
	attributes := fmt.Sprintf(`label="%s", color=%q, penwidth=%g`, a.Label.dot(), a.Colour(), a.Width)
	if a.Unused {
		attributes += ", style=dashed"
	}
	if a.Marked {
		attributes += fmt.Sprintf(", fontcolor=%q", verdictColour)
	} else if a.Unused {
		attributes += fmt.Sprintf(", fontcolor=%q", edgeColour)
	}
	return attributes
}
