package diagram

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
	boxes    []box
	boxWidth int
	down     map[int]link // by the phase that it leaves
	routes   []route
	tracksAt int // where the tracks begin
	size     point
}

func (p Phases) arrange() phaseLayout {
	l := phaseLayout{down: map[int]link{}, boxWidth: boxWidth}
	for _, phase := range p.Phases {
		l.boxWidth = max(l.boxWidth, arrow{label: phase.lines()}.size().x+2*inset)
	}
	l.tracksAt = margin + l.boxWidth
	for _, link := range p.links() {
		labelAt := margin + l.boxWidth
		if _, taken := l.down[link.from]; link.to == link.from+1 && !taken {
			l.down[link.from] = link
			labelAt = margin + l.boxWidth/2
		} else {
			l.routes = append(l.routes, route{link: link})
		}
		l.tracksAt = max(l.tracksAt, labelAt+link.size().x+2*inset)
	}
	y := 3 * margin
	for i, phase := range p.Phases {
		bottom := max(l.addRows(i, y), y+len(phase.lines())*lineHeight+boxReach)
		l.boxes = append(l.boxes, box{x: margin, top: y, bottom: bottom})
		y = bottom + boxGap
	}
	l.size = point{l.tracksAt + l.addTracks()*trackGap + margin, y - boxGap + margin}
	return l
}

// addRows gives a row below top to each route that enters or leaves a phase, and
// returns where the last ends.
func (l *phaseLayout) addRows(phase, top int) int {
	y := top - margin/2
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
	return y + margin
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
	middle := margin + l.boxWidth/2
	edge := margin + l.boxWidth
	var b strings.Builder
	openSVG(&b, l.size, "The phases of an agent's run", point{middle, 3 * margin})
	for i, phase := range p.Phases {
		at := l.boxes[i]
		b.WriteString(`<g class="state">`)
		drawFrame(&b, at, l.boxWidth, phase.End)
		lines := phase.lines()
		drawLabel(&b, arrow{label: lines}, point{margin + inset, (at.top + at.bottom - len(lines)*lineHeight) / 2})
		b.WriteString("</g>\n")
		if link, ok := l.down[i]; ok {
			tip := point{middle, l.boxes[i+1].top}
			path := fmt.Sprintf("M%d %dV%d", middle, at.bottom, tip.y-headLength)
			drawLink(&b, link, path, head(tip, point{0, 1}, link.width), point{middle + inset, at.bottom + margin})
		}
	}
	for _, r := range l.routes {
		path := fmt.Sprintf("M%d %dH%dV%dH%d", edge, r.out, l.tracksAt+r.track*trackGap, r.in, edge+headLength)
		drawLink(&b, r.link, path, head(point{edge, r.in}, point{-1, 0}, r.width), point{edge + inset, r.out - lineHeight - 4})
	}
	return b.String() + "</svg>\n"
}

func drawLink(b *strings.Builder, l link, path, head string, label point) {
	fmt.Fprintf(b, `<g class="%s" color="%s">`, l.class(), l.colour())
	drawPath(b, l.arrow, path, head)
	drawLabel(b, l.arrow, label)
	b.WriteString("</g>\n")
}
