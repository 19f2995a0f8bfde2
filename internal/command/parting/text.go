package parting

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/contrast"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// mostShown bounds the differences that are printed for the setup, and for the step.
const mostShown = 4

// String gives the parting for people.
func (p Parting) String() string {
	var s strings.Builder
	if len(p.Setup) > 0 {
		s.WriteString("The setups differ.\n" + list(p.Setup) + "\n")
	}
	switch {
	case p.Step > 0:
		fmt.Fprintf(&s, "The runs part at step %d.\n%s", p.Step, list(p.Differences))
	case p.Same:
		s.WriteString("The runs are the same.\n")
	default:
		s.WriteString("The steps are the same.\n")
	}
	fmt.Fprintf(&s, "\nA %s\nB %s\n", p.A, p.B)
	return s.String()
}

func list(differences []Difference) string {
	var s strings.Builder
	for _, d := range differences[:min(len(differences), mostShown)] {
		a, b := contrast.Excerpts(*cmp.Or(d.A, new("")), *cmp.Or(d.B, new("")))
		if d.A == nil {
			a = "none"
		} else if d.B == nil {
			b = "none"
		}
		fmt.Fprintf(&s, "  %s\n    A: %s\n    B: %s\n", text.Line(d.What), a, b)
	}
	if more := len(differences) - mostShown; more > 0 {
		fmt.Fprintf(&s, "  and %d more, which --json lists\n", more)
	}
	return s.String()
}

func (e End) String() string {
	s := fmt.Sprintf("ends in %s", e.State)
	if e.Reason != "" {
		s += fmt.Sprintf(" (%s)", e.Reason)
	}
	s += " after " + text.Count(e.Steps, "step") + " and " + text.Count(e.Calls, "call")
	if e.Cause != "" {
		s += ": " + text.Brief(e.Cause, 200)
	}
	return text.Line(s)
}
