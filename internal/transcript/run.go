// Package transcript reads other agents' recordings into one neutral form, which
// a shadow run can feed to the machine as it is. docs/formats.md gives the rules.
package transcript

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/agentfsm/agentfsm/llm"
)

// Run is one recorded conversation.
type Run struct {
	Source string
	Index  int // from 0 in its file; a record that cannot be read keeps its index
	Format string
	System string
	// Turns has a prompt before the first reply, and between a reply without
	// calls and the next reply.
	Turns []Turn
	// Meta holds the scalar fields that stood beside the messages, and those one
	// level down under dotted names. Each is valid JSON.
	Meta map[string]json.RawMessage
	// Usage is the total of a run whose replies have none of their own.
	Usage    llm.Usage
	Warnings []Warning

	stamp string // the time of its last piece, as JSON
}

// Counts returns the number of replies, and of the calls in them.
func (r Run) Counts() (steps, calls int) {
	for i := range r.Turns {
		if t := &r.Turns[i]; t.Kind == Reply {
			steps, calls = steps+1, calls+len(t.Reply.Calls)
		}
	}
	return steps, calls
}

// Kind says what a [Turn] is.
type Kind int

// The kinds of turn.
const (
	Prompt     Kind = iota + 1 // a user turn
	Reply                      // a model's reply, with the results of its calls
	Compaction                 // the recorded agent compacted its context
)

// Turn is one event of a run.
type Turn struct {
	Kind Kind
	Line int // where it starts in the file
	// Time is when a prompt was sent, or a reply had made its last call, if that is known.
	Time time.Time
	// Text is a prompt's. It is empty only if the prompt mends a gap, where the
	// model was called again though no user had spoken.
	Text    string
	Reply   llm.Reply
	Results []Result // one for each of the reply's calls, in call order
}

// Result is the recorded answer to a call, or a placeholder for it.
type Result struct {
	llm.Result
	Time time.Time // if it is known
	// Missing marks a placeholder.
	Missing bool
	// AtEnd marks a result that is missing because the recording stops: its reply
	// is the last turn.
	AtEnd bool

	excused bool // its call is not meant to get one
}

// Warning is damage, or a loss, that did not keep a run from being read.
type Warning struct {
	Line int
	Step int // the latest reply at that place, from 1; 0 if there is none
	Text string
}

func (w Warning) String() string {
	if w.Step == 0 {
		return fmt.Sprintf("line %d: %s", w.Line, w.Text)
	}
	return fmt.Sprintf("line %d, step %d: %s", w.Line, w.Step, w.Text)
}
