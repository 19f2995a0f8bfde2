package diagram

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
)

// DOT returns a graph for Graphviz. The edges from a state to itself share an
// arrow, because Graphviz draws loops through one another's labels.
func (d Diagram) DOT() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s  start -> %s;\n", drawing.DOTHead, states.Wait)
	for _, s := range states.All() {
		if s.Ended() {
			fmt.Fprintf(&b, "  %s [peripheries=2];\n", s)
		}
	}
	for _, a := range joinLoops(d.arrows()) {
		fmt.Fprintf(&b, "  %s -> %s [%s];\n", a.From, a.To, a.DOTAttributes())
	}
	return b.String() + "}\n"
}
