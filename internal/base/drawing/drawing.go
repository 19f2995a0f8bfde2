// Package drawing writes labels, arrows and boxes as Mermaid, as Graphviz DOT and as
// SVG, for the diagram of the five states and for that of a workflow's [Phases].
package drawing

import (
	"math"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Arrow is how an arrow looks, whatever it joins.
type Arrow struct {
	Label  Label
	Width  float64
	Unused bool
	Marked bool // by a verdict
}

// Label is the text on an arrow or in a box.
type Label []Line

// Line is a line of a label. Names are kept apart from our own punctuation, so
// that a format can escape them alone.
type Line struct {
	Kind   lineKind
	Format string // with {} for each name
	Names  []string
}

type lineKind string

// The kinds of line, by their classes in a picture.
const (
	EdgeLine    lineKind = "name"
	GuardLine   lineKind = "guards"
	VerdictLine lineKind = "verdict"
)

func (l Line) text(escape func(string) string) string {
	s := l.Format
	var b strings.Builder
	for _, name := range l.Names {
		before, after, _ := strings.Cut(s, "{}")
		b.WriteString(before + escape(name))
		s = after
	}
	return b.String() + s
}

func (l Line) String() string { return l.text(func(name string) string { return name }) }

// The colours of the light theme. Those of edges also read on a dark page.
const (
	edgeColour    = "#6e7781"
	unusedColour  = "#b6bec7"
	verdictColour = "#b35900"
	inkColour     = "#1f2328"
	mutedColour   = "#59636e"
)

// Weigh makes an arrow the thicker the nearer its count is to the highest one.
func (a *Arrow) Weigh(count, most int) {
	a.Unused = count == 0
	a.Width = math.Round(10+30*math.Sqrt(float64(count)/float64(most))) / 10
}

// Colour returns the colour of the light theme.
func (a Arrow) Colour() string {
	switch {
	case a.Marked:
		return verdictColour
	case a.Unused:
		return unusedColour
	}
	return edgeColour
}

// Join makes one arrow of a and another between the same two boxes. Mermaid and
// Graphviz would draw such arrows through one another's labels.
func (a *Arrow) Join(other Arrow) {
	a.Label = append(a.Label, other.Label...)
	a.Width = max(a.Width, other.Width)
	a.Unused = a.Unused && other.Unused
	a.Marked = a.Marked || other.Marked
}

const longestName = 32 // characters

// ShortName makes a name fit for a label.
func ShortName(name string) string { return shorten(name, longestName) }

// shorten also drops what XML cannot hold.
func shorten(s string, limit int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(text.Brief(s, limit))
}
