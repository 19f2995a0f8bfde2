// Package history keeps what conditions may ask of a run: the calls that succeeded or
// may have, and the texts in which a value counts as seen.
package history

import (
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

const (
	// Limit is the most bytes that a history keeps. A question about what it has
	// missed is an error.
	Limit = 16 << 20
	// entryCost is what an entry counts beside its texts.
	entryCost = 128
)

// History is an immutable value. A copy costs nothing, and adding to one leaves the
// others as they were. The zero History keeps nothing.
type History struct {
	// Prompt is the user's latest turn. In a sub-agent, Phase is that of the run above.
	Prompt, Phase string

	needs  Needs
	newest *Entry
	shift  int      // the replies that are not the run's own steps
	tools  []string // the names of the calls that are kept, in lower case
	missed Needs    // what happened and was not kept
}

// Needs says what a history keeps.
type Needs struct {
	// Prompt keeps the user's latest turn. Every condition sets it.
	Prompt bool `json:"prompt,omitempty"`
	// Calls and Results are globs of the tools whose calls are kept, and of those
	// whose results are kept with them.
	Calls   []string `json:"calls,omitempty"`
	Results []string `json:"results,omitempty"`
	// Texts keeps all in which [History.Seen] looks, and so every call and result.
	Texts bool `json:"texts,omitempty"`
}

// everything is what a history has missed that has kept nothing.
var everything = Needs{Calls: []string{"*"}, Texts: true}

// With returns what either needs.
func (n Needs) With(other Needs) Needs {
	n.Prompt = n.Prompt || other.Prompt
	n.Calls = union(n.Calls, other.Calls...)
	n.Results = union(n.Results, other.Results...)
	n.Texts = n.Texts || other.Texts
	return n
}

func (n Needs) covers(other Needs) bool {
	both := n.With(other)
	return both.Prompt == n.Prompt && both.Texts == n.Texts && len(both.Calls) == len(n.Calls) && len(both.Results) == len(n.Results)
}

// union returns a sorted list, and leaves the array of the one it was given as it is.
func union(sorted []string, more ...string) []string {
	for _, item := range more {
		if place, found := slices.BinarySearch(sorted, item); !found {
			sorted = slices.Insert(slices.Clip(sorted), place, item)
		}
	}
	return sorted
}

// Fits reports whether a tool's name fits a glob, whatever the case of either.
func Fits(glob, tool string) bool {
	return text.MatchesGlob(strings.ToLower(glob), strings.ToLower(tool))
}

func fitsAny(globs []string, tool string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Fits(glob, tool) })
}

// Call is a call that succeeded, or may have.
type Call struct {
	Tool   string `json:"tool,omitempty"`
	Args   string `json:"args,omitempty"`
	Result string `json:"result,omitempty"`
	Step   int    `json:"step,omitempty"`
	Index  int    `json:"index,omitempty"`
	// InDoubt marks a call that has yet to run, or whose outcome is unknown.
	InDoubt bool `json:"in_doubt,omitempty"`
}

// Keeping returns h, which from now on also keeps what needs names.
func (h History) Keeping(needs Needs) History {
	if h.Keeps(needs) {
		return h
	}
	for e := h.newest; e != nil; e = e.before {
		if e.NoResult && !e.InDoubt && fitsAny(needs.Results, e.Tool) {
			h = h.miss(e.item)
		}
	}
	h.needs = h.needs.With(needs)
	return h
}

// Needs returns what h keeps.
func (h History) Needs() Needs { return h.needs }

// Keeps reports whether h keeps all that needs names.
func (h History) Keeps(needs Needs) bool { return h.needs.covers(needs) }

// IsIdle reports whether h keeps nothing.
func (h History) IsIdle() bool { return !h.needs.Prompt && !h.needs.Texts && len(h.needs.Calls) == 0 }

// WithCall returns h with a call at its end.
func (h History) WithCall(c Call) History {
	if h.IsIdle() {
		h.missed = everything
		return h
	}
	it := item{Call: c, Reply: c.Step + h.shift, Searched: h.needs.Texts && !c.InDoubt}
	if c.InDoubt || !h.needs.Texts && !fitsAny(h.needs.Results, c.Tool) {
		it.Result = ""
		it.NoResult = true
	}
	h.missed.Texts = h.missed.Texts || !h.needs.Texts
	if !h.needs.Texts && !fitsAny(h.needs.Calls, c.Tool) {
		return h.miss(it)
	}
	return h.keep(it)
}

// WithEarlierReply returns h with the calls of a reply that came before the run began.
func (h History) WithEarlierReply(calls []Call) History {
	h.shift++
	for _, c := range calls {
		h = h.WithCall(c)
	}
	return h
}

// WithTurn returns h with a turn of the user's.
func (h History) WithTurn(s string) History {
	if h.needs.Prompt && s != "" {
		h.Prompt = s
	}
	return h.WithText(s)
}

// WithText returns h with a text in which values count as seen, such as a system prompt.
func (h History) WithText(s string) History {
	it := item{Call: Call{Result: s}, IsText: true, Searched: true}
	switch {
	case s == "":
		return h
	case !h.needs.Texts:
		return h.miss(it)
	}
	for e := range h.search(hasAll(textKey(s))) {
		if e.IsText && e.Result == s {
			return h
		}
	}
	return h.keep(it)
}

func (h History) keep(it item) History {
	if h.newest.bytes()+it.size() > Limit {
		return h.miss(it)
	}
	h.newest = newEntry(it, h.newest)
	if !it.IsText {
		h.tools = union(h.tools, strings.ToLower(it.Tool))
	}
	return h
}

func (h History) miss(it item) History {
	h.missed.Texts = true
	if !it.IsText {
		h.missed.Calls = union(h.missed.Calls, strings.ToLower(it.Tool))
	}
	return h
}

// Calls returns the calls of the tools that fit a glob, newest first. It keeps those
// that have each argument in where, whose values must be as [Decode] gives them.
func (h History) Calls(glob string, where map[string]any) (iter.Seq[*Entry], error) {
	fits := func(tool string) bool { return Fits(glob, tool) }
	if slices.ContainsFunc(h.missed.Calls, fits) || slices.Contains(h.missed.Calls, "*") {
		return nil, h.notKept(fmt.Sprintf("every call of %q", glob))
	}
	tools := slices.DeleteFunc(slices.Clone(h.tools), func(tool string) bool { return !fits(tool) })
	hasArgs := hasAll(argumentKeys(where)...)
	may := func(f filter) bool {
		return hasArgs(f) && slices.ContainsFunc(tools, func(tool string) bool { return f.has(toolKey(tool)) })
	}
	return func(yield func(*Entry) bool) {
		for e := range h.search(may) {
			if !e.IsText && slices.Contains(tools, strings.ToLower(e.Tool)) && e.hasArguments(where) && !yield(e) {
				return
			}
		}
	}, nil
}

func (e *Entry) hasArguments(where map[string]any) bool {
	args := e.arguments()
	for name, want := range where {
		if got, ok := args[name]; !ok || !reflect.DeepEqual(got, want) {
			return false
		}
	}
	return true
}

func (h History) notKept(what string) error {
	return fmt.Errorf("the history has not kept %s: it holds %d MB at most, and only what the rules named at the time", what, Limit>>20)
}

// item is what is kept of a call, or of a text, which then stands in Result.
type item struct {
	Call
	origin
	// Reply is the step that a condition sees. It counts the replies of the whole history.
	Reply    int  `json:"reply,omitempty"`
	IsText   bool `json:"is_text,omitempty"`
	NoResult bool `json:"no_result,omitempty"`
	Searched bool `json:"searched,omitempty"` // by [History.Seen]
}

func (it item) size() int { return entryCost + len(it.Tool) + len(it.Args) + len(it.Result) }

type stored struct {
	Needs  Needs  `json:"needs,omitzero"`
	Missed Needs  `json:"missed,omitzero"`
	Items  []item `json:"items,omitempty"`
	Shift  int    `json:"shift,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	Phase  string `json:"phase,omitempty"`
}

// MarshalJSON writes all that h holds, oldest first.
func (h History) MarshalJSON() ([]byte, error) {
	s := stored{Needs: h.needs, Missed: h.missed, Shift: h.shift, Prompt: h.Prompt, Phase: h.Phase}
	for e := h.newest; e != nil; e = e.before {
		s.Items = append(s.Items, e.item)
	}
	slices.Reverse(s.Items)
	return json.Marshal(s)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *History) UnmarshalJSON(data []byte) error {
	var s stored
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*h = History{needs: s.Needs, missed: s.Missed, shift: s.Shift, Prompt: s.Prompt, Phase: s.Phase}
	for _, it := range s.Items {
		*h = h.keep(it)
	}
	return nil
}
