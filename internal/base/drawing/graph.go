package drawing

import "slices"

// Graph is any boxes with arrows between them.
type Graph struct {
	Title string // for those who cannot see the picture
	// Nodes are in the order of the flow, and a run starts in the first. In a
	// picture, a link to a later node points down.
	Nodes []Node
	Links []Link
	// Caption stands below the picture.
	Caption Label
}

// Node is a box.
type Node struct {
	// ID names the node in Mermaid and DOT. It is a plain word, and never a user's text.
	ID    string
	Label Label
	End   bool // a run ends here
}

// Link is an arrow between two nodes, which are given by their places in the list.
type Link struct {
	From, To int
	Arrow
}

// joinLoops makes one arrow of a node's links to itself. Mermaid draws only one of
// them, and Graphviz draws them through one another's labels.
func (g Graph) joinLoops() []Link {
	var joined []Link
	for _, l := range g.Links {
		i := slices.IndexFunc(joined, func(first Link) bool { return l.From == l.To && first.From == l.From && first.To == l.To })
		if i < 0 {
			joined = append(joined, l)
			continue
		}
		first := &joined[i]
		first.Label = slices.Concat(first.Label, l.Label)
		first.Width = max(first.Width, l.Width)
		first.Unused = first.Unused && l.Unused
		first.Marked = first.Marked || l.Marked
	}
	return joined
}
