// Package diagram draws the table of transitions as Mermaid, as Graphviz DOT, or
// as a finished SVG picture. It draws the [Phases] of a workflow in the same ways.
//
// Guards are named in brackets on the edges before which they are asked. With
// counts, an edge is the thicker the more often it was taken, one that was never
// taken is dashed and faint, and verdicts are marked with ▲. Names are only ever
// text, in every format.
package diagram

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/transitions"
)

// Diagram is what is drawn on top of the table. The zero value draws it bare.
type Diagram struct {
	// Guards names the active guards of each hook, in the order in which they are asked.
	Guards map[transitions.Hook][]string
	// Counts says how often runs took each transition. If it is nil, no edge has a count.
	Counts map[transitions.Transition]int
	// Verdicts says how often each verdict was given.
	Verdicts map[Verdict]int
}

// Verdict is a kind of verdict, such as a "notice" by "repeat" at the call hook.
// A nudge, retry or halt is drawn on the edge of that name, even if no run obeyed
// it, and any other on the edge of its hook.
type Verdict struct {
	Hook   transitions.Hook
	Guard  string
	Action string
}

// arrow is one transition with all that the formats say about it.
type arrow struct {
	transitions.Transition
	when   string
	label  []line
	width  float64
	unused bool
	marked bool // by a verdict
}

// line is a line of a label. Names are kept apart from our own punctuation, so
// that a format can escape them alone.
type line struct {
	kind   lineKind
	format string
	names  []string
}

type lineKind string

const (
	edgeLine    lineKind = "name"
	guardLine   lineKind = "guards"
	verdictLine lineKind = "verdict"
)

func (l line) text(escape func(string) string) string {
	s := l.format
	var b strings.Builder
	for _, name := range l.names {
		before, after, _ := strings.Cut(s, "{}")
		b.WriteString(before + escape(name))
		s = after
	}
	return b.String() + s
}

func (l line) String() string { return l.text(func(name string) string { return name }) }

// The colours of the light theme. Those of edges also read on a dark page.
const (
	edgeColour    = "#6e7781"
	unusedColour  = "#b6bec7"
	verdictColour = "#b35900"
	inkColour     = "#1f2328"
	mutedColour   = "#59636e"
)

// weigh makes an arrow the thicker the nearer its count is to the highest one.
func (a *arrow) weigh(count, most int) {
	a.unused = count == 0
	a.width = math.Round(10+30*math.Sqrt(float64(count)/float64(most))) / 10
}

func (a arrow) colour() string {
	switch {
	case a.marked:
		return verdictColour
	case a.unused:
		return unusedColour
	}
	return edgeColour
}

// arrows returns an arrow for each state that each row leaves, in the table's order.
func (d Diagram) arrows() []arrow {
	most := 1
	for _, n := range d.Counts {
		most = max(most, n)
	}
	var all []arrow
	for _, row := range transitions.Table() {
		for i, from := range row.From {
			a := arrow{Transition: transitions.Transition{Edge: row.Edge, From: from, To: row.To}, when: row.When, width: 1.3}
			name := string(row.Edge)
			if d.Counts != nil {
				n := max(d.Counts[a.Transition], 0)
				name += fmt.Sprintf(" ×%d", n)
				a.weigh(n, most)
			}
			a.label = []line{{kind: edgeLine, format: name}}
			// A row's guards are asked in the first of its states.
			if i == 0 && row.Hook != "" {
				a.label = append(a.label, guardLines(d.Guards[row.Hook])...)
			}
			verdicts := d.verdictLines(a.Transition)
			a.label, a.marked = append(a.label, verdicts...), len(verdicts) > 0
			all = append(all, a)
		}
	}
	return all
}

// joinLoops makes one arrow of a state's edges to itself.
func joinLoops(arrows []arrow) (joined []arrow) {
	for _, a := range arrows {
		i := slices.IndexFunc(joined, func(b arrow) bool { return a.From == a.To && b.From == a.From && b.To == a.To })
		if i < 0 {
			joined = append(joined, a)
			continue
		}
		loop := &joined[i]
		loop.label, loop.width = append(loop.label, a.label...), max(loop.width, a.width)
		loop.unused, loop.marked = loop.unused && a.unused, loop.marked || a.marked
	}
	return joined
}

const (
	longestName = 32 // characters
	wrapAt      = 28 // bytes of a list of guards
)

func shortName(name string) string { return shorten(name, longestName) }

// shorten also drops what XML cannot hold.
func shorten(s string, limit int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(text.Brief(s, limit))
}

func guardLines(names []string) []line {
	var lines []line
	for i, name := range names {
		name = shortName(name)
		switch last := len(lines) - 1; {
		case i == 0:
			lines = append(lines, line{guardLine, "[", nil})
		case len(lines[last].String())+len(name) > wrapAt:
			lines[last].format += ","
			lines = append(lines, line{kind: guardLine})
		default:
			lines[last].format += ", "
		}
		l := &lines[len(lines)-1]
		l.format, l.names = l.format+"{}", append(l.names, name)
		if i == len(names)-1 {
			l.format += "]"
		}
	}
	return lines
}

func (d Diagram) verdictLines(t transitions.Transition) []line {
	counts := map[Verdict]int{}
	for v, n := range d.Verdicts {
		if edge, from := v.place(); edge == t.Edge && from == t.From && n > 0 {
			counts[Verdict{Guard: v.Guard, Action: v.Action}] += n
		}
	}
	var lines []line
	for _, v := range slices.SortedFunc(maps.Keys(counts), func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(a.Guard, b.Guard), cmp.Compare(a.Action, b.Action))
	}) {
		format, names := "▲ {} {}", []string{shortName(v.Guard), shortName(v.Action)}
		if v.Guard == v.Action {
			format, names = "▲ {}", names[:1]
		}
		lines = append(lines, line{verdictLine, format + fmt.Sprintf(" ×%d", counts[v]), names})
	}
	return lines
}

// place returns the edge that v is drawn on, and the state that it leaves.
func (v Verdict) place() (transitions.Edge, states.State) {
	table := transitions.Table()
	i := slices.IndexFunc(table, func(r transitions.Row) bool { return r.Hook == v.Hook })
	if i < 0 || v.Hook == "" {
		return "", ""
	}
	switch edge := transitions.Edge(v.Action); edge {
	case transitions.Nudge, transitions.Retry, transitions.Halt:
		return edge, table[i].From[0]
	default:
		return table[i].Edge, table[i].From[0]
	}
}
