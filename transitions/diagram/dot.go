package diagram

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/states"
)

// Graphviz reads entities and backslash sequences in a quoted label.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

const dotHead = `digraph agentfsm {
  graph [nodesep=0.5];
  node [shape=box, style=rounded, fontname="Helvetica"];
  edge [fontname="Helvetica", fontsize=10];
  start [shape=point, width=0.12];
`

// DOT returns a graph for Graphviz. The edges from a state to itself share an
// arrow, because Graphviz draws loops through one another's labels.
func (d Diagram) DOT() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s  start -> %s;\n", dotHead, states.Wait)
	for _, s := range states.All() {
		if s.Ended() {
			fmt.Fprintf(&b, "  %s [peripheries=2];\n", s)
		}
	}
	for _, a := range joinLoops(d.arrows()) {
		fmt.Fprintf(&b, "  %s -> %s [%s];\n", a.From, a.To, a.dotAttributes())
	}
	return b.String() + "}\n"
}

func dotLabel(lines []line) string {
	label := ""
	for _, l := range lines {
		// The spaces keep a label off its own line and the next.
		label += "  " + l.text(dotEscaper.Replace) + `  \l`
	}
	return label
}

func (a arrow) dotAttributes() string {
	attributes := fmt.Sprintf(`label="%s", color=%q, penwidth=%g`, dotLabel(a.label), a.colour(), a.width)
	if a.unused {
		attributes += ", style=dashed"
	}
	if a.marked {
		attributes += fmt.Sprintf(", fontcolor=%q", verdictColour)
	} else if a.unused {
		attributes += fmt.Sprintf(", fontcolor=%q", edgeColour)
	}
	return attributes
}
