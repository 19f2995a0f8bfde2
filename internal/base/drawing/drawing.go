// Package drawing writes labels, arrows and boxes as Mermaid, as Graphviz DOT and as
// SVG. It lays out any [Graph], such as a workflow's phases or the flow of tools.
package drawing

import (
	"fmt"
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

// NewArrow returns an arrow that has no count.
func NewArrow(label Line) Arrow { return Arrow{Label: Label{label}, Width: 1.3} }

// Count adds a count to the first line of an arrow, and makes that the thicker the
// nearer its count is to the highest one.
func (a *Arrow) Count(count, most int) {
	a.Label[0].Format = strings.TrimSpace(fmt.Sprintf("%s ×%d", a.Label[0].Format, count))
	a.Unused = count == 0
	a.Width = math.Round(10+30*math.Sqrt(float64(count)/float64(max(most, 1)))) / 10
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

// Text returns a line of a user's text, which may be long: pictures wrap it.
func Text(kind lineKind, s string) Line { return Line{kind, "{}", []string{shorten(s, 240)}} }

// ShortName makes a name fit for a label that does not wrap.
func ShortName(name string) string { return shorten(name, 32) }

// shorten also drops what XML cannot hold.
func shorten(s string, limit int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(text.Brief(s, limit))
}

// wrap breaks each line that is wider than so many columns, between words where it can.
func (label Label) wrap(columns int) Label {
	var wrapped Label
	for _, l := range label {
		for rest := l.String(); text.Columns(rest) > columns; {
			head := text.Head(rest, columns)
			for text.Columns(head) > columns {
				head = text.Head(head, len([]rune(head))-1)
			}
			if i := strings.LastIndexAny(head, " ._/("); i > len(head)/3 {
				head = head[:i+1]
			}
			rest = strings.TrimLeft(rest[len(head):], " ")
			wrapped = append(wrapped, Line{l.Kind, "{}", []string{strings.TrimRight(head, " ")}})
			l = Line{l.Kind, "{}", []string{rest}}
		}
		wrapped = append(wrapped, l)
	}
	return wrapped
}
