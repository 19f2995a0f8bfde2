package diagram

import (
	"fmt"
	"html"
	"strings"

	"github.com/agentfsm/agentfsm/states"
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

// SVG returns a finished picture that follows the reader's light or dark theme.
// To let a page light them up, states have the attribute data-state, and arrows
// data-edge and data-from.
func (d Diagram) SVG() string {
	l := arrange(d.arrows())
	var b strings.Builder
	wait := l.boxes[states.Wait]
	openSVG(&b, point{l.width, l.height}, "The states and edges of an agent's run", point{wait.x + boxWidth/2, wait.top})
	for _, s := range states.All() {
		drawState(&b, s, l.boxes[s])
	}
	for _, p := range l.arrows {
		drawArrow(&b, p)
	}
	return b.String() + "</svg>\n"
}

// openSVG writes the head of a picture, its paper, and the arrow by which a run enters.
func openSVG(b *strings.Builder, size point, title string, entry point) {
	fmt.Fprintf(b, `<svg xmlns="http://www.w3.org/2000/svg" class="agentfsm" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`aria-label="%[3]s" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="12">`+"\n",
		size.x, size.y, title)
	b.WriteString(darkTheme)
	fmt.Fprintf(b, `<rect class="paper" width="%d" height="%d" rx="8" fill="#fff"/>`+"\n", size.x, size.y)
	fmt.Fprintf(b, `<g class="edge" color="%s"><path d="M%d %dV%d" stroke="currentColor"/>%s<circle cx="%[2]d" cy="%[3]d" r="4" fill="%[6]s"/></g>`+"\n",
		edgeColour, entry.x, entry.y-22, entry.y-headLength, head(entry, point{0, 1}, 1), inkColour)
}

// drawFrame draws a box, with a second line inside if a run ends there.
func drawFrame(b *strings.Builder, at box, width int, double bool) {
	frame := func(in int) {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" rx="%d" fill="#f3f6fa" stroke="%s"/>`,
			at.x+in, at.top+in, width-2*in, at.bottom-at.top-2*in, 9-in, mutedColour)
	}
	frame(0)
	if double {
		frame(3)
	}
}

func drawState(b *strings.Builder, s states.State, at box) {
	fmt.Fprintf(b, `<g class="state" data-state="%s">`, s)
	drawFrame(b, at, boxWidth, s.Ended())
	fmt.Fprintf(b, `<text x="%d" y="%d" text-anchor="middle" font-size="14" font-weight="bold" fill="%s">%s</text></g>`+"\n",
		at.x+boxWidth/2, (at.top+at.bottom)/2+5, inkColour, s)
}

const headLength = 9

// head returns an arrowhead with its tip at a point. dir is one pixel along an axis.
func head(tip, dir point, width float64) string {
	half := 3 + int(width*0.8)
	x, y := tip.x-dir.x*headLength, tip.y-dir.y*headLength
	return fmt.Sprintf(`<polygon points="%d,%d %d,%d %d,%d" fill="currentColor"/>`,
		tip.x, tip.y, x+dir.y*half, y+dir.x*half, x-dir.y*half, y-dir.x*half)
}

func (p placed) path() (d string, dir point) {
	sign := func(n int) int { return max(-1, min(n, 1)) }
	if p.From == p.To {
		const r = loopHeight / 2
		return fmt.Sprintf("M%d %dh%da%d %[4]d 0 0 1 0 %dH%d", p.from.x, p.from.y, loopReach-r, r, loopHeight, p.to.x+headLength), point{-1, 0}
	}
	dir = point{sign(p.to.x - p.from.x), sign(p.to.y - p.from.y)}
	return fmt.Sprintf("M%d %dL%d %d", p.from.x, p.from.y, p.to.x-dir.x*headLength, p.to.y-dir.y*headLength), dir
}

func drawArrow(b *strings.Builder, p placed) {
	d, dir := p.path()
	fmt.Fprintf(b, `<g class="%s" data-edge="%s" data-from="%s" color="%s"><title>%s to %s: %s</title>`+"\n",
		p.class(), p.Edge, p.From, p.colour(), p.From, p.To, html.EscapeString(p.when))
	drawPath(b, p.arrow, d, head(p.to, dir, p.width))
	drawLabel(b, p.arrow, p.corner)
	b.WriteString("</g>\n")
}

func (a arrow) class() string {
	class := "edge"
	if a.unused {
		class += " unused"
	}
	if a.marked {
		class += " marked"
	}
	return class
}

func drawPath(b *strings.Builder, a arrow, d, head string) {
	dashes := ""
	if a.unused {
		dashes = ` stroke-dasharray="4 4"`
	}
	fmt.Fprintf(b, `<path d="%s" fill="none" stroke="currentColor" stroke-width="%g"%s/>%s`+"\n", d, a.width, dashes, head)
}

// drawLabel writes the lines of an arrow's label below a top left corner.
func drawLabel(b *strings.Builder, a arrow, corner point) {
	for i, l := range a.label {
		fill, weight := mutedColour, "normal"
		if l.kind == verdictLine {
			fill, weight = verdictColour, "bold"
		} else if l.kind == edgeLine && !a.unused {
			fill, weight = inkColour, "bold"
		}
		fmt.Fprintf(b, `<text class="%s" x="%d" y="%d" fill="%s" font-weight="%s">%s</text>`+"\n",
			l.kind, corner.x, corner.y+(i+1)*lineHeight-3, fill, weight, l.text(html.EscapeString))
	}
}
