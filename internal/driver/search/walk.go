package search

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
)

// A walk visits the states of a search in the order of the calls that lead to them, so the
// first run that it finds for a property has the fewest.
type walk struct {
	*Search
	ctx      context.Context
	progress func(depth, states int)
	// stubborn makes the model repeat a call until the steps of its phase are spent.
	stubborn bool

	covered Coverage
	seen    map[uint64]int // by each state's key, the fewest pauses that lead to it
	levels  [][]*node      // by their calls
	// trail holds the nodes from the root to the one that was last expanded.
	trail []visit
}

// A node is a position, kept as the choice that leads to it from its parent, which takes
// far less memory than its machine.
type node struct {
	parent *node
	choice int
	events int32 // from the root
	calls  int32 // which choices there were
}

type visit struct {
	node     *node
	position *position
}

// maxStates bounds the memory of a search.
var maxStates = 2_000_000

var (
	errFull   = errors.New("the search has no room for more states")
	errUnreal = errors.New("the run cannot happen under the real policy")
)

// cover walks to a depth, or on and on if that is negative, and says how far it has come.
func (w walk) cover(depth int) (Coverage, error) {
	w.covered = Coverage{Depth: -1, Pauses: w.lens.pauses}
	w.seen = map[uint64]int{}
	err := w.run(depth)
	switch {
	case errors.Is(err, errUnreal) && w.lens.lifts:
		w.lens.lifts = false
		clear(w.matched)
		clear(w.reached)
		clear(w.spent)
		return w.cover(depth)
	case errors.Is(err, errUnreal):
		err = errors.New("the same run went two ways, so a guard or a property is not a pure function")
	case errors.Is(err, errFull):
		w.covered.Stopped = "memory"
		err = nil
	case errors.Is(err, context.DeadlineExceeded):
		w.covered.Stopped = "time"
		err = nil
	}
	return w.covered, err
}

func (w *walk) run(depth int) error {
	start, err := w.start(w.lens.config(w.config))
	if err != nil {
		return err
	}
	start.records = nil // Each run that is played again has a start of its own.
	root := new(node)
	w.trail = []visit{{root, start}}
	w.levels = [][]*node{{root}}
	for level := 0; ; level++ {
		if err := w.fill(level); err != nil {
			return err
		}
		w.covered.Depth = level
		w.covered.States = len(w.seen)
		exhausted := level > 0 && len(w.levels[level-1])+len(w.levels[level]) == 0
		w.covered.Complete = exhausted && w.lens.pauses == 0
		if exhausted {
			w.covered.Depth = max(level, depth)
		}
		if exhausted || level == depth || w.settled() {
			return nil
		}
		w.levels = append(w.levels, nil)
	}
}

// fill finds the states that take so many calls: those that a reply leads to from an
// earlier level, and then those that follow without a call.
func (w *walk) fill(level int) error {
	for _, calls := range []int{1, mostCalls, 0} {
		from := level - calls
		for i := 0; from >= 0 && i < len(w.levels[from]); i++ {
			parent := w.levels[from][i]
			p, err := w.positionOf(parent)
			if err == nil {
				err = w.expand(p, parent, calls)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// expand takes each choice at p, and goes on from each until the run rests.
func (w *walk) expand(p *position, at *node, calls int) error {
	count, event := w.choices(p, calls)
	for choice := range count {
		next := p.clone()
		if err := w.take(next, event(choice)); err != nil {
			return err
		}
		if err := w.arrive(next, &node{parent: at, choice: choice, events: at.events + 1, calls: int32(calls)}); err != nil {
			return err
		}
	}
	return nil
}

// take plays an event. If that is the result of a reply's only call, a stubborn model then
// makes that call again and again, with the same result, for as long as its phase lasts.
func (w *walk) take(p *position, ev fsm.Event) error {
	phase, call := p.machine.Phase(), llm.Call{Name: p.pending.Tool, Args: p.pending.Args}
	clock := w.config.Policy.Workflow.Phases[phase]
	err := w.play(p, ev)
	if !w.stubborn || ev.Kind != fsm.EventResult || ev.Index > 1 || !isClocked(clock) {
		return err
	}
	for n := 2; n <= clock.Steps && err == nil && p.pending.Kind == fsm.EffectRequest && p.machine.Phase() == phase; n++ {
		err = cmp.Or(w.ctx.Err(), w.play(p, replyWith(attempt(call, n))))
		if e := p.pending; err == nil && e.Kind == fsm.EffectApproval && e.Index > 0 {
			err = w.play(p, fsm.Event{Kind: fsm.EventApproval, Step: e.Step, Index: e.Index, Approved: true})
		}
		if err == nil && p.pending.Kind == fsm.EffectCall {
			ev.Step = p.pending.Step
			err = w.play(p, ev)
		}
	}
	return err
}

// arrive takes in a position that a choice has led to.
func (w *walk) arrive(p *position, n *node) error {
	if w.lens.pauses > 0 && p.pauses > w.lens.pauses {
		return nil
	}
	for _, m := range p.matches {
		if isReal := w.confirm(m.probe, p.records) || w.lens.clocked && w.confirm(m.probe, varied(p.records)); !isReal {
			return errUnreal
		}
	}
	if p.rests() {
		return w.add(p, n)
	}
	return w.expand(p, n, 0)
}

// add puts a state on the newest level, unless it is known. From a run that has ended it
// goes on at once, as only a prompt can follow.
func (w *walk) add(p *position, n *node) error {
	key := w.lens.key(p)
	pauses := min(p.pauses, w.lens.pauses)
	if fewest, known := w.seen[key]; known && fewest <= pauses {
		return w.ctx.Err()
	}
	if len(w.seen) == maxStates {
		return errFull
	}
	w.seen[key] = pauses
	level := len(w.levels) - 1
	w.progress(level, len(w.seen))
	if p.pending.Kind == fsm.EffectFinished {
		return w.expand(p, n, 0)
	}
	w.levels[level] = append(w.levels[level], n)
	return w.ctx.Err()
}

// positionOf plays the way to a node, from the last node of the trail that lies on it.
func (w *walk) positionOf(n *node) (*position, error) {
	if int(n.events) < len(w.trail) && w.trail[n.events].node == n {
		return w.trail[n.events].position, nil
	}
	p, err := w.positionOf(n.parent)
	if err != nil {
		return nil, err
	}
	p = p.clone()
	w.trail = append(w.trail[:n.events], visit{n, p})
	_, event := w.choices(p, int(n.calls))
	return p, w.take(p, event(n.choice))
}
