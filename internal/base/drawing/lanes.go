package drawing

import (
	"cmp"
	"fmt"
	"image"
)

// boxReach is that of a box, above its first arrow and below its last.
const boxReach = 15

// SVGInLanes is [Graph.SVG] for a graph that has been laid out by hand. Each node has one
// of three columns, and each link a lane, from the top. A box reaches all the lanes that
// touch it. Lanes and the gaps between columns grow with their labels, so nothing overlaps.
func (g Graph) SVGInLanes(columns, lanes []int) string {
	arrows := g.arrows()
	xs := columnPlaces(arrows, columns)
	heights := make([]int, len(arrows))
	for i, a := range arrows {
		heights[lanes[i]] = max(heights[lanes[i]], a.Label.size().Y+6)
	}
	// The line of a lane runs below its labels.
	ys := []int{2*margin + heights[0]}
	for lane, height := range heights[1:] {
		ys = append(ys, ys[lane]+boxReach+height)
	}
	boxes := make([]image.Rectangle, len(g.Nodes))
	for i, a := range arrows {
		for _, n := range []int{a.From, a.To} {
			if a.From == a.To || columns[a.From] != columns[a.To] {
				boxes[n] = boxes[n].Union(image.Rect(0, -boxReach, boxWidth, boxReach).Add(image.Pt(xs[columns[n]], ys[lanes[i]])))
			}
		}
	}
	p := picture{Graph: g}
	for i, n := range g.Nodes {
		p.node(n, n.Label, boxes[i])
	}
	for i, a := range arrows {
		p.inLane(a, boxes[a.From], boxes[a.To], ys[lanes[i]])
	}
	return p.finish(image.Pt(xs[2]+boxWidth+margin, boxes[0].Max.Y), boxes[0])
}

// columnPlaces makes each gap as wide as the labels in it.
func columnPlaces(arrows []arrow, columns []int) [3]int {
	gaps, across := [2]int{90, 90}, 0
	for _, a := range arrows {
		need := a.Label.size().X + 2*inset
		switch first, last := min(columns[a.From], columns[a.To]), max(columns[a.From], columns[a.To]); {
		case a.From == a.To || last-first == 2:
			across = max(across, need+loopReach)
		case first == last:
			gaps[first] = max(gaps[first], need-boxWidth/2)
		default:
			gaps[first] = max(gaps[first], need)
		}
	}
	x := margin + boxWidth + gaps[0]
	return [3]int{margin, x, max(x+boxWidth+gaps[1], margin+boxWidth+across)}
}

// inLane draws a loop, or a straight arrow to the right, to the left or down.
func (p *picture) inLane(a arrow, from, to image.Rectangle, y int) {
	top := y - 6 - a.Label.size().Y
	start, tip := image.Pt(from.Max.X, y), image.Pt(to.Min.X, y)
	switch {
	case a.From == a.To:
		p.loop(a, image.Pt(start.X, (top+y)/2))
		return
	case from.Min.X > to.Min.X:
		start, tip = image.Pt(from.Min.X, y), image.Pt(to.Max.X, y)
	case from.Min.X == to.Min.X:
		start, tip = image.Pt(middle(from).X, from.Max.Y), image.Pt(middle(to).X, to.Min.Y)
		top += 6 // to clear the box above
	}
	dir := image.Pt(cmp.Compare(tip.X, start.X), cmp.Compare(tip.Y, start.Y))
	end := tip.Sub(dir.Mul(headLength))
	p.arrow(a, fmt.Sprintf("M%d %dL%d %d", start.X, start.Y, end.X, end.Y), tip, dir, image.Pt(min(start.X, tip.X)+inset, top))
}
