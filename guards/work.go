package guards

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

// Work is what has been done for the latest prompt, as far as the nudge and restart
// guards need to know it. Unlike [View.Recent] it outlasts compaction.
type Work struct {
	// Answered says that the model has given an answer which only a plain nudge
	// kept from ending the run.
	Answered bool `json:"answered,omitempty"`
	// Resumed says that a call with side effects has succeeded since that answer.
	Resumed bool `json:"resumed,omitempty"`
	// Failed holds the last 8 calls with side effects that failed and have not been
	// made good, oldest first.
	Failed []Deed `json:"failed,omitempty"`
	// Dropped holds the digests of the last 8 failed calls, newest first, whose tool
	// then succeeded on the same target with other arguments.
	Dropped  [maxFailed]uint64 `json:"dropped,omitzero"`
	Restarts int               `json:"restarts,omitempty"`

	// The rest is kept only while the restart guard is on.

	// Tried holds the last 64 different calls that ran, oldest first.
	Tried []Deed `json:"tried,omitempty"`
	// Check is the latest check that failed.
	Check Check `json:"check,omitzero"`
	// Effects holds the digests of the first 1,024 calls that must not be repeated
	// unasked after a restart. The first Hidden of them came before the latest one.
	Effects []uint64 `json:"effects,omitempty"`
	Hidden  int      `json:"hidden,omitempty"`
}

// Deed is what is remembered of a call that ran.
type Deed struct {
	Step   int    `json:"step"`
	Tool   string `json:"tool"`
	Call   string `json:"call"`   // the tool and its arguments, cut short
	Digest uint64 `json:"digest"` // as in [Call]
	// Error is the result of a call that failed, as the model saw it, cut short.
	Error    string `json:"error,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Target is the argument that names what the call works on, if one seems to, and
	// Values are digests of a few of the others.
	Target string    `json:"target,omitempty"`
	Values [4]uint64 `json:"values,omitzero"`
}

const (
	maxFailed  = 8
	maxTried   = 64
	maxEffects = 1024
)

// NoteFailures brings v.Work up to date with a call that ran, once the guards
// are through with its result.
func (Tracker) NoteFailures(v *View, c *Call) {
	if v.Work.Answered && !c.ReadOnly && !c.Result.IsError {
		v.Work.Resumed = true
	}
	if c.ReadOnly || !c.Result.IsError && len(v.Work.Failed) == 0 || onlyLooks(c.Name) {
		return
	}
	deed := newDeed(v, c)
	if !c.Result.IsError {
		v.Work.noteDropped(deed, c.Args)
		v.Work.Failed = madeGood(v.Work.Failed, deed, c.Args)
		if len(v.Work.Failed) == 0 {
			v.Work.Failed = nil // That is how a saved state gives it back.
		}
		return
	}
	// A model that does its work a second time is often told that it is done already.
	if !hasSucceeded(v, c) && !bareExitCode(deed.Error) && !noVerdictOnCall.MatchString(text.Head(deed.Error, 200)) {
		v.Work.Failed = withDeed(v.Work.Failed, deed, maxFailed)
	}
}

func (w *Work) noteDropped(success Deed, args string) {
	for _, f := range w.Failed {
		if f.Tool == success.Tool && f.Digest != success.Digest && f.Step < success.Step && success.names(f.Target, args) {
			copy(w.Dropped[1:], w.Dropped[:])
			w.Dropped[0] = f.Digest
		}
	}
}

func hasSucceeded(v *View, c *Call) bool {
	return slices.ContainsFunc(v.Recent, func(s Summary) bool { return s.Digest == c.Digest && !s.IsError })
}

// NoteTried adds a call that ran to what the model is told after a restart. Unless
// it is harmless to repeat, it will need approval then.
func (Tracker) NoteTried(v *View, c *Call, harmless bool) {
	deed := newDeed(v, c)
	if harmless && deed.Target != "" {
		// A model copies the arguments that it is shown, also those that led nowhere.
		deed.Call = deed.Tool + " " + text.Brief(deed.Target, maxQuotedArgs)
	}
	// What a call has done stands, even if the same call fails later.
	stands := slices.ContainsFunc(v.Work.Tried, func(d Deed) bool { return d.Digest == c.Digest && d.Error == "" })
	if !stands {
		v.Work.Tried = withDeed(v.Work.Tried, deed, maxTried)
	}
	if harmless {
		return
	}
	for _, sum := range digestsOf(c) {
		if len(v.Work.Effects) < maxEffects && !slices.Contains(v.Work.Effects, sum) {
			v.Work.Effects = append(slices.Clip(v.Work.Effects), sum)
		}
	}
}

// digestsOf fingerprints a call as the model made it, and as any rewrite has left it.
func digestsOf(c *Call) []uint64 { return []uint64{c.Digest, digest.Call(c.Name, c.Args, nil)} }

// withDeed returns a new list that ends in deed, and has no other deed of that call.
func withDeed(deeds []Deed, deed Deed, most int) []Deed {
	others := slices.DeleteFunc(slices.Clone(deeds), func(d Deed) bool { return d.Digest == deed.Digest })
	return last(append(others, deed), most)
}

// targetKey matches the names of arguments that say what a call works on.
var targetKey = regexp.MustCompile(`(?i:path|file|file_?name|url|(?:^|_)id)$|[a-z]Id$`)

func newDeed(v *View, c *Call) Deed {
	tool := toolName(c.Name)
	deed := Deed{Step: v.Totals.Steps, Tool: tool, Call: tool + " " + text.Brief(c.Args, maxQuotedArgs), Digest: c.Digest, ReadOnly: c.ReadOnly}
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

// Recordings, and many tools, do not say which calls only read. Their names mostly do.
var (
	lookingVerb  = regexp.MustCompile(`(?:^|[_.-])(?:get|list|ls|read|view|show|find|search|grep|glob|look|lookup|fetch|query|check|calculate|think)(?:$|[_.-])`)
	changingVerb = regexp.MustCompile(`(?:^|[_.-])(?:add|append|create|delete|edit|remove|replace|send|set|update|write)(?:$|[_.-])`)
	camelHump    = regexp.MustCompile(`([a-z])([A-Z])`)
)

func onlyLooks(tool string) bool {
	words := strings.ToLower(camelHump.ReplaceAllString(tool, "${1}_$2"))
	return lookingVerb.MatchString(words) && !changingVerb.MatchString(words)
}

var (
	exitCode     = regexp.MustCompile(`(?i)(?:exit|return)\D{0,30}\d`)
	exitCodeWord = regexp.MustCompile(`(?i)error|command|process|failed|exit(?:ed)?|return(?:ed)?|with|code|status|non-zero|no output|output|stdout|stderr|\PL`)
	// noVerdictOnCall matches an error that does not say that the call failed: a
	// person stopped it, or nobody knows how it ended. Other agents give those as
	// ordinary errors.
	noVerdictOnCall = regexp.MustCompile(`(?i)cancel+ed|interrupted|aborted|timed out|outcome\b.*\bunknown|was not run|` +
		`(?:denied|rejected|declined|blocked) by|user (?:has )?(?:denied|rejected|declined|doesn't want)|permission to use|requested permissions`)
)

// bareExitCode reports whether an error says only that a command ended badly, which
// is how grep, diff and test say no.
func bareExitCode(result string) bool {
	return exitCode.MatchString(result) && exitCodeWord.ReplaceAllString(result, "") == ""
}
