// Package flow draws the machine that runs really follow. Its states are the tools,
// and an edge is one call that came after another.
package flow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/command/summary"
	"github.com/agentfsm/agentfsm/internal/driver/finding"
)

// A state is a tool, or one of the few places of a run that are none.
type state struct {
	name string
	kind stateKind
}

type stateKind int

const (
	kindPrompt stateKind = iota
	kindTool
	kindOthers // the tools that are too rare to draw
	kindEnd
)

var (
	prompt     = state{"prompt", kindPrompt}
	otherTools = state{"other tools", kindOthers}
	unfinished = state{"no end recorded", kindEnd}
)

func compareStates(a, b state) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
}

// Path is the states that one run went through.
type Path []state

// PathOf returns the path of a run. The calls of one reply follow one another, and
// a later turn of the user does not interrupt the path.
func PathOf(records []fsm.Record) Path {
	path := Path{prompt}
	for i := range records {
		for _, call := range finding.Calls(&records[i]) {
			path = append(path, state{cmp.Or(call.Name, "(no name)"), kindTool})
		}
	}
	if end := finding.Sum(records).State; end.Ended() {
		return append(path, state{string(end), kindEnd})
	}
	return append(path, unfinished)
}

// Flow is the paths of some runs. Its zero value has none.
type Flow struct {
	paths    []Path
	outcomes []summary.Outcome
}

// Add adds a run.
func (f *Flow) Add(path Path, outcome summary.Outcome) {
	f.paths = append(f.paths, path)
	f.outcomes = append(f.outcomes, outcome)
}

// traffic is how often a state or an edge was passed, and by which runs.
type traffic struct {
	times int
	runs  []int // their places in the flow
	summary.Tally
}

type edge struct{ from, to state }

// counts is the traffic of a flow whose rare tools have been made one.
type counts struct {
	states map[state]*traffic
	edges  map[edge]*traffic
	folded int // tools
}

// The limits that keep a drawing legible. Past the first few tools, one is drawn only if
// a fair share of the runs call it.
const (
	fewTools  = 10
	mostTools = 20
	fairShare = 0.04
	mostEdges = 32 // beside the loops
)

func (f *Flow) count() counts {
	rare := map[state]bool{}
	all := f.countWithout(rare)
	tools := slices.DeleteFunc(busiest(all.states, compareStates), func(s state) bool { return s.kind != kindTool })
	for i, tool := range tools {
		if i >= mostTools || i >= fewTools && float64(all.states[tool].Runs) < fairShare*float64(len(f.paths)) {
			rare[tool] = true
		}
	}
	if len(rare) < 2 {
		return all
	}
	return f.countWithout(rare)
}

func (f *Flow) countWithout(rare map[state]bool) counts {
	c := counts{states: map[state]*traffic{prompt: {}}, edges: map[edge]*traffic{}, folded: len(rare)}
	for run, path := range f.paths {
		var from state
		for i, to := range path {
			if rare[to] {
				to = otherTools
			}
			pass(c.states, to, run, f.outcomes[run])
			if i > 0 {
				pass(c.edges, edge{from, to}, run, f.outcomes[run])
			}
			from = to
		}
	}
	return c
}

func pass[K comparable](all map[K]*traffic, key K, run int, outcome summary.Outcome) {
	t := all[key]
	if t == nil {
		t = &traffic{}
		all[key] = t
	}
	t.times++
	if n := len(t.runs); n > 0 && t.runs[n-1] == run {
		return
	}
	t.runs = append(t.runs, run)
	t.Count(outcome)
}

// busiest sorts by runs before times, so that one long loop does not crowd out what many runs do.
func busiest[K comparable](all map[K]*traffic, tie func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(all), func(a, b K) int {
		return cmp.Or(all[b].Runs-all[a].Runs, all[b].times-all[a].times, tie(a, b))
	})
}

// shownEdges returns the loops that are not rare, and the busiest way forwards into each state and out of
// it. While there is room it adds others, and prefers those where failed runs part.
func (c counts) shownEdges(order []state) []edge {
	all := busiest(c.edges, func(a, b edge) int { return cmp.Or(compareStates(a.from, b.from), compareStates(a.to, b.to)) })
	shown := map[edge]bool{}
	entered, left := map[state]bool{}, map[state]bool{}
	for _, e := range all {
		forwards := slices.Index(order, e.from) < slices.Index(order, e.to)
		if forwards && !entered[e.to] || e.from != e.to && !left[e.from] {
			shown[e] = true
			entered[e.to] = entered[e.to] || forwards
			left[e.from] = true
		}
	}
	worth := func(e edge) int {
		if c.parts(e) {
			return 2 * c.edges[e].Runs
		}
		return c.edges[e].Runs
	}
	for _, e := range slices.SortedStableFunc(slices.Values(all), func(a, b edge) int { return worth(b) - worth(a) }) {
		if e.from != e.to && len(shown) < mostEdges {
			shown[e] = true
		}
	}
	for _, e := range all {
		if e.from == e.to {
			shown[e] = len(all) <= mostEdges || float64(c.edges[e].times) >= fairShare*float64(c.states[e.to].times)
		}
	}
	return slices.DeleteFunc(all, func(e edge) bool { return !shown[e] })
}

// parts reports whether the runs that took an edge failed clearly more often than the
// others that came to its state: by 15 points, and by two standard errors.
func (c counts) parts(e edge) bool {
	took, came := c.edges[e].Split, c.states[e.from].Split
	if took == nil {
		return false
	}
	n, others := float64(took.Good+took.Failed), float64(came.Good+came.Failed-took.Good-took.Failed)
	if n < 3 || others == 0 {
		return false
	}
	gap := float64(took.Failed)/n - float64(came.Failed-took.Failed)/others
	pooled := float64(came.Failed) / (n + others)
	return gap >= 0.15 && gap*gap >= 4*pooled*(1-pooled)*(1/n+1/others)
}

// order puts the states so that most traffic runs forwards. Next comes always the one
// that has the largest share of its visits from those before it. The ends come last.
func (c counts) order() []state {
	order := []state{prompt}
	rest := slices.DeleteFunc(busiest(c.states, compareStates), func(s state) bool { return s == prompt })
	share := func(to state) float64 {
		if to.kind == kindEnd {
			return -1
		}
		return float64(c.times(to, order)) / float64(c.states[to].times-c.times(to, []state{to}))
	}
	for len(rest) > 0 {
		next := slices.MaxFunc(rest, func(a, b state) int { return cmp.Compare(share(a), share(b)) })
		order = append(order, next)
		rest = slices.DeleteFunc(rest, func(s state) bool { return s == next })
	}
	return order
}

// times counts the steps to a state from some others.
func (c counts) times(to state, sources []state) (n int) {
	for _, from := range sources {
		if t := c.edges[edge{from, to}]; t != nil {
			n += t.times
		}
	}
	return n
}
