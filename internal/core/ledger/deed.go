package ledger

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Deed is what is remembered of a call that ran.
type Deed struct {
	Step   int    `json:"step"`
	Tool   string `json:"tool"`
	Call   string `json:"call"` // the tool and its arguments, cut short
	Digest uint64 `json:"digest"`
	// Error is the result of a call that failed, as the model saw it, cut short.
	Error    string `json:"error,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Target is the argument that names what the call works on, if one seems to, and
	// Values are digests of a few of the others.
	Target string    `json:"target,omitempty"`
	Values [4]uint64 `json:"values,omitzero"`
}

// These bound what a deed keeps for a nudge or a restart to quote, in characters.
const (
	maxQuotedError = 1000
	maxQuotedArgs  = 300
)

// withDeed returns a new list that ends in deed, and has no other deed of that call.
func withDeed(deeds []Deed, deed Deed, most int) []Deed {
	others := slices.DeleteFunc(slices.Clone(deeds), func(d Deed) bool { return d.Digest == deed.Digest })
	return Last(append(others, deed), most)
}

// targetKey matches the names of arguments that say what a call works on.
var targetKey = regexp.MustCompile(`(?i:path|file|file_?name|url|(?:^|_)id)$|[a-z]Id$`)

func newDeed(c Call) Deed {
	tool := text.Name(c.Name)
	deed := Deed{Step: c.Step, Tool: tool, Call: tool + " " + text.Brief(c.Args, maxQuotedArgs), Digest: c.Digest, ReadOnly: c.ReadOnly}
	if c.Result.IsError {
		deed.Error = text.Clip(strings.TrimSpace(c.Result.Text), maxQuotedError)
		if deed.Error == "" {
			deed.Error = "error"
		}
	}
	var args map[string]json.RawMessage
	_ = json.Unmarshal([]byte(c.Args), &args) // Arguments that are no object name nothing.
	values := deed.Values[:0]
	for _, key := range slices.Sorted(maps.Keys(args)) {
		var value string
		if json.Unmarshal(args[key], &value) != nil || value == "" {
			continue
		}
		if deed.Target == "" && targetKey.MatchString(key) {
			deed.Target = text.Tail(value, maxQuotedArgs)
		} else if len(values) < len(deed.Values) {
			values = append(values, digest.Result(value))
		}
	}
	return deed
}

// madeGood returns the failures that still stand after a call with side effects has
// succeeded. It makes good those whose target it names. If there are none, it makes
// good those for which it looks like a second try, such as one under another path.
func madeGood(failed []Deed, success Deed, args string) []Deed {
	standing := slices.DeleteFunc(slices.Clone(failed), func(f Deed) bool { return success.names(f.Target, args) })
	if len(standing) < len(failed) {
		return standing
	}
	return slices.DeleteFunc(standing, success.retries)
}

// names reports whether d, which has these arguments, works on target.
func (d Deed) names(target, args string) bool {
	if target == "" {
		return false
	}
	if d.Target == "" {
		// A command line names it among other words.
		isBreak := func(r rune) bool { return strings.ContainsRune(" \"'/\\<>;&|=,", r) }
		return slices.Contains(strings.FieldsFunc(args, isBreak), path.Base(target))
	}
	a, b := "/"+path.Clean(d.Target), "/"+path.Clean(target)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

// retries reports whether d may be the model's answer to a failure.
func (d Deed) retries(failure Deed) bool {
	if failure.Step == d.Step {
		return false // The model had yet to read the error.
	}
	sharesValue := slices.ContainsFunc(d.Values[:], func(value uint64) bool { return value != 0 && slices.Contains(failure.Values[:], value) })
	// Without a target there is no telling what a failed call was for.
	return sharesValue || failure.Target == "" && failure.Tool == d.Tool || failure.Target != "" && stem(failure.Target) == stem(d.Target)
}

func stem(target string) string {
	base := strings.ToLower(path.Base(target))
	return strings.TrimSuffix(base, path.Ext(base))
}
