// Package drawing writes any graph as Mermaid, as Graphviz DOT, and as SVG.
package drawing

import (
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Graph is any boxes with arrows between them.
type Graph struct {
	Title string // for those who cannot see the picture
	// Nodes are in the order of the flow, and a run starts in the first. In a
	// picture, a link to a later node points down.
	Nodes []Node
	Links []Link
	// Counted shows each link's count, and makes it the thicker the higher that is.
	Counted bool
	// Caption stands below the picture.
	Caption Label
}

// Node is a box.
type Node struct {
	ID    string // a plain word, and never a user's text
	Label Label
	End   bool // a run ends here
}

// Link is an arrow between two nodes, which are given by their places in the list.
// It stands out if its label has a [VerdictLine].
type Link struct {
	From, To int
	Label    Label
	Count    int
	// In a picture, a page can find the link by its ID, and a pointer on it shows the Hint.
	ID, Hint string
}

// arrow is a link as every format draws it.
type arrow struct {
	Link
	width  float64
	unused bool
}

func (g Graph) arrows() (all []arrow) {
	most := 1
	for _, l := range g.Links {
		most = max(most, l.Count)
	}
	for _, l := range g.Links {
		a := arrow{Link: l, width: 1.3}
		if g.Counted {
			a.Label = slices.Clone(l.Label)
			a.Label[0].Text = strings.TrimSpace(fmt.Sprintf("%s ×%d", l.Label[0].Text, l.Count))
			a.width = math.Round(10+30*math.Sqrt(float64(l.Count)/float64(most))) / 10
			a.unused = l.Count == 0
		}
		all = append(all, a)
	}
	return all
}

// joinLoops makes one arrow of a node's links to itself. Mermaid draws only one of
// them, and Graphviz draws them through one another's labels.
func (g Graph) joinLoops() (joined []arrow) {
	for _, a := range g.arrows() {
		i := slices.IndexFunc(joined, func(first arrow) bool { return a.From == a.To && first.From == a.From && first.To == a.To })
		if i < 0 {
			joined = append(joined, a)
			continue
		}
		first := &joined[i]
		first.Label = slices.Concat(first.Label, a.Label)
		first.width = max(first.width, a.width)
		first.unused = first.unused && a.unused
	}
	return joined
}

func (a arrow) marked() bool {
	return slices.ContainsFunc(a.Label, func(l Line) bool { return l.Kind == VerdictLine })
}

// The colours of the light theme. Those of edges also read on a dark page.
const (
	edgeColour    = "#6e7781"
	unusedColour  = "#b6bec7"
	verdictColour = "#b35900"
	inkColour     = "#1f2328"
	mutedColour   = "#59636e"
)

func (a arrow) colour() string {
	switch {
	case a.marked():
		return verdictColour
	case a.unused:
		return unusedColour
	}
	return edgeColour
}

// Label is the text on an arrow or in a box.
type Label []Line

// Line is a line of a label. Text from users goes through [Text] or [ShortName] first.
type Line struct {
	Kind lineKind
	Text string
}

type lineKind string

// The kinds of line, by their classes in a picture.
const (
	EdgeLine    lineKind = "name"
	GuardLine   lineKind = "guards"
	VerdictLine lineKind = "verdict"
)

// Text returns a line of any text, which may be long: pictures wrap it.
func Text(kind lineKind, s string) Line { return Line{kind, shorten(s, 240)} }

// ShortName makes a name fit to be one of several in a line.
func ShortName(name string) string { return shorten(name, 32) }

// shorten also drops what XML cannot hold.
func shorten(s string, limit int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(text.Brief(s, limit))
}

// Wrap breaks each line that is wider than so many columns, between words where it can.
func (label Label) Wrap(columns int) (wrapped Label) {
	for _, l := range label {
		for text.Columns(l.Text) > columns {
			head := text.Head(l.Text, columns)
			for text.Columns(head) > columns {
				head = text.Head(head, len([]rune(head))-1)
			}
			if i := strings.LastIndexAny(head, " ._/("); i > len(head)/3 {
				head = head[:i+1]
			}
			wrapped = append(wrapped, Line{l.Kind, strings.TrimRight(head, " ")})
			l.Text = strings.TrimLeft(l.Text[len(head):], " ")
		}
		wrapped = append(wrapped, l)
	}
	return wrapped
}

// size returns the room that a label needs in a picture.
func (label Label) size() image.Point {
	widest := 0
	for _, l := range label {
		widest = max(widest, text.Columns(l.Text))
	}
	return image.Pt(int(float64(widest)*charWidth)+3, len(label)*lineHeight)
}
