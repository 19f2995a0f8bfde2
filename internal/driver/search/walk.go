package search

import (
	"context"
	"errors"
	"slices"

	"github.com/agentfsm/agentfsm/fsm"
)

// A walk visits the states of a search in the order of the calls that lead to them, so the
// first run that it finds for a property has the fewest.
type walk struct {
	*Search
	ctx      context.Context
	progress func(depth, states int)

	seen   map[uint64]int // by each state's key, the fewest pauses that lead to it
	levels [][]*node      // by their calls
	// trail holds the nodes from the root to the one that was last expanded.
	trail []visit
}

// A node is a state, kept as the way to it, which takes far less memory than its machine.
type node struct {
	parent *node
	turns  int32 // from the root
	calls  int32 // of the last turn
	picks  []int // the choices of that turn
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

// run walks to a depth, or on and on if that is negative.
func (w *walk) run(depth int) error {
	start, err := w.start(w.lens.config(w.config))
	if err != nil {
		return err
	}
	start.records = nil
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
				err = w.expand(p, node{parent: parent, turns: parent.turns + 1, calls: int32(calls)})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// expand takes each choice at p, in the turn that has begun, and goes on to that turn's end.
func (w *walk) expand(p *position, turn node) error {
	count, event := w.choices(p, int(turn.calls))
	earlier := slices.Clip(turn.picks)
	for choice := range count {
		turn.picks = append(earlier, choice)
		next := p.clone()
		if err := w.play(next, event(choice)); err != nil {
			return err
		}
		if w.lens.pauses > 0 && next.pauses > w.lens.pauses {
			continue
		}
		for _, m := range next.matches {
			if err := w.keepWitness(m.probe, turn); err != nil {
				return err
			}
		}
		proceed := w.expand
		if next.rests() {
			proceed = w.add
		}
		if err := proceed(next, turn); err != nil {
			return err
		}
	}
	return nil
}

// add puts a state on the newest level, unless it is known. From a run that has ended it
// goes on at once, as only a prompt can follow.
func (w *walk) add(p *position, n node) error {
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
		return w.expand(p, node{parent: new(n), turns: n.turns + 1})
	}
	w.levels[level] = append(w.levels[level], new(n))
	return w.ctx.Err()
}

// positionOf plays the way to a node, from the last node of the trail that lies on it.
func (w *walk) positionOf(n *node) (*position, error) {
	if int(n.turns) < len(w.trail) && w.trail[n.turns].node == n {
		return w.trail[n.turns].position, nil
	}
	p, err := w.positionOf(n.parent)
	if err != nil {
		return nil, err
	}
	p = p.clone()
	w.trail = append(w.trail[:n.turns], visit{n, p})
	return p, w.playTurn(p, n)
}

func (w *walk) playTurn(p *position, n *node) error {
	for _, choice := range n.picks {
		_, event := w.choices(p, int(n.calls))
		if err := w.play(p, event(choice)); err != nil {
			return err
		}
	}
	return nil
}

// keepWitness gives a probe the run that ends in a turn, as it goes under the real policy.
func (w *walk) keepWitness(probe *probe, last node) error {
	var turns []*node
	for n := &last; n.parent != nil; n = n.parent {
		turns = append(turns, n)
	}
	p := w.trail[0].position.clone()
	p.records = []fsm.Record{}
	for _, n := range slices.Backward(turns) {
		if err := w.playTurn(p, n); err != nil {
			return err
		}
	}
	if probe.witness = w.confirm(probe, p.records); probe.witness == nil {
		return errUnreal
	}
	return nil
}
