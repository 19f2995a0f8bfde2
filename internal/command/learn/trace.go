package learn

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/base/history"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// trace is all that the kinds of rule need to know of a run. It holds no long text.
type trace struct {
	place   Place
	prompt  uint64 // see promptOf
	moments map[scope][]*moment
	// kept says how many moments of its scope keep a candidate, before the first that does not.
	kept map[candidate]int
	// unreadable has, by its tool, a call whose arguments cannot be read.
	unreadable map[string]*moment
}

const atFinish = ""

// A moment is one at which a rule may speak: a call, or an answer that would end the run.
type moment struct {
	tool string
	step int
	args map[string]argument // those that a condition can name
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

// A rule is made only for names that can stand in a glob and a condition as they are.
var (
	toolName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/-]*$`)
	argName  = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)
	reserved = []string{"in", "true", "false", "null"}
)

// tracer folds records into a trace, and knows what a condition would.
type tracer struct {
	*trace
	history   history.History
	succeeded map[use]bool
	tried     map[use]int    // the calls that have not failed
	latest    map[string]int // the step of each tool's last success
	calls     []llm.Call     // of the latest reply
	open      []*moment      // theirs
}

func traceOf(records []fsm.Record) *trace {
	t := tracer{
		trace:     &trace{moments: map[scope][]*moment{}, kept: map[candidate]int{}, unreadable: map[string]*moment{}},
		history:   history.History{}.Keeping(history.Needs{Texts: true}),
		succeeded: map[use]bool{}, tried: map[use]int{}, latest: map[string]int{},
	}
	for i := range records {
		switch rec := &records[i]; rec.Kind {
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
	return t.trace
}

func (t *tracer) reply(rec *fsm.Record) {
	if len(rec.Edges) > 0 && rec.Edges[0].To == states.Done {
		t.answer(&moment{step: rec.Step})
	}
	t.calls = rec.Reply.Calls
	t.open = nil
	for _, call := range t.calls {
		m := &moment{tool: call.Name, step: rec.Step, args: map[string]argument{}}
		args := history.Arguments(call.Args)
		if args == nil {
			t.unreadable[m.tool] = m
		}
		for name, value := range args {
			if argName.MatchString(name) && !slices.Contains(reserved, name) {
				seen, _ := t.history.Seen(value) // A condition that fails matches, like one on a value that was not seen.
				m.args[name] = argument{literal(value), seen}
			}
		}
		t.open = append(t.open, m)
		if isToolName(m.tool) {
			t.call(m)
		}
		for _, u := range m.uses() {
			t.tried[u]++
		}
	}
}

// meet adds a moment to a scope. The function that it returns notes that the moment keeps
// a rule of some kind, if ok.
func (t *tracer) meet(s scope, m *moment) func(k *kind, other string, ok bool) {
	before := len(t.moments[s])
	t.moments[s] = append(t.moments[s], m)
	return func(k *kind, other string, ok bool) {
		if c := (candidate{kind: k, scope: s, other: other}); ok && t.kept[c] == before {
			t.kept[c]++
		}
	}
}

func (t *tracer) call(m *moment) {
	keeps := t.meet(scope{tool: m.tool}, m)
	keeps(once, "", t.tried[use{tool: m.tool}] == 0)
	for other := range t.latest {
		keeps(after, other, true)
	}
	for name, a := range m.args {
		keeps(given, name, true)
		argumentKeeps := t.meet(scope{tool: m.tool, arg: name}, m)
		argumentKeeps(seen, "", a.seen)
		argumentKeeps(oncePer, "", t.tried[use{m.tool, name, a.value}] == 0)
		for other := range t.latest {
			argumentKeeps(afterSame, other, t.succeeded[use{other, name, a.value}])
		}
	}
}

func (t *tracer) answer(m *moment) {
	keeps := t.meet(scope{tool: atFinish}, m)
	for tool, step := range t.latest {
		keeps(owed, tool, true)
		keepsAfterTool := t.meet(scope{tool: atFinish, cause: tool}, m)
		for other, otherStep := range t.latest {
			keepsAfterTool(owedFor, other, other != tool && otherStep >= step)
		}
	}
}

func (t *tracer) result(rec *fsm.Record) {
	m := t.open[rec.Index-1]
	switch {
	case rec.Missing:
	case rec.Result.IsError:
		for _, u := range m.uses() {
			t.tried[u]--
		}
	default:
		for _, u := range m.uses() {
			t.succeeded[u] = true
		}
		if isToolName(m.tool) {
			t.latest[m.tool] = m.step
		}
		t.history = t.history.WithCall(history.Call{Tool: m.tool, Args: t.calls[rec.Index-1].Args, Result: rec.Result.Text})
	}
}

func isToolName(name string) bool { return len(name) <= 128 && toolName.MatchString(name) }
