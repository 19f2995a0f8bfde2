package transcript

import (
	"fmt"
	"slices"

	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// place names a call by its indexes.
type place struct{ turn, call int }

type looseResult struct {
	llm.Result
	key  string
	tool string // the name of the call that it answers, if it says
	line int
}

// await gives the next call of a reply its placeholder.
func (b *builder) await(turn int, key string) {
	t := &b.run.Turns[turn]
	at := place{turn, len(t.Results)}
	t.Results = append(t.Results, Result{Missing: true})
	if key == "" {
		return
	}
	queue := b.waiting[key]
	if len(queue) > 0 && queue[0].turn != turn {
		queue = nil
	}
	b.waiting[key] = append(queue, at)
}

// excuse notes that the latest reply's calls to these tools are not meant to get a result.
func (b *builder) excuse(tools ...string) {
	for i, call := range b.latest().Calls {
		if slices.Contains(tools, call.Name) {
			b.run.Turns[b.last].Results[i].excused = true
		}
	}
}

// result answers the call that key names or, failing that, the next in order.
func (b *builder) result(key string, r llm.Result) { b.resultOf("", key, r) }

// resultOf is [builder.result] for a result that names its tool. Failing the key,
// it answers the next call to that tool.
func (b *builder) resultOf(tool, key string, r llm.Result) {
	b.open = false
	queue, known := b.waiting[key]
	switch {
	case len(queue) > 0:
		b.run.Turns[queue[0].turn].Results[queue[0].call] = Result{Result: r, Time: b.now()}
		b.waiting[key] = queue[1:]
	case known:
		b.warn("a second result for the call %s was left out", quote(key))
	default:
		b.loose = append(b.loose, looseResult{r, key, tool, b.line})
	}
}

// placeLoose gives the loose results to the latest reply's unanswered calls.
func (b *builder) placeLoose() {
	if len(b.loose) == 0 {
		return
	}
	var t Turn
	if b.last >= 0 {
		t = b.run.Turns[b.last]
	}
	var open []int
	var calls, results []part.Key
	for i, call := range t.Reply.Calls {
		if t.Results[i].Missing {
			open = append(open, i)
			calls = append(calls, part.Key{Name: call.Name})
		}
	}
	for _, r := range b.loose {
		results = append(results, part.Key{Name: r.tool})
	}
	for i, paired := range part.Pair(calls, results) {
		r := b.loose[i]
		if paired == part.Unpaired {
			b.warnAt(r.line, "a result that answers no call was left out"+forID(r.key))
			continue
		}
		t.Results[open[paired]] = Result{Result: r.Result}
		if call := t.Reply.Calls[open[paired]]; r.key != "" && call.ID != "" && r.tool != call.Name {
			b.warnAt(r.line, fmt.Sprintf("a result that names no call%s was given to %s, by order", forID(r.key), quote(call.Name)))
		}
	}
	b.loose = b.loose[:0]
}

func forID(id string) string {
	if id == "" {
		return ""
	}
	return " (id " + quote(id) + ")"
}
