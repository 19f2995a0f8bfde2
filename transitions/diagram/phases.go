package diagram

import (
	"fmt"
	"strings"
)

// Phases is the drawing of a workflow.
type Phases struct {
	// Phases are drawn in this order, and the run starts in the first.
	Phases []Phase
	Moves  []Move
	// Counted says that the moves have counts, so that those never made are faint.
	Counted bool
}

// Phase is one box of a workflow.
type Phase struct {
	Name  string
	Notes []string // a line each, below the name
	// Denied is the number of calls that were denied in the phase.
	Denied int
	// End marks the box that stands for the end of the run.
	End bool
}

// Move is an arrow between two phases, which are given by their places in the list.
type Move struct {
	From, To int
	Label    string
	Count    int
}

const longestNote = 48 // characters

func shortNote(note string) string { return shorten(note, longestNote) }

func (p Phase) lines() []line {
	lines := []line{{edgeLine, "{}", []string{shortName(p.Name)}}}
	for _, note := range p.Notes {
		lines = append(lines, line{guardLine, "{}", []string{shortNote(note)}})
	}
	if p.Denied > 0 {
		lines = append(lines, line{kind: verdictLine, format: fmt.Sprintf("▲ denied ×%d", p.Denied)})
	}
	return lines
}

// link is a move with all that the formats say about it.
type link struct {
	arrow
	from, to int
}

// links leaves out a move that names no phase.
func (p Phases) links() []link {
	most := 1
	for _, m := range p.Moves {
		most = max(most, m.Count)
	}
	var links []link
	for _, m := range p.Moves {
		if min(m.From, m.To) < 0 || max(m.From, m.To) >= len(p.Phases) {
			continue
		}
		l := link{from: m.From, to: m.To, arrow: arrow{width: 1.3}}
		label := line{edgeLine, "{}", []string{shortNote(m.Label)}}
		if p.Counted {
			count := max(m.Count, 0)
			label.format += fmt.Sprintf(" ×%d", count)
			l.weigh(count, most)
		}
		l.label = []line{label}
		links = append(links, l)
	}
	return links
}

// joined makes one arrow of those between the same two phases. Mermaid and Graphviz
// would draw such arrows through one another's labels.
func (p Phases) joined() []link {
	var links []link
	place := map[[2]int]int{}
	for _, l := range p.links() {
		i, seen := place[[2]int{l.from, l.to}]
		if !seen {
			place[[2]int{l.from, l.to}] = len(links)
			links = append(links, l)
			continue
		}
		links[i].label = append(links[i].label, l.label...)
		links[i].width = max(links[i].width, l.width)
		links[i].unused = links[i].unused && l.unused
	}
	return links
}

// Mermaid returns a Mermaid flowchart.
func (p Phases) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	for i, phase := range p.Phases {
		shape := `    p%d("%s")`
		if phase.End {
			shape = `    p%d((("%s")))`
		}
		fmt.Fprintf(&b, shape+"\n", i, mermaidLabel(arrow{label: phase.lines()}))
	}
	links := p.joined()
	for _, l := range links {
		fmt.Fprintf(&b, "    p%d -->|\"%s\"| p%d\n", l.from, mermaidLabel(l.arrow), l.to)
	}
	b.WriteString("    start((\" \")) --> p0\n")
	for i, l := range links {
		b.WriteString(l.linkStyle(i))
	}
	return b.String()
}

// DOT returns a graph for Graphviz.
func (p Phases) DOT() string {
	var b strings.Builder
	b.WriteString(dotHead + "  start -> p0;\n")
	for i, phase := range p.Phases {
		fmt.Fprintf(&b, `  p%d [label="%s", fontsize=11`, i, dotLabel(phase.lines()))
		if phase.End {
			b.WriteString(", peripheries=2")
		}
		b.WriteString("];\n")
	}
	for _, l := range p.joined() {
		fmt.Fprintf(&b, "  p%d -> p%d [%s];\n", l.from, l.to, l.dotAttributes())
	}
	return b.String() + "}\n"
}
