package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// maxWarnings bounds the warnings of one run. The rest are counted.
const maxWarnings = 20

// builder makes a well-formed [Run] of whatever a reader finds, in the order in
// which it was recorded. Every format shares its rules.
type builder struct {
	run Run
	// others make the further runs of the recording, such as those of sub-agents.
	others []*builder

	forced bool   // the format was asked for, and keeps its name
	start  int    // the run's first line
	line   int    // of the piece that is being read
	stamp  string // and its time, if it has one
	steps  int
	last   int // the index of the latest reply, or -1
	// open says that nothing has followed the latest reply, so more of it may come.
	open bool
	// waiting holds the unanswered calls by key. Keys repeat, so those of a later
	// reply replace those of an earlier one.
	waiting map[string][]place
	// loose holds the results since the latest reply that name none of its calls.
	// They wait, so that they take no call that a later result names.
	loose []looseResult
	parts part.Reader

	total  llm.Usage       // as recorded for the whole run
	prose  bool            // actions in prose have been reported
	joined strings.Builder // see join
	untold int             // warnings past maxWarnings
}

func newBuilder(format string, line int) *builder {
	return &builder{run: Run{Format: format}, start: line, line: line, last: -1, waiting: map[string][]place{}}
}

// enter begins to read a piece.
func (b *builder) enter(piece scan.Value) {
	b.line = piece.Line
	b.stamp = string(piece.Get("timestamp").Raw)
	b.run.stamp = cmp.Or(b.stamp, b.run.stamp)
}

// another starts a further run of the recording.
func (b *builder) another(line int) *builder {
	other := newBuilder(b.run.Format, line)
	b.others = append(b.others, other)
	return other
}

func (b *builder) now() time.Time {
	if b.stamp == "" || !formatNamed(b.run.Format).timed {
		return time.Time{}
	}
	return ParseTime(b.stamp)
}

func (b *builder) takes(format string) bool { return format == b.run.Format }

func (b *builder) wrapped(w wrapper) { b.addMeta(w.outer) }

// system adds to the system prompt, until the model has first replied.
func (b *builder) system(s string) {
	b.open = false
	if b.steps == 0 {
		b.run.System = b.join(b.run.System, s)
	}
}

// prompt adds a user turn, unless the client wrote all of it. It always gets a
// text, since one without mends a gap.
func (b *builder) prompt(s string) {
	if hasAnyPrefix(s, interruptions...) {
		b.interrupted()
	}
	b.open = false
	said, byUser := envelope.UserText(s)
	if !byUser {
		return
	}
	if strings.TrimSpace(said) == "" {
		said = "[no text]"
	}
	b.run.Turns = append(b.run.Turns, Turn{Kind: Prompt, Line: b.line, Time: b.now(), Text: said})
}

// interruptions start what Claude Code and Codex write in the name of a user who stops them.
var interruptions = []string{"[Request interrupted by user", "<turn_aborted>"}

func saidByUser(s string) bool {
	_, byUser := envelope.UserText(s)
	return byUser
}

// interrupted notes that the user, or a fault, broke the latest reply off. The model did
// not stop of its own accord, so what it had written is no answer to be judged.
func (b *builder) interrupted() {
	if b.open && len(b.latest().Calls) == 0 {
		b.latest().Stop = llm.Paused
	}
}

func (b *builder) compaction() {
	b.open = false
	if n := len(b.run.Turns); n == 0 || b.run.Turns[n-1].Kind != Compaction {
		b.run.Turns = append(b.run.Turns, Turn{Kind: Compaction, Line: b.line})
	}
}

// reply starts a step. Results name its calls by their ids.
func (b *builder) reply(r llm.Reply) {
	b.placeLoose()
	if b.needsPrompt() {
		b.run.Turns = append(b.run.Turns, Turn{Kind: Prompt, Line: b.line})
	}
	b.steps++
	b.last = len(b.run.Turns)
	b.open = true
	b.run.Turns = append(b.run.Turns, Turn{Kind: Reply, Line: b.line, Time: b.now(), Reply: r})
	for _, call := range r.Calls {
		b.await(b.last, call.ID)
	}
}

// needsPrompt reports whether nothing so far would make the model reply.
func (b *builder) needsPrompt() bool {
	for i := len(b.run.Turns) - 1; i >= 0; i-- {
		if t := &b.run.Turns[i]; t.Kind != Compaction {
			return t.Kind == Reply && len(t.Reply.Calls) == 0
		}
	}
	return true
}

// latest returns the latest reply. There must be one.
func (b *builder) latest() *llm.Reply { return &b.run.Turns[b.last].Reply }

// awaitsResult reports whether the latest reply has calls, and nothing has followed it.
func (b *builder) awaitsResult() bool { return b.open && len(b.latest().Calls) > 0 }

// call adds a call to the reply at an index. Its result will name it by key.
func (b *builder) call(turn int, call llm.Call, key string) {
	reply := &b.run.Turns[turn].Reply
	reply.Calls = append(reply.Calls, call)
	b.run.Turns[turn].Time = b.now()
	b.await(turn, key)
}

// inProse reports, once, that the agent acted without tool calls.
func (b *builder) inProse(line, step int) {
	if !b.prose {
		b.prose = true
		b.addWarning(Warning{line, step, "the agent's actions are written in prose, not as tool calls, so no guard sees them"})
	}
}

// leaveOut warns of a message of an unknown role, unless it seems to hold a call.
func (b *builder) leaveOut(message scan.Value, role string) {
	switch {
	case b.refuseCallIn(message):
	case role == "":
		b.warn("something that is not a message was left out")
	default:
		b.warn("a message with the unknown role %s was left out", quote(role))
	}
}

// otherLine passes over a line of an unknown type, which is a loss only if it holds a message.
func (b *builder) otherLine(v scan.Value, kind string) {
	if message := v.Get("message"); !b.refuseCallIn(message) && message.Has("role") {
		b.warn("a message on a line of the unknown type %s was left out", quote(kind))
	}
}

func (b *builder) warn(format string, args ...any) { b.warnAt(b.line, fmt.Sprintf(format, args...)) }

func (b *builder) warnAt(line int, s string) { b.addWarning(Warning{line, b.steps, s}) }

func (b *builder) addWarning(w Warning) {
	if len(b.run.Warnings) < maxWarnings || w.refuses() {
		b.run.Warnings = append(b.run.Warnings, w)
	} else {
		b.untold++
	}
}

// finish returns the recording's runs. If all turns are in the others, as in a sub-agent's
// own log, the last of those gets the warnings that belong to none.
func (b *builder) finish() (runs []Run) {
	if len(b.run.Turns) > 0 || len(b.others) == 0 {
		runs = append(runs, b.ownRun())
	} else {
		for _, w := range b.run.Warnings {
			b.others[len(b.others)-1].addWarning(w)
		}
	}
	for _, other := range b.others {
		other.run.stamp = cmp.Or(other.run.stamp, b.run.stamp)
		runs = append(runs, other.finish()...)
	}
	return runs
}

func (b *builder) ownRun() Run {
	b.placeLoose()
	b.review()
	if !slices.ContainsFunc(b.run.Turns, func(t Turn) bool { return t.Reply.Usage.Tokens() > 0 }) {
		b.run.Usage = b.total
	}
	slices.SortStableFunc(b.run.Warnings, func(v, w Warning) int { return cmp.Or(v.Line-w.Line, v.Step-w.Step) })
	if b.untold > 0 {
		b.run.Warnings = append(b.run.Warnings, Warning{Line: b.start, Text: "this run has " + text.Count(b.untold, "more warning")})
	}
	if b.steps == 0 {
		b.run.Warnings = append(b.run.Warnings, Warning{Line: b.start, Text: "no reply of a model was found in this run"})
	}
	return b.run
}

// proseCalls are the marks of the usual ways to write a call as text.
var proseCalls = []string{"<function=", "<tool_call>", "<function_calls>", "<functioncall>", "<execute_bash>", "\nAction Input:"}

// review warns of what is amiss in each reply, now that the run is whole.
func (b *builder) review() {
	_, calls := b.run.Counts()
	step := 0
	for i := range b.run.Turns {
		t := &b.run.Turns[i]
		if t.Kind != Reply {
			continue
		}
		step++
		if calls == 0 && slices.ContainsFunc(proseCalls, func(mark string) bool { return strings.Contains(t.Reply.Text, mark) }) {
			b.inProse(t.Line, step)
		}
		// A run that stops on its calls is not damaged, unless it stops between their results.
		atEnd := i == len(b.run.Turns)-1
		damaged := !atEnd || slices.ContainsFunc(t.Results, func(r Result) bool { return !r.Missing })
		for j, call := range t.Reply.Calls {
			result := &t.Results[j]
			result.AtEnd = atEnd && result.Missing
			if result.Missing && damaged && !result.excused {
				b.addWarning(Warning{t.Line, step, "the call to " + quote(call.Name) + forID(call.ID) + " has no result"})
			}
			if call.Name == "" {
				b.addWarning(Warning{t.Line, step, "a call" + forID(call.ID) + " has no name, so the guards cannot tell its tool from others"})
			}
		}
	}
}

// join puts a blank line between two texts. Adding to the text that it returned
// last copies nothing, so a reply of very many parts costs no more than its size.
func (b *builder) join(head, tail string) string {
	if head == "" || tail == "" {
		return head + tail
	}
	if head != b.joined.String() {
		b.joined.Reset()
		b.joined.WriteString(head)
	}
	b.joined.WriteString("\n\n")
	b.joined.WriteString(tail)
	return b.joined.String()
}

// quote makes a name from a transcript fit for a warning.
func quote[S ~string](name S) string { return strconv.Quote(text.Head(string(name), 60)) }

func hasAnyPrefix(s string, prefixes ...string) bool {
	s = strings.TrimSpace(s)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
