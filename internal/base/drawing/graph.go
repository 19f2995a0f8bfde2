// Package drawing writes any graph as Mermaid, as Graphviz DOT, and as SVG.
package drawing

import (
	"fmt"
	"math"
	"slices"
	"strings"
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
