package drawing

import (
	"fmt"
	"html"
	"strings"
)

// The measures that all pictures share, in pixels.
const (
	Margin     = 12
	BoxWidth   = 60
	BoxReach   = 18 // of a box, above its first arrow and below its last
	Inset      = 14 // of a label, from the box beside it
	HeadLength = 9
	lineHeight = 15
	charWidth  = 7.3 // of a monospaced font of 12 pixels
)

// Point is a place or a size.
type Point struct{ X, Y int }

// Box is where a state or a phase stands.
type Box struct{ X, Top, Bottom int }

// Size returns the room that a label needs.
func (label Label) Size() Point {
	widest := 0
	for _, l := range label {
		cells := 0
		for _, r := range l.String() {
			cells++
			if r >= 0x1100 { // from here on, a character may be twice as wide
				cells++
			}
		}
		widest = max(widest, cells)
	}
	return Point{int(float64(widest)*charWidth) + 1, len(label) * lineHeight}
}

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

// OpenSVG writes the head of a picture, its paper, and the arrow by which a run enters.
func OpenSVG(b *strings.Builder, size Point, title string, entry Point) {
	fmt.Fprintf(b, `<svg xmlns="http://www.w3.org/2000/svg" class="agentfsm" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`aria-label="%[3]s" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="12">`+"\n",
		size.X, size.Y, title)
	b.WriteString(darkTheme)
	fmt.Fprintf(b, `<rect class="paper" width="%d" height="%d" rx="8" fill="#fff"/>`+"\n", size.X, size.Y)
	fmt.Fprintf(b, `<g class="edge" color="%s"><path d="M%d %dV%d" stroke="currentColor"/>%s<circle cx="%[2]d" cy="%[3]d" r="4" fill="%[6]s"/></g>`+"\n",
		edgeColour, entry.X, entry.Y-22, entry.Y-HeadLength, Head(entry, Point{0, 1}, 1), inkColour)
}

// DrawFrame draws a box, with a second line inside if a run ends there.
func DrawFrame(b *strings.Builder, at Box, width int, double bool) {
	frame := func(in int) {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" rx="%d" fill="#f3f6fa" stroke="%s"/>`,
			at.X+in, at.Top+in, width-2*in, at.Bottom-at.Top-2*in, 9-in, mutedColour)
	}
	frame(0)
	if double {
		frame(3)
	}
}

// DrawTitle writes a short name in the middle of a box.
func DrawTitle(b *strings.Builder, at Box, name string) {
	fmt.Fprintf(b, `<text x="%d" y="%d" text-anchor="middle" font-size="14" font-weight="bold" fill="%s">%s</text>`,
		at.X+BoxWidth/2, (at.Top+at.Bottom)/2+5, inkColour, html.EscapeString(name))
}

// Head returns an arrowhead with its tip at a point. dir is one pixel along an axis.
func Head(tip, dir Point, width float64) string {
	half := 3 + int(width*0.8)
	x, y := tip.X-dir.X*HeadLength, tip.Y-dir.Y*HeadLength
	return fmt.Sprintf(`<polygon points="%d,%d %d,%d %d,%d" fill="currentColor"/>`,
		tip.X, tip.Y, x+dir.Y*half, y+dir.X*half, x-dir.Y*half, y-dir.X*half)
}

// Class returns the classes by which the dark theme knows an arrow.
func (a Arrow) Class() string {
	class := "edge"
	if a.Unused {
		class += " unused"
	}
	if a.Marked {
		class += " marked"
	}
	return class
}

// DrawPath writes an arrow's line and head.
func DrawPath(b *strings.Builder, a Arrow, d, head string) {
	dashes := ""
	if a.Unused {
		dashes = ` stroke-dasharray="4 4"`
	}
	fmt.Fprintf(b, `<path d="%s" fill="none" stroke="currentColor" stroke-width="%g"%s/>%s`+"\n", d, a.Width, dashes, head)
}

// DrawLabel writes the lines of an arrow's label below a top left corner.
func DrawLabel(b *strings.Builder, a Arrow, corner Point) {
	for i, l := range a.Label {
		fill, weight := mutedColour, "normal"
		if l.Kind == VerdictLine {
			fill, weight = verdictColour, "bold"
		} else if l.Kind == EdgeLine && !a.Unused {
			fill, weight = inkColour, "bold"
		}
		fmt.Fprintf(b, `<text class="%s" x="%d" y="%d" fill="%s" font-weight="%s">%s</text>`+"\n",
			l.Kind, corner.X, corner.Y+(i+1)*lineHeight-3, fill, weight, l.text(html.EscapeString))
	}
}
