package drawing

import (
	"cmp"
	"slices"
)

// A graph is laid out in rows. Nodes stand in the even rows. A link has a slot in
// each row that it passes, and its label stands beside its slot in an odd one. Lines
// run straight through a row and bend only between rows, so none meets a text.
const (
	rowGap    = 24
	slotGap   = 14
	loopReach = 22
	wrapAt    = 24 // columns
	sweeps    = 24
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

// route is a link with its slots, from the upper node to the lower. A loop has none.
type route struct {
	Link
	slots []*slot
}

type layout struct {
	nodes  []*slot
	routes []route
	rows   [][]*slot
	tops   []int // of each row, and of what follows the last
	size   Point
}

func (g Graph) arrange() *layout {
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
		node.left = float64(max(node.label.Size().X+2*Inset, ports*slotGap, BoxWidth)) / 2
		node.right = node.left
		node.height += BoxReach
		l.nodes = append(l.nodes, node)
	}
	for _, link := range links {
		link.Label = link.Label.wrap(wrapAt)
		l.routes = append(l.routes, route{link, l.thread(link)})
	}
	for i := range sweeps {
		l.sweep(i%2 == 1)
	}
	l.measure()
	return l
}

func (l *layout) add(row int, label Label) *slot {
	s := &slot{label: label.wrap(wrapAt), row: row}
	s.right = float64(s.label.Size().X)
	s.height = s.label.Size().Y
	for len(l.rows) <= row {
		l.rows = append(l.rows, nil)
	}
	l.rows[row] = append(l.rows[row], s)
	return s
}

// thread gives a link its slots. Its label stands next to the node that it leaves.
func (l *layout) thread(link Link) []*slot {
	from, upper, lower := l.nodes[link.From], l.nodes[min(link.From, link.To)], l.nodes[max(link.From, link.To)]
	if upper == lower {
		from.right += float64(loopReach + link.Label.Size().X)
		from.height = max(from.height, link.Label.Size().Y)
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
		above, pull := slots[i], link.Width*link.Width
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
	shift := Margin - (first.x - first.left)
	for _, s := range all {
		s.x += shift
		l.size.X = max(l.size.X, int(s.x+s.right)+2*Margin)
	}
	l.tops = []int{3 * Margin}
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
	l.size.Y = l.bottom(len(l.rows)-1) + Margin
}

func (l *layout) bottom(row int) int {
	height := 0
	for _, s := range l.rows[row] {
		height = max(height, s.height)
	}
	return l.tops[row] + height
}
