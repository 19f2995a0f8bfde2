package when

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"

	"github.com/agentfsm/agentfsm/internal/base/condition"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// These keep a finding short.
const (
	maxValueLength = 200
	maxPlaces      = 10
)

// run is one evaluation. It gives CEL the variables, and the functions that read the history.
type run struct {
	notes      []note
	facts      *condition.Facts
	withDoubts bool

	holds    bool
	err      error
	metDoubt bool
	noted    []notedValue
	read     []*history.Entry // the calls that were looked up since the last note
}

type notedValue struct {
	source string
	value  ref.Val
	from   []*history.Entry
}

// Eval runs the condition a second time, without the calls in doubt, if it has met any.
func (p *program) Eval(facts *condition.Facts) condition.Outcome {
	with := p.run(facts, true)
	without := with
	if with.metDoubt {
		without = p.run(facts, false)
	}
	o := condition.Outcome{Must: with.holds && without.holds, Err: cmp.Or(with.err, without.err), Values: without.values}
	o.May = with.holds || without.holds || o.Err != nil
	if with.holds || with.err != nil && !without.holds {
		o.Values = with.values
	}
	return o
}

func (p *program) run(facts *condition.Facts, withDoubts bool) *run {
	r := &run{notes: p.notes, facts: facts, withDoubts: withDoubts}
	value, _, err := p.plan.Eval(r)
	r.holds = value == types.True
	switch {
	case err != nil:
		r.err = errors.New(text.Head(text.Line(strings.Replace(err.Error(), "@_", "_", 1)), maxValueLength))
	case value.Type() != types.BoolType:
		r.err = fmt.Errorf("want true or false, found a %s", value.Type().TypeName())
	}
	return r
}

func (r *run) Parent() cel.Activation { return nil }

func (r *run) ResolveName(name string) (any, bool) {
	switch name {
	case "tool":
		return r.facts.Tool, true
	case "args":
		if r.facts.Args == nil {
			return types.NewErr("the arguments cannot be read"), true
		}
		return r.facts.Args, true
	case "result":
		return adapt(history.Decode(r.facts.Result)), true
	case "answer":
		return r.facts.Answer, true
	case "prompt":
		return r.facts.Prompt, true
	case "phase":
		return r.facts.Phase, true
	case "meta":
		return r.facts.Meta, true
	}
	return nil, false
}

func adapt(value any) ref.Val { return types.DefaultTypeAdapter.NativeToValue(value) }

func (r *run) ResolveFunction(name string) (cel.LateBoundFunction, bool) {
	switch name {
	case "calls":
		return r.calls, true
	case "last":
		return r.last, true
	case "seen":
		return r.seen, true
	}
	return r.note, name == noteFunction
}

func (r *run) calls(_ string, args ...ref.Val) ref.Val {
	found, err := r.lookUp(args, false)
	if err != nil {
		return types.WrapErr(err)
	}
	return adapt(found)
}

func (r *run) last(_ string, args ...ref.Val) ref.Val {
	found, err := r.lookUp(args, true)
	switch {
	case err != nil:
		return types.WrapErr(err)
	case len(found) > 0:
		return adapt(found[0])
	case len(args) > 1:
		return types.NewErr("no call of %q with those arguments has succeeded", args[0])
	}
	return types.NewErr("no call of %q has succeeded", args[0])
}

// lookUp returns the calls that a glob and any arguments name, oldest first.
func (r *run) lookUp(args []ref.Val, onlyLast bool) ([]any, error) {
	var where map[string]any
	if len(args) > 1 {
		where, _ = plain(args[1]).(map[string]any)
	}
	entries, err := r.facts.History.Calls(fmt.Sprint(args[0]), where)
	if err != nil {
		return nil, err
	}
	found := []any{}
	for e := range entries {
		r.metDoubt = r.metDoubt || e.InDoubt
		if e.InDoubt && !r.withDoubts {
			continue
		}
		found = append(found, e.Fields())
		if len(r.read) < maxPlaces && !slices.Contains(r.read, e) {
			r.read = append(r.read, e)
		}
		if onlyLast {
			break
		}
	}
	slices.Reverse(found)
	return found, nil
}

func (r *run) seen(_ string, args ...ref.Val) ref.Val {
	seen, err := r.facts.History.Seen(plain(args[0]))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Bool(seen)
}

// note takes the number of a note and its value, which it passes on.
func (r *run) note(_ string, args ...ref.Val) ref.Val {
	n := r.notes[args[0].(types.Int)]
	noted := notedValue{source: n.source, value: args[1]}
	if !n.inner {
		noted.from = r.read
		r.read = nil
	}
	if !slices.ContainsFunc(r.noted, func(old notedValue) bool { return old.source == n.source }) {
		r.noted = append(r.noted, noted)
	}
	return args[1]
}

func (r *run) values() (values []condition.Value) {
	for _, noted := range r.noted {
		spelt, err := json.Marshal(plain(noted.value), json.Deterministic(true))
		if err != nil {
			spelt = fmt.Append(nil, plain(noted.value))
		}
		v := condition.Value{Expr: noted.source, Value: text.Clip(string(spelt), maxValueLength)}
		for _, e := range noted.from {
			// A call from before the run, or from the run above it, has no place in this one.
			if place := (condition.Place{Step: e.Step, Index: e.Index}); e.Step > 0 && e.Index > 0 && !slices.Contains(v.Calls, place) {
				v.Calls = append(v.Calls, place)
			}
		}
		slices.SortFunc(v.Calls, func(a, b condition.Place) int { return cmp.Or(a.Step-b.Step, a.Index-b.Index) })
		values = append(values, v)
	}
	return values
}

// plain returns a value as [history.Decode] would give it.
func plain(v ref.Val) any {
	switch v := v.(type) {
	case types.Null:
		return nil
	case types.Bool, types.Int, types.String:
		return v.Value()
	case types.Uint:
		return history.Number(float64(v))
	case types.Double:
		return history.Number(float64(v))
	case traits.Mapper:
		object := map[string]any{}
		for _, key := range itemsOf(v) {
			object[fmt.Sprint(key)] = plain(v.Get(key))
		}
		return object
	case traits.Lister:
		list := []any{}
		for _, item := range itemsOf(v) {
			list = append(list, plain(item))
		}
		return list
	}
	return fmt.Sprint(v.Value())
}

func itemsOf(v traits.Iterable) (items []ref.Val) {
	for it := v.Iterator(); it.HasNext() == types.True; {
		items = append(items, it.Next())
	}
	return items
}

// inOrder returns the sorted keys of a map, and any other value as it is.
func inOrder(v ref.Val) ref.Val {
	object, ok := v.(traits.Mapper)
	if !ok {
		return v
	}
	keys := itemsOf(object)
	slices.SortFunc(keys, func(a, b ref.Val) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return adapt(keys)
}
