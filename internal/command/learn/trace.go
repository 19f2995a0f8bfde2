package learn

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// trace is all that the kinds of rule need to know of a run. It holds no long text.
type trace struct {
	place  Place
	prompt uint64 // see promptOf
	// moments holds the calls by their tools, and the answers under atFinish.
	moments map[string][]*moment
	// The first call of each use that succeeded, and the first that may have.
	succeeded, tried map[use]*moment
}

const atFinish = ""

// A moment is one at which a rule may speak: a call, or an answer that would end the run.
type moment struct {
	tool string
	step int
	args map[string]argument // nil if they cannot be read
	// latest is set for an answer: the last call of each tool that had succeeded by then.
	latest map[string]*moment
}

type argument struct {
	value string // as a literal of CEL, unless it is long or no scalar
	seen  bool
}

// A use is a tool, or a tool with one value of one argument.
type use struct{ tool, arg, value string }

func (m *moment) uses() []use {
	uses := []use{{tool: m.tool}}
	for name, a := range m.args {
		uses = append(uses, use{m.tool, name, a.value})
	}
	return uses
}

// literal spells a value as CEL would. To save memory, a long one is a hash.
func literal[T any](value T) string {
	const longest = 100
	spelt, isText := any(value).(string)
	if isText {
		spelt = strconv.Quote(spelt)
	} else {
		data, _ := json.Marshal(value) // It came from JSON.
		spelt = string(data)
	}
	if len(spelt) > longest {
		return fmt.Sprintf("a long value #%x", xxhash.Sum64String(spelt))
	}
	return spelt
}

// tracer folds records into a trace, and keeps the history that a condition would see.
type tracer struct {
	*trace
	history history.History
	calls   []llm.Call // of the latest reply
	open    []*moment  // theirs
	latest  map[string]*moment
}

func traceOf(records []fsm.Record) *trace {
	t := tracer{
		trace:   &trace{moments: map[string][]*moment{}, succeeded: map[use]*moment{}, tried: map[use]*moment{}},
		history: history.History{}.Keeping(history.Needs{Texts: true}), latest: map[string]*moment{},
	}
	for i := range records {
		t.add(&records[i])
	}
	return t.trace
}

func (t *tracer) add(rec *fsm.Record) {
	switch rec.Kind {
	case fsm.EventConfigure:
		t.history = t.history.WithText(rec.Config.System)
	case fsm.EventPrompt, fsm.EventSteer:
		t.history = t.history.WithText(rec.Text)
	case fsm.EventReply:
		t.reply(rec)
	case fsm.EventResult:
		t.result(rec)
	}
}

func (t *tracer) reply(rec *fsm.Record) {
	if len(rec.Edges) > 0 && rec.Edges[0].To == states.Done {
		t.moments[atFinish] = append(t.moments[atFinish], &moment{step: rec.Step, latest: maps.Clone(t.latest)})
	}
	t.calls = rec.Reply.Calls
	t.open = nil
	for _, call := range t.calls {
		m := &moment{tool: call.Name, step: rec.Step}
		if args := history.Arguments(call.Args); args != nil {
			m.args = make(map[string]argument, len(args))
			for name, value := range args {
				seen, _ := t.history.Seen(value) // A condition that fails matches, like one on a value that was not seen.
				m.args[name] = argument{literal(value), seen}
			}
		}
		t.open = append(t.open, m)
		if call.Name != atFinish {
			t.moments[m.tool] = append(t.moments[m.tool], m)
		}
	}
}

func (t *tracer) result(rec *fsm.Record) {
	m := t.open[rec.Index-1]
	if !rec.Missing && rec.Result.IsError {
		return
	}
	noteFirst(t.tried, m)
	if rec.Missing {
		return
	}
	noteFirst(t.succeeded, m)
	t.latest[m.tool] = m
	t.history = t.history.WithCall(history.Call{Tool: m.tool, Args: t.calls[rec.Index-1].Args, Result: rec.Result.Text})
}

func noteFirst(first map[use]*moment, m *moment) {
	for _, u := range m.uses() {
		if first[u] == nil {
			first[u] = m
		}
	}
}
