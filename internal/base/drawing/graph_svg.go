package drawing

import (
	"fmt"
	"html"
	"strings"
)

// SVG returns a finished picture that follows the reader's light or dark theme. So that
// a page can make them clickable, arrows have the attribute data-link. It is a link's
// place in the list, if no node has two links to itself.
func (g Graph) SVG() string {
	l := g.arrange()
	caption := g.Caption.wrap(max(int(float64(l.size.X-2*Margin)/charWidth), 2*wrapAt))
	size := Point{max(l.size.X, caption.Size().X+2*Margin), l.size.Y + caption.Size().Y + Margin}
	var b strings.Builder
	OpenSVG(&b, size, g.Title, Point{int(l.nodes[0].x), l.tops[0]})
	for i, s := range l.nodes {
		box := Box{X: int(s.x - s.left), Top: l.tops[s.row], Bottom: l.bottom(s.row)}
		fmt.Fprintf(&b, `<g class="state"><title>%s</title>`, html.EscapeString(g.Nodes[i].Label[0].String()))
		DrawFrame(&b, box, int(2*s.left), g.Nodes[i].End)
		DrawLabel(&b, Arrow{Label: s.label}, Point{int(s.x) - s.label.Size().X/2, (box.Top + box.Bottom - s.label.Size().Y) / 2})
		b.WriteString("</g>\n")
	}
	for i, r := range l.routes {
		fmt.Fprintf(&b, `<g class="%s" data-link="%d" color="%s">`, r.Class(), i, r.Colour())
		if r.From == r.To {
			l.drawLoop(&b, r)
		} else {
			l.drawRoute(&b, r)
		}
		b.WriteString("</g>\n")
	}
	DrawLabel(&b, Arrow{Label: caption}, Point{Margin, l.size.Y})
	return b.String() + "</svg>\n"
}

func (l *layout) drawLoop(b *strings.Builder, r route) {
	const radius = 7
	node := l.nodes[r.From]
	x, y := int(node.x+node.left), (l.tops[node.row]+l.bottom(node.row))/2
	path := fmt.Sprintf("M%d %dh%da%d %[4]d 0 0 1 0 %dH%d", x, y-radius, loopReach-2*radius+2, radius, 2*radius, x+HeadLength)
	DrawPath(b, r.Arrow, path, Head(Point{x, y + radius}, Point{-1, 0}, r.Width))
	DrawLabel(b, r.Arrow, Point{x + loopReach, y - r.Label.Size().Y/2})
}

// drawRoute draws from the top down, whichever end has the head.
func (l *layout) drawRoute(b *strings.Builder, r route) {
	last := len(r.slots) - 1
	start := Point{port(r.slots[0], r.slots[1]), l.bottom(r.slots[0].row)}
	end := Point{port(r.slots[last], r.slots[last-1]), l.tops[r.slots[last].row]}
	var head string
	if r.From < r.To {
		head = Head(end, Point{0, 1}, r.Width)
		end.Y -= HeadLength
	} else {
		head = Head(start, Point{0, -1}, r.Width)
		start.Y += HeadLength
	}
	path, at := fmt.Sprintf("M%d %d", start.X, start.Y), start
	bend := func(to Point) {
		path += fmt.Sprintf("C%d %d %d %[2]d %[3]d %d", at.X, (at.Y+to.Y)/2, to.X, to.Y)
	}
	for _, s := range r.slots[1:last] {
		bend(Point{int(s.x), l.tops[s.row]})
		at = Point{int(s.x), l.bottom(s.row)}
		path += fmt.Sprintf("V%d", at.Y)
		DrawLabel(b, Arrow{Label: s.label, Unused: r.Unused}, Point{at.X + slotGap/2, (l.tops[s.row] + at.Y - s.height) / 2})
	}
	bend(end)
	DrawPath(b, r.Arrow, path, head)
}

// port returns where the line from a slot meets a node. The lines on one side of a
// node share that side evenly, in the order of their slots.
func port(node, from *slot) int {
	place, lines := 1.0, 1.0
	for _, t := range node.ties {
		if t.to.row == from.row {
			lines++
			if t.to.x < from.x {
				place++
			}
		}
	}
	return int(node.x - node.left + 2*node.left*place/lines)
}
