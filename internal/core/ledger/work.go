package ledger

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/digest"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// Work is what has been done for the latest prompt, as far as the nudge and restart
// guards need to know it. Unlike the recent calls it outlasts compaction.
type Work struct {
	// Answered says that the model has given an answer which only a plain nudge
	// kept from ending the run.
	Answered bool `json:"answered,omitempty"`
	// Resumed says that a call with side effects has succeeded since that answer.
	Resumed bool `json:"resumed,omitempty"`
	// Failed holds the last calls with side effects that failed and have not been
	// made good, oldest first.
	Failed []Deed `json:"failed,omitempty"`
	// Dropped holds the digests of the last failed calls whose tool then succeeded on
	// the same target with other arguments.
	Dropped  []uint64 `json:"dropped,omitempty"`
	Restarts int      `json:"restarts,omitempty"`

	// The rest is kept only while the restart guard is on.

	// Tried holds the last different calls that ran, oldest first.
	Tried []Deed `json:"tried,omitempty"`
	// Check names the check that the latest checked reply failed, if it failed one.
	Check       string `json:"check,omitempty"`
	CheckOutput string `json:"check_output,omitempty"`
	// Effects holds the digests of the first calls that must not be repeated unasked
	// after a restart. The first Hidden of them came before the latest one.
	Effects []uint64 `json:"effects,omitempty"`
	Hidden  int      `json:"hidden,omitempty"`
}

// These bound the lists of a [Work].
const (
	maxFailed  = 8
	maxTried   = 64
	maxEffects = 1024
)

// Call is a call that ran, with its result as the guards have left it.
type Call struct {
	Step       int
	Name, Args string
	Digest     uint64 // of the call as the model made it, before any rewrite
	ReadOnly   bool
	Result     llm.Result
}

// NoteFailures keeps a call that failed, or drops the failures that it makes good.
// A model that does its work a second time is often told that it is done already, so
// the error of a call that has succeeded before is no failure.
func (w *Work) NoteFailures(c Call, succeededBefore bool) {
	if w.Answered && !c.ReadOnly && !c.Result.IsError {
		w.Resumed = true
	}
	if c.ReadOnly || !c.Result.IsError && len(w.Failed) == 0 || onlyLooks(c.Name) || lookingCommand.MatchString(c.Args) {
		return
	}
	deed := newDeed(c)
	if !c.Result.IsError {
		w.noteDropped(deed, c.Args)
		w.Failed = madeGood(w.Failed, deed, c.Args)
		if len(w.Failed) == 0 {
			w.Failed = nil // That is how a saved state gives it back.
		}
		return
	}
	if !succeededBefore && saysItFailed(deed.Error) {
		w.Failed = withDeed(w.Failed, deed, maxFailed)
	}
}

func (w *Work) noteDropped(success Deed, args string) {
	for _, f := range w.Failed {
		if f.Tool == success.Tool && f.Digest != success.Digest && f.Step < success.Step && success.names(f.Target, args) {
			w.Dropped = Last(append(slices.Clip(w.Dropped), f.Digest), maxFailed)
		}
	}
}

// NoteTried adds a call to what the model is told after a restart. Unless it is
// harmless to repeat, it will need approval then.
func (w *Work) NoteTried(c Call, harmless bool) {
	deed := newDeed(c)
	if harmless && deed.Target != "" {
		// A model copies the arguments that it is shown, also those that led nowhere.
		deed.Call = deed.Tool + " " + text.Brief(deed.Target, maxQuotedArgs)
	}
	// What a call has done stands, even if the same call fails later.
	stands := slices.ContainsFunc(w.Tried, func(d Deed) bool { return d.Digest == c.Digest && d.Error == "" })
	if !stands {
		w.Tried = withDeed(w.Tried, deed, maxTried)
	}
	if harmless {
		return
	}
	for _, sum := range c.digests() {
		if len(w.Effects) < maxEffects && !slices.Contains(w.Effects, sum) {
			w.Effects = append(slices.Clip(w.Effects), sum)
		}
	}
}

// digests fingerprints a call as the model made it, and as any rewrite has left it.
func (c Call) digests() []uint64 { return []uint64{c.Digest, digest.Call(c.Name, c.Args, nil)} }

// Restart hides the side effects so far, and forgets what only the turns that are
// set aside could explain.
func (w *Work) Restart() {
	w.Restarts++
	w.Hidden = len(w.Effects)
	w.Answered = false
	w.Resumed = false
	w.Failed = nil
}

// RanBeforeRestart reports whether c repeats a side effect that a restart has hidden.
func (w *Work) RanBeforeRestart(c Call) bool {
	isHidden := func(sum uint64) bool { return slices.Contains(w.Effects[:w.Hidden], sum) }
	return w.Hidden > 0 && slices.ContainsFunc(c.digests(), isHidden)
}

// LostCount reports whether a restart may have hidden more side effects than are kept.
func (w *Work) LostCount() bool { return w.Hidden == maxEffects }

// Last returns the last n items, or all if there are fewer.
func Last[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }
