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

	"github.com/cespare/xxhash/v2"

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
	needs  Needs
	newest *Entry
	tools  []string // the names of the calls that are kept, in lower case
	missed Needs    // what happened and was not kept
}

// Needs says what a history keeps.
type Needs struct {
	// Calls and Results are globs of the tools whose calls are kept, and of those
	// whose results are kept with them.
	Calls   []string `json:"calls,omitempty"`
	Results []string `json:"results,omitempty"`
	// Texts keeps all in which [History.Seen] looks, and so every call and result.
	Texts bool `json:"texts,omitempty"`
}

// With returns what either needs.
func (n Needs) With(other Needs) Needs {
	return Needs{Calls: union(n.Calls, other.Calls...), Results: union(n.Results, other.Results...), Texts: n.Texts || other.Texts}
}

// union leaves the array of list as it is.
func union(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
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
	h.needs = h.needs.With(needs)
	return h
}

// WithCall returns h with a call at its end.
func (h History) WithCall(c Call) History {
	name := strings.ToLower(c.Tool)
	kept := item{Call: c, Searched: h.needs.Texts && !c.InDoubt}
	if c.InDoubt || !h.needs.Texts && !fitsAny(h.needs.Results, name) {
		kept.Result = ""
		kept.NoResult = true
	}
	wanted := h.needs.Texts || fitsAny(h.needs.Calls, name)
	if !wanted || !h.hasRoom(kept) {
		h.missed = h.missed.With(Needs{Calls: []string{name}, Texts: true})
		return h
	}
	h.missed.Texts = h.missed.Texts || !h.needs.Texts
	return h.with(kept)
}

// WithText returns h with a system prompt or a user's turn.
func (h History) WithText(s string) History {
	kept := item{Call: Call{Result: s}, IsText: true, Searched: true}
	switch {
	case s == "":
		return h
	case !h.needs.Texts || !h.hasRoom(kept):
		h.missed.Texts = true
		return h
	}
	for e := range h.search(hasAll(textKey(s))) {
		if e.IsText && e.Result == s {
			return h
		}
	}
	return h.with(kept)
}

func (h History) hasRoom(it item) bool { return h.newest.bytes()+it.size() <= Limit }

func (h History) with(it item) History {
	h.newest = newEntry(it, h.newest)
	if !it.IsText {
		h.tools = union(h.tools, strings.ToLower(it.Tool))
	}
	return h
}

// Calls returns the calls of the tools that fit a glob, newest first. It keeps those
// that have each argument in where, whose values must be as [Decode] gives them.
func (h History) Calls(glob string, where map[string]any) (iter.Seq[*Entry], error) {
	fits := func(tool string) bool { return Fits(glob, tool) }
	if slices.ContainsFunc(h.missed.Calls, fits) {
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

// Digest is equal for histories that hold the same.
func (h History) Digest() uint64 {
	if h.newest == nil {
		return 0
	}
	return h.newest.digest
}

// item is what is kept of a call, or of a text, which then stands in Result.
type item struct {
	Call
	IsText   bool `json:"is_text,omitempty"`
	NoResult bool `json:"no_result,omitempty"`
	Searched bool `json:"searched,omitempty"` // by [History.Seen]
}

func (it item) size() int { return entryCost + len(it.Tool) + len(it.Args) + len(it.Result) }

func (it item) digestAfter(before uint64) uint64 {
	sum := before
	parts := [...]uint64{xxhash.Sum64String(it.Tool), xxhash.Sum64String(it.Args), xxhash.Sum64String(it.Result), uint64(it.Step), uint64(it.Index)}
	for _, part := range parts {
		sum = mix(sum, part)
	}
	if it.InDoubt {
		sum = mix(sum, 1)
	}
	return sum
}

type stored struct {
	Needs  Needs  `json:"needs,omitzero"`
	Missed Needs  `json:"missed,omitzero"`
	Items  []item `json:"items,omitempty"`
}

// MarshalJSON writes all that h holds, oldest first.
func (h History) MarshalJSON() ([]byte, error) {
	s := stored{Needs: h.needs, Missed: h.missed}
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
	*h = History{needs: s.Needs, missed: s.Missed}
	for _, it := range s.Items {
		*h = h.with(it)
	}
	return nil
}
