package guards

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// attempt is what a guard remembers of a call in order to quote it to the model.
type attempt struct {
	Step   int    `json:"step"`
	Tool   string `json:"tool"`
	Call   string `json:"call"` // the tool and its arguments, cut short
	Digest uint64 `json:"digest"`
	// Error is the result of a call that failed, as the model saw it, cut short.
	Error    string `json:"error,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Target is the argument that names what the call works on, if one seems to, and
	// Values are digests of a few of the others.
	Target string   `json:"target,omitempty"`
	Values []uint64 `json:"values,omitempty"`
}

const (
	maxQuotedError = 1000 // characters
	maxQuotedArgs  = 300
	maxValues      = 4
	// maxEffects bounds a list of the digests of side effects, which has two for each.
	maxEffects = 2048
)

// targetKey matches the names of arguments that say what a call works on.
var targetKey = regexp.MustCompile(`(?i:path|file|file_?name|url|(?:^|_)id)$|[a-z]Id$`)

func newAttempt(v *View, c *Call) attempt {
	tool := text.Name(c.Name)
	a := attempt{Step: v.Totals.Steps, Tool: tool, Call: tool + " " + text.Brief(c.Args, maxQuotedArgs), Digest: c.Digest, ReadOnly: c.ReadOnly}
	if c.Result.IsError {
		a.Error = cmp.Or(text.Clip(strings.TrimSpace(c.Result.Text), maxQuotedError), "error")
	}
	var args map[string]json.RawMessage
	_ = json.Unmarshal([]byte(c.Args), &args) // Arguments that are no object name nothing.
	for _, key := range slices.Sorted(maps.Keys(args)) {
		var value string
		switch {
		case json.Unmarshal(args[key], &value) != nil || value == "":
		case a.Target == "" && targetKey.MatchString(key):
			a.Target = text.Tail(value, maxQuotedArgs)
		case len(a.Values) < maxValues:
			a.Values = append(a.Values, digest.Result(value))
		}
	}
	return a
}

// withAttempt returns a new list that ends in a, and has no other attempt of that call.
func withAttempt(list []attempt, a attempt, most int) []attempt {
	others := slices.DeleteFunc(slices.Clone(list), func(other attempt) bool { return other.Digest == a.Digest })
	return last(append(others, a), most)
}

// digests fingerprints a call as the model made it, and as any rewrite has left it.
func (c *Call) digests() []uint64 { return []uint64{c.Digest, digest.Call(c.Name, c.Args, nil)} }

func (c *Call) isAmong(digests []uint64) bool {
	return len(digests) > 0 && slices.ContainsFunc(c.digests(), func(sum uint64) bool { return slices.Contains(digests, sum) })
}

// last returns the last n items, or all if there are fewer.
func last[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }
