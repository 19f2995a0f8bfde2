package drawing

import (
	"fmt"
	"slices"
	"strings"
)

// The phases stand in one column. A move to the phase just below goes straight down.
// Any other leaves to the right, runs along a track beyond all labels, and comes back.
// Each end of it has a row of its own, so whatever the graph, no line meets a label.
const (
	rowHeight = 26
	trackGap  = 16
	boxGap    = 40
)

// route is a link that goes round, with the heights of its ends.
type route struct {
	link
	out, in int
	track   int
}

type phaseLayout struct {
	boxes    []Box
	boxWidth int
	down     map[int]link // by the phase that it leaves
	routes   []route
	tracksAt int // where the tracks begin
	size     Point
}

func (p Phases) arrange() phaseLayout {
	l := phaseLayout{down: map[int]link{}, boxWidth: BoxWidth}
	for _, phase := range p.Phases {
		l.boxWidth = max(l.boxWidth, phase.lines().Size().X+2*Inset)
	}
	l.tracksAt = Margin + l.boxWidth
	for _, link := range p.links() {
		labelAt := Margin + l.boxWidth
		if _, taken := l.down[link.from]; link.to == link.from+1 && !taken {
			l.down[link.from] = link
			labelAt = Margin + l.boxWidth/2
		} else {
			l.routes = append(l.routes, route{link: link})
		}
		l.tracksAt = max(l.tracksAt, labelAt+link.Label.Size().X+2*Inset)
	}
	y := 3 * Margin
	for i, phase := range p.Phases {
		bottom := max(l.addRows(i, y), y+len(phase.lines())*lineHeight+BoxReach)
		l.boxes = append(l.boxes, Box{X: Margin, Top: y, Bottom: bottom})
		y = bottom + boxGap
	}
	l.size = Point{l.tracksAt + l.addTracks()*trackGap + Margin, y - boxGap + Margin}
	return l
}

// addRows gives a row below top to each route that enters or leaves a phase, and
// returns where the last ends.
func (l *phaseLayout) addRows(phase, top int) int {
	y := top - Margin/2
	for i := range l.routes {
		if l.routes[i].to == phase {
			y += rowHeight
			l.routes[i].in = y
		}
	}
	for i := range l.routes {
		if l.routes[i].from == phase {
			y += rowHeight
			l.routes[i].out = y
		}
	}
	return y + Margin
}

// addTracks gives each route the innermost track that is free, the short ones first,
// and returns the number of tracks.
func (l *phaseLayout) addTracks() (tracks int) {
	top := func(r route) int { return min(r.in, r.out) }
	bottom := func(r route) int { return max(r.in, r.out) }
	slices.SortStableFunc(l.routes, func(a, b route) int { return (bottom(a) - top(a)) - (bottom(b) - top(b)) })
	for i := range l.routes {
		r := &l.routes[i]
		inTheWay := func(other route) bool {
			return other.track == r.track && top(other) < bottom(*r) && top(*r) < bottom(other)
		}
		for slices.ContainsFunc(l.routes[:i], inTheWay) {
			r.track++
		}
		tracks = max(tracks, r.track+1)
	}
	return tracks
}

// SVG returns a finished picture that follows the reader's light or dark theme.
func (p Phases) SVG() string {
	l := p.arrange()
	middle := Margin + l.boxWidth/2
	edge := Margin + l.boxWidth
	var b strings.Builder
	OpenSVG(&b, l.size, "The phases of an agent's run", Point{middle, 3 * Margin})
	for i, phase := range p.Phases {
		at := l.boxes[i]
		b.WriteString(`<g class="state">`)
		DrawFrame(&b, at, l.boxWidth, phase.End)
		lines := phase.lines()
		DrawLabel(&b, Arrow{Label: lines}, Point{Margin + Inset, (at.Top + at.Bottom - len(lines)*lineHeight) / 2})
		b.WriteString("</g>\n")
		if link, ok := l.down[i]; ok {
			tip := Point{middle, l.boxes[i+1].Top}
			path := fmt.Sprintf("M%d %dV%d", middle, at.Bottom, tip.Y-HeadLength)
			drawLink(&b, link, path, Head(tip, Point{0, 1}, link.Width), Point{middle + Inset, at.Bottom + Margin})
		}
	}
	for _, r := range l.routes {
		path := fmt.Sprintf("M%d %dH%dV%dH%d", edge, r.out, l.tracksAt+r.track*trackGap, r.in, edge+HeadLength)
		drawLink(&b, r.link, path, Head(Point{edge, r.in}, Point{-1, 0}, r.Width), Point{edge + Inset, r.out - lineHeight - 4})
	}
	return b.String() + "</svg>\n"
}

func drawLink(b *strings.Builder, l link, path, head string, label Point) {
	fmt.Fprintf(b, `<g class="%s" color="%s">`, l.Class(), l.Colour())
	DrawPath(b, l.Arrow, path, head)
	DrawLabel(b, l.Arrow, label)
	b.WriteString("</g>\n")
}
