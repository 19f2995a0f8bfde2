package drawing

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

func (p Phase) lines() Label {
	lines := Label{{EdgeLine, "{}", []string{ShortName(p.Name)}}}
	for _, note := range p.Notes {
		lines = append(lines, Line{GuardLine, "{}", []string{shortNote(note)}})
	}
	if p.Denied > 0 {
		lines = append(lines, Line{Kind: VerdictLine, Format: fmt.Sprintf("▲ denied ×%d", p.Denied)})
	}
	return lines
}

// link is a move with all that the formats say about it.
type link struct {
	Arrow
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
		l := link{from: m.From, to: m.To, Arrow: Arrow{Width: 1.3}}
		label := Line{EdgeLine, "{}", []string{shortNote(m.Label)}}
		if p.Counted {
			count := max(m.Count, 0)
			label.Format += fmt.Sprintf(" ×%d", count)
			l.Weigh(count, most)
		}
		l.Label = []Line{label}
		links = append(links, l)
	}
	return links
}

// joined makes one arrow of those between the same two phases.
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
		links[i].Join(l.Arrow)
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
		fmt.Fprintf(&b, shape+"\n", i, phase.lines().Mermaid())
	}
	links := p.joined()
	for _, l := range links {
		fmt.Fprintf(&b, "    p%d -->|\"%s\"| p%d\n", l.from, l.Label.Mermaid(), l.to)
	}
	b.WriteString("    start((\" \")) --> p0\n")
	for i, l := range links {
		b.WriteString(l.LinkStyle(i))
	}
	return b.String()
}

// DOT returns a graph for Graphviz.
func (p Phases) DOT() string {
	var b strings.Builder
	b.WriteString(DOTHead + "  start -> p0;\n")
	for i, phase := range p.Phases {
		fmt.Fprintf(&b, `  p%d [label="%s", fontsize=11`, i, phase.lines().dot())
		if phase.End {
			b.WriteString(", peripheries=2")
		}
		b.WriteString("];\n")
	}
	for _, l := range p.joined() {
		fmt.Fprintf(&b, "  p%d -> p%d [%s];\n", l.from, l.to, l.DOTAttributes())
	}
	return b.String() + "}\n"
}
