package diagram

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// The picture has three columns. WAIT is a tall box on the left, the states of a
// call stand in the middle, and the ends on the right. Each arrow has a lane of
// its own, as high and wide as its label needs, so that nothing can overlap.
const (
	loopReach  = 26
	loopHeight = 16
)

// placed is an arrow in the picture.
type placed struct {
	arrow
	from, to drawing.Point
	corner   drawing.Point // the label's top left
}

type layout struct {
	width, height int
	boxes         map[states.State]drawing.Box
	arrows        []placed
}

// The columns.
const left, middle, right = 0, 1, 2

func column(s states.State) int {
	switch {
	case s == states.Wait:
		return left
	case s.Ended():
		return right
	}
	return middle
}

// lane orders the arrows from the top. Those on either side of a middle box share one.
func (a arrow) lane() int {
	touches := func(s states.State) bool { return a.From == s || a.To == s }
	switch {
	case touches(states.Done):
		return 0
	case touches(states.TPre) && touches(states.Tool):
		return 2
	case touches(states.TPre):
		return 1
	case touches(states.Tool):
		return 3
	case touches(states.Errs):
		return 4
	}
	return 5
}

func (a arrow) columns() (first, last int) {
	return min(column(a.From), column(a.To)), max(column(a.From), column(a.To))
}

func arrange(arrows []arrow) layout {
	slices.SortStableFunc(arrows, func(a, b arrow) int { return a.lane() - b.lane() })
	xs := columnPositions(arrows)
	l := layout{width: xs[right] + drawing.BoxWidth + drawing.Margin, boxes: map[states.State]drawing.Box{}}
	y := 2 * drawing.Margin
	for len(arrows) > 0 {
		n := 1
		for n < len(arrows) && arrows[n].lane() == arrows[0].lane() && (column(arrows[0].From) == middle || column(arrows[0].To) == middle) {
			n++
		}
		y, arrows = l.addLane(arrows[:n], xs, y), arrows[n:]
	}
	for i := range l.arrows {
		if p := &l.arrows[i]; p.downwards() {
			p.from.Y, p.to.Y = l.boxes[p.From].Bottom, l.boxes[p.To].Top
		}
	}
	l.height = l.boxes[states.Wait].Bottom + drawing.Margin
	return l
}

func (a arrow) downwards() bool { return column(a.From) == middle && column(a.To) == middle }

// columnPositions makes each gap as wide as the labels in it.
func columnPositions(arrows []arrow) [3]int {
	gaps, across := [2]int{90, 90}, 0
	for _, a := range arrows {
		need := a.Label.Size().X + 2*drawing.Inset
		switch first, last := a.columns(); {
		case a.downwards():
			gaps[middle] = max(gaps[middle], need-drawing.BoxWidth/2)
		case last-first == 1:
			gaps[first] = max(gaps[first], need)
		default:
			across = max(across, need+loopReach)
		}
	}
	x := drawing.Margin + drawing.BoxWidth + gaps[left]
	return [3]int{drawing.Margin, x, max(x+drawing.BoxWidth+gaps[middle], drawing.Margin+drawing.BoxWidth+across)}
}

// addLane places arrows that share a lane below top, and returns where the next begins.
func (l *layout) addLane(arrows []arrow, xs [3]int, top int) int {
	height := 0
	for _, a := range arrows {
		height = max(height, a.Label.Size().Y)
	}
	y := top + height + 6
	for _, a := range arrows {
		first, last := a.columns()
		start := xs[first] + drawing.BoxWidth
		p := placed{a, drawing.Point{X: start, Y: y}, drawing.Point{X: xs[last], Y: y}, drawing.Point{X: start + drawing.Inset, Y: y - 6 - a.Label.Size().Y}}
		switch {
		case a.downwards():
			x := xs[middle] + drawing.BoxWidth/2
			p.from.X, p.to.X, p.corner = x, x, drawing.Point{X: x + drawing.Inset, Y: top + drawing.BoxReach - 2}
			l.arrows = append(l.arrows, p)
			return y + drawing.BoxReach
		case a.From == a.To:
			mid := top + height/2 + 8
			p.from, p.to = drawing.Point{X: start, Y: mid - loopHeight/2}, drawing.Point{X: start, Y: mid + loopHeight/2}
			p.corner = drawing.Point{X: start + loopReach + 6, Y: top + 8}
		case column(a.From) > column(a.To):
			p.from, p.to = p.to, p.from
		}
		l.stretch(a.From, xs, y)
		l.stretch(a.To, xs, y)
		l.arrows = append(l.arrows, p)
	}
	if a := arrows[0]; a.From == a.To {
		return y + 8
	} else if a.From == states.Done || a.From == states.Tool || a.Edge == transitions.Prompt {
		return y + drawing.BoxReach + 6 // to clear the box that ends here
	}
	return y + 12
}

// stretch makes a state's box reach the lane at y.
func (l *layout) stretch(s states.State, xs [3]int, y int) {
	b, ok := l.boxes[s]
	if !ok {
		b = drawing.Box{X: xs[column(s)], Top: y - drawing.BoxReach}
	}
	b.Bottom = y + drawing.BoxReach
	l.boxes[s] = b
}
