package drawing

import (
	"fmt"
	"html"
	"image"
	"strings"
)

// The measures that all pictures share, in pixels.
const (
	margin     = 12
	boxWidth   = 60
	inset      = 14 // of a label, from the box beside it
	headLength = 9
	loopReach  = 22
	lineHeight = 15
	charWidth  = 7.3 // of a monospaced font of 12 pixels
)

// The light theme is in attributes, which every renderer reads.
const darkTheme = `<style>@media (prefers-color-scheme: dark) {
.agentfsm .paper { fill: #0d1117 }
.agentfsm .state rect { fill: #1c2430; stroke: #9198a1 }
.agentfsm .edge { color: #9198a1 }
.agentfsm .edge.unused { color: #4a525d }
.agentfsm .edge.marked { color: #f0a94b }
.agentfsm text, .agentfsm circle { fill: #e6edf3 }
.agentfsm .guards, .agentfsm .unused .name { fill: #9198a1 }
.agentfsm .verdict { fill: #f0a94b }
}</style>
`

// picture writes the parts of a graph as SVG, where a layout has put them. So that a page can
// find them, a node has the attribute data-state, and an arrow data-edge and data-from.
type picture struct {
	Graph
	strings.Builder
}

// finish adds the paper, the caption, and the arrow by which a run enters the first box.
func (p *picture) finish(size image.Point, first image.Rectangle) string {
	caption := p.Caption.Wrap(max(int(float64(size.X-2*margin)/charWidth), 2*wrapAt))
	p.label(caption, image.Pt(margin, size.Y), false)
	size = image.Pt(max(size.X, caption.size().X+2*margin), size.Y+caption.size().Y+margin)
	entry := image.Pt(middle(first).X, first.Min.Y)
	fmt.Fprintf(p, `<g class="edge" color="%s"><path d="M%d %dV%d" stroke="currentColor"/>%s<circle cx="%[2]d" cy="%[3]d" r="4" fill="%[6]s"/></g>`+"\n",
		edgeColour, entry.X, entry.Y-22, entry.Y-headLength, head(entry, image.Pt(0, 1), 1), inkColour)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="agentfsm" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`aria-label="%[3]s" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="12">`+"\n%s"+
		`<rect class="paper" width="%[1]d" height="%[2]d" rx="8" fill="#fff"/>`+"\n%[5]s</svg>\n",
		size.X, size.Y, p.Title, darkTheme, p.String())
}

// node draws a box, with a second line inside if a run ends there.
func (p *picture) node(n Node, label Label, box image.Rectangle) {
	frame := func(in int) {
		r := box.Inset(in)
		fmt.Fprintf(p, `<rect x="%d" y="%d" width="%d" height="%d" rx="%d" fill="#f3f6fa" stroke="%s"/>`, r.Min.X, r.Min.Y, r.Dx(), r.Dy(), 9-in, mutedColour)
	}
	fmt.Fprintf(p, `<g class="state" data-state="%s"><title>%s</title>`, n.ID, html.EscapeString(n.Label[0].Text))
	frame(0)
	if n.End {
		frame(3)
	}
	p.label(label, middle(box).Sub(label.size().Div(2)), false)
	p.WriteString("</g>\n")
}

func middle(box image.Rectangle) image.Point { return box.Min.Add(box.Max).Div(2) }

// arrow draws a path, a head whose tip points one pixel along dir, and the label below a corner.
func (p *picture) arrow(a arrow, path string, tip, dir, corner image.Point) {
	class, dashes := "edge", ""
	if a.unused {
		class, dashes = "edge unused", ` stroke-dasharray="4 4"`
	}
	if a.marked() {
		class += " marked"
	}
	fmt.Fprintf(p, `<g class="%s" data-edge="%s" data-from="%s" color="%s"><title>%s</title>`, class, a.ID, p.Nodes[a.From].ID, a.colour(), html.EscapeString(a.Hint))
	fmt.Fprintf(p, `<path d="%s" fill="none" stroke="currentColor" stroke-width="%g"%s/>%s`+"\n", path, a.width, dashes, head(tip, dir, a.width))
	p.label(a.Label, corner, a.unused)
	p.WriteString("</g>\n")
}

// loop draws an arrow from a point on the right side of a box back to it.
func (p *picture) loop(a arrow, at image.Point) {
	const radius = 7
	path := fmt.Sprintf("M%d %dh%da%d %[4]d 0 0 1 0 %dH%d", at.X, at.Y-radius, loopReach-2*radius+2, radius, 2*radius, at.X+headLength)
	p.arrow(a, path, at.Add(image.Pt(0, radius)), image.Pt(-1, 0), at.Add(image.Pt(loopReach, -a.Label.size().Y/2)))
}

func head(tip, dir image.Point, width float64) string {
	half := 3 + int(width*0.8)
	base := tip.Sub(dir.Mul(headLength))
	return fmt.Sprintf(`<polygon points="%d,%d %d,%d %d,%d" fill="currentColor"/>`,
		tip.X, tip.Y, base.X+dir.Y*half, base.Y+dir.X*half, base.X-dir.Y*half, base.Y-dir.X*half)
}

func (p *picture) label(label Label, corner image.Point, faint bool) {
	for i, l := range label {
		fill, weight := mutedColour, "normal"
		if l.Kind == VerdictLine {
			fill, weight = verdictColour, "bold"
		} else if l.Kind == EdgeLine && !faint {
			fill, weight = inkColour, "bold"
		}
		fmt.Fprintf(p, `<text class="%s" x="%d" y="%d" fill="%s" font-weight="%s">%s</text>`+"\n",
			l.Kind, corner.X, corner.Y+(i+1)*lineHeight-3, fill, weight, html.EscapeString(l.Text))
	}
}
