package diagram

import (
	"fmt"
	"html"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/drawing"
	"github.com/agentfsm/agentfsm/states"
)

// SVG returns a finished picture that follows the reader's light or dark theme.
// To let a page light them up, states have the attribute data-state, and arrows
// data-edge and data-from.
func (d Diagram) SVG() string {
	l := arrange(d.arrows())
	var b strings.Builder
	wait := l.boxes[states.Wait]
	drawing.OpenSVG(&b, drawing.Point{X: l.width, Y: l.height}, "The states and edges of an agent's run", drawing.Point{X: wait.X + drawing.BoxWidth/2, Y: wait.Top})
	for _, s := range states.All() {
		drawState(&b, s, l.boxes[s])
	}
	for _, p := range l.arrows {
		drawArrow(&b, p)
	}
	return b.String() + "</svg>\n"
}

func drawState(b *strings.Builder, s states.State, at drawing.Box) {
	fmt.Fprintf(b, `<g class="state" data-state="%s">`, s)
	drawing.DrawFrame(b, at, drawing.BoxWidth, s.Ended())
	drawing.DrawTitle(b, at, string(s))
	b.WriteString("</g>\n")
}

func (p placed) path() (d string, dir drawing.Point) {
	sign := func(n int) int { return max(-1, min(n, 1)) }
	if p.From == p.To {
		const r = loopHeight / 2
		return fmt.Sprintf("M%d %dh%da%d %[4]d 0 0 1 0 %dH%d", p.from.X, p.from.Y, loopReach-r, r, loopHeight, p.to.X+drawing.HeadLength), drawing.Point{X: -1, Y: 0}
	}
	dir = drawing.Point{X: sign(p.to.X - p.from.X), Y: sign(p.to.Y - p.from.Y)}
	return fmt.Sprintf("M%d %dL%d %d", p.from.X, p.from.Y, p.to.X-dir.X*drawing.HeadLength, p.to.Y-dir.Y*drawing.HeadLength), dir
}

func drawArrow(b *strings.Builder, p placed) {
	d, dir := p.path()
	fmt.Fprintf(b, `<g class="%s" data-edge="%s" data-from="%s" color="%s"><title>%s to %s: %s</title>`+"\n",
		p.Class(), p.Edge, p.From, p.Colour(), p.From, p.To, html.EscapeString(p.when))
	drawing.DrawPath(b, p.Arrow, d, drawing.Head(p.to, dir, p.Width))
	drawing.DrawLabel(b, p.Arrow, p.corner)
	b.WriteString("</g>\n")
}
