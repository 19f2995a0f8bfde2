package diagram

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/states"
)

// Mermaid returns a Mermaid state diagram or, with counts or verdicts, a
// flowchart: only there can an edge have a width and a colour. Mermaid draws one
// loop to a state, so the edges from a state to itself share an arrow.
func (d Diagram) Mermaid() string {
	arrows := joinLoops(d.arrows())
	var b strings.Builder
	if d.Counts == nil && len(d.Verdicts) == 0 {
		fmt.Fprintf(&b, "stateDiagram-v2\n    [*] --> %s\n", states.Wait)
		for _, a := range arrows {
			fmt.Fprintf(&b, "    %s --> %s: %s\n", a.From, a.To, a.Label.Mermaid())
		}
		return b.String()
	}
	b.WriteString("flowchart LR\n")
	for _, s := range states.All() {
		fmt.Fprintf(&b, "    %s(%[1]s)\n", s)
	}
	for _, a := range arrows {
		fmt.Fprintf(&b, "    %s -->|\"%s\"| %s\n", a.From, a.Label.Mermaid(), a.To)
	}
	fmt.Fprintf(&b, "    start((\" \")) --> %s\n", states.Wait)
	for i, a := range arrows {
		b.WriteString(a.LinkStyle(i))
	}
	return b.String()
}
