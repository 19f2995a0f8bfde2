package drawing

import (
	"cmp"
	"fmt"
	"image"
	"slices"
)

// A graph is laid out in rows. Nodes stand in the even rows. A link has a slot in
// each row that it passes, and its label stands beside its slot in an odd one. Lines
// run straight through a row and bend only between rows, so none meets a text.
const (
	rowGap  = 24
	slotGap = 14
	wrapAt  = 24 // columns
	sweeps  = 24
)

// slot is the room of a node, or of a link where it passes a row.
type slot struct {
	label Label
	row   int
	// x is a node's middle or a link's line, and left and right are the room on its sides.
	x, left, right float64
	height         int
	ties           []tie
}

// tie draws a slot towards one in the next row, up or down.
type tie struct {
	to   *slot
	pull float64
}

type layout struct {
	nodes []*slot
	rows  [][]*slot
	tops  []int // of each row, and of what follows the last
	size  image.Point
}

// SVG returns a finished picture that follows the reader's light or dark theme.
func (g Graph) SVG() string {
	l := &layout{}
	links := g.joinLoops()
	for i, n := range g.Nodes {
		row, ports := min(2*i, 2), 0
		for _, link := range links {
			if upper := min(link.From, link.To); max(link.From, link.To) == i && upper < i {
				row = max(row, l.nodes[upper].row+2)
				ports++
			}
		}
		node := l.add(row, n.Label)
		node.left = float64(max(node.label.size().X+2*inset, ports*slotGap, boxWidth)) / 2
		node.right = node.left
		node.height += lineHeight
		l.nodes = append(l.nodes, node)
	}
	routes := make([][]*slot, len(links))
	for i := range links {
		links[i].Label = links[i].Label.Wrap(wrapAt)
		routes[i] = l.thread(links[i])
	}
	for i := range sweeps {
		l.sweep(i%2 == 1)
	}
	l.measure()
	p := picture{Graph: g}
	for i, s := range l.nodes {
		p.node(g.Nodes[i], s.label, l.box(s))
	}
	for i, link := range links {
		if link.From == link.To {
			box := l.box(l.nodes[link.From])
			p.loop(link, image.Pt(box.Max.X, middle(box).Y))
		} else {
			l.draw(&p, link, routes[i])
		}
	}
	return p.finish(l.size, l.box(l.nodes[0]))
}

func (l *layout) add(row int, label Label) *slot {
	s := &slot{label: label.Wrap(wrapAt), row: row}
	s.right = float64(s.label.size().X)
	s.height = s.label.size().Y
	for len(l.rows) <= row {
		l.rows = append(l.rows, nil)
	}
	l.rows[row] = append(l.rows[row], s)
	return s
}

// thread gives a link its slots, from the upper node to the lower. A loop has none.
// Its label stands next to the node that it leaves.
func (l *layout) thread(link arrow) []*slot {
	from, upper, lower := l.nodes[link.From], l.nodes[min(link.From, link.To)], l.nodes[max(link.From, link.To)]
	if upper == lower {
		from.right += float64(loopReach + link.Label.size().X)
		from.height = max(from.height, link.Label.size().Y)
		return nil
	}
	slots := []*slot{upper}
	for row := upper.row + 1; row < lower.row; row++ {
		var label Label
		if row == from.row+1 || row == from.row-1 {
			label = link.Label
		}
		slots = append(slots, l.add(row, label))
	}
	slots = append(slots, lower)
	for i, below := range slots[1:] {
		above, pull := slots[i], link.width*link.width
		above.ties = append(above.ties, tie{below, pull})
		below.ties = append(below.ties, tie{above, pull})
	}
	return slots
}

// sweep moves the slots of each row in turn towards those that they are tied to in
// the row before. That both undoes crossings and straightens the lines.
func (l *layout) sweep(upwards bool) {
	for i := range l.rows {
		if upwards {
			i = len(l.rows) - 1 - i
		}
		for _, s := range l.rows[i] {
			sum, pulls := 0.0, 0.0
			for _, t := range s.ties {
				if upwards == (t.to.row > s.row) {
					sum += t.to.x * t.pull
					pulls += t.pull
				}
			}
			if pulls > 0 {
				s.x = sum / pulls
			}
		}
		slices.SortStableFunc(l.rows[i], func(a, b *slot) int { return cmp.Compare(a.x, b.x) })
		spread(l.rows[i])
	}
}

// spread moves the slots of a row apart, as little as it can. Those that would overlap
// form a block, which stands where its members want it on average.
func spread(row []*slot) {
	type block struct {
		size  int
		shift float64 // from the places that the slots would have if all touched
	}
	var blocks []block
	packed := 0.0
	for _, s := range row {
		b := block{1, s.x - packed - s.left}
		s.x = packed + s.left
		packed = s.x + s.right + slotGap
		for len(blocks) > 0 && blocks[len(blocks)-1].shift > b.shift {
			before := blocks[len(blocks)-1]
			blocks = blocks[:len(blocks)-1]
			b.shift += (before.shift - b.shift) * float64(before.size) / float64(before.size+b.size)
			b.size += before.size
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		for _, s := range row[:b.size] {
			s.x += b.shift
		}
		row = row[b.size:]
	}
}

// measure moves the picture to its margin, and gives the rows their heights. The gap
// below a row grows with the way that its lines have to go sideways.
func (l *layout) measure() {
	all := slices.Concat(l.rows...)
	first := slices.MinFunc(all, func(a, b *slot) int { return cmp.Compare(a.x-a.left, b.x-b.left) })
	shift := margin - (first.x - first.left)
	for _, s := range all {
		s.x += shift
		l.size.X = max(l.size.X, int(s.x+s.right)+2*margin)
	}
	l.tops = []int{3 * margin}
	for i, row := range l.rows {
		gap := rowGap
		for _, s := range row {
			for _, t := range s.ties {
				if t.to.row > i {
					gap = max(gap, int(max(t.to.x-s.x, s.x-t.to.x)/8))
				}
			}
		}
		l.tops = append(l.tops, l.bottom(i)+gap)
	}
	l.size.Y = l.bottom(len(l.rows)-1) + margin
}

func (l *layout) bottom(row int) int {
	height := 0
	for _, s := range l.rows[row] {
		height = max(height, s.height)
	}
	return l.tops[row] + height
}

func (l *layout) box(node *slot) image.Rectangle {
	return image.Rect(int(node.x-node.left), l.tops[node.row], int(node.x+node.left), l.bottom(node.row))
}

// draw goes through a link's slots from the top down, whichever end has the head.
func (l *layout) draw(p *picture, a arrow, slots []*slot) {
	last := len(slots) - 1
	at := image.Pt(port(slots[0], slots[1]), l.bottom(slots[0].row))
	end := image.Pt(port(slots[last], slots[last-1]), l.tops[slots[last].row])
	tip, dir := end, image.Pt(0, 1)
	if a.From < a.To {
		end.Y -= headLength
	} else {
		tip, dir = at, image.Pt(0, -1)
		at.Y += headLength
	}
	path := fmt.Sprintf("M%d %d", at.X, at.Y)
	bend := func(to image.Point) {
		path += fmt.Sprintf("C%d %d %d %[2]d %[3]d %d", at.X, (at.Y+to.Y)/2, to.X, to.Y)
	}
	var corner image.Point
	for _, s := range slots[1:last] {
		bend(image.Pt(int(s.x), l.tops[s.row]))
		at = image.Pt(int(s.x), l.bottom(s.row))
		path += fmt.Sprintf("V%d", at.Y)
		if s.label != nil {
			corner = image.Pt(at.X+slotGap/2, (l.tops[s.row]+at.Y-s.height)/2)
		}
	}
	bend(end)
	p.arrow(a, path, tip, dir, corner)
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
