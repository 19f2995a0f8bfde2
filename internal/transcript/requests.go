package transcript

import (
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Conversations may take turns in a log of requests. This many are followed at
// once, if their latest records are no larger than this together.
const (
	maxHeldRuns  = 32
	maxHeldBytes = 16 << 20
)

// outcomeKeys mark a record as one trial of an evaluation. Trials of one task can
// begin alike, but never continue each other.
var outcomeKeys = []string{"reward", "reward_info", "task", "task_id", "trial", "instance_id", "score", "success", "resolved"}

// isRequest reports whether a record, read as run, may be a request that a later
// record continues.
func (w wrapper) isRequest(run *Run) bool {
	if !formatNamed(run.Format).requests || len(run.Turns) == 0 || w.outer.Has(outcomeKeys...) {
		return false
	}
	// LangGraph streams its whole state after each step.
	return run.Format == LangChain || awaitsReply(run) || w.response.Raw != nil || w.holder.Has("model", "contents")
}

func awaitsReply(run *Run) bool {
	last := &run.Turns[len(run.Turns)-1]
	return last.Kind == Prompt || len(last.Results) > 0 && !last.Results[0].Missing
}

// heldRun has been read, and not yet passed on.
type heldRun struct {
	Run
	requests int // how many it was made of; 0 for a run that is whole
	size     int // of its latest record
	seen     int // the number of that record
}

func bySeen(a, b *heldRun) int { return a.seen - b.seen }

// addRequest joins a request to the run that it continues, or starts a run with it.
func (f *file) addRequest(request Run, size int) {
	var run *heldRun
	for _, held := range f.held {
		if held.continuedBy(&request) && (run == nil || len(held.Turns) > len(run.Turns)) {
			run = held
		}
	}
	if run == nil {
		run = &heldRun{}
		f.held = append(f.held, run)
	}
	keepEarlier(&request, &run.Run)
	f.requests++
	*run = heldRun{Run: request, requests: run.requests + 1, size: size, seen: f.requests}
	// Further copies of the first request were its retries.
	f.held = slices.DeleteFunc(f.held, func(r *heldRun) bool { return len(r.Turns) == 1 && r != run && r.continuedBy(&request) })
	for f.holdsTooMuch() {
		idlest := slices.MinFunc(f.held, bySeen)
		f.held = slices.DeleteFunc(f.held, func(r *heldRun) bool { return r == idlest })
		f.give(idlest.Run)
	}
}

func (f *file) holdsTooMuch() bool {
	size := 0
	for _, held := range f.held {
		size += held.size
	}
	return len(f.held) > maxHeldRuns || len(f.held) > 1 && size > maxHeldBytes
}

// continuedBy reports whether a request repeats the run's turns, and then goes on or
// is a retry.
func (r *heldRun) continuedBy(request *Run) bool {
	n := len(r.Turns)
	if r.requests == 0 || len(request.Turns) < n || !slices.EqualFunc(r.Turns, request.Turns[:n], sameTurn) {
		return false
	}
	had, _ := r.Counts()
	has, _ := request.Counts()
	switch {
	case had == 0:
		return has == 1 // a prompt alone is too little to explain more
	case len(request.Turns) > n:
		return true
	case !awaitsReply(request):
		return false
	}
	// The request brings the last reply's results, or is a retry. Outside a series of
	// requests, two equal records are two runs.
	return !awaitsReply(&r.Run) || r.requests > 1
}

// sameTurn reports whether b repeats the earlier turn a. Clients shorten old results,
// so those may differ in that way. Any other difference means another run that only
// began alike.
func sameTurn(a, b Turn) bool {
	for i := range min(len(a.Results), len(b.Results)) {
		was, now := &a.Results[i], &b.Results[i]
		if !was.Missing && !now.Missing && was.Text != now.Text && !mayStandFor(now.Text, was.Text) {
			return false
		}
	}
	return a.Kind == b.Kind && a.Text == b.Text && strings.TrimSpace(a.Reply.Text) == strings.TrimSpace(b.Reply.Text) &&
		slices.EqualFunc(a.Reply.Calls, b.Reply.Calls, sameCall)
}

// mayStandFor reports whether a text is shorter than a result, or is a placeholder
// such as "[cleared]", which can be longer than a short result.
func mayStandFor(text, result string) bool {
	const longestPlaceholder = 100
	marked := strings.IndexAny(text, "[<(.…") == 0
	return len(text) < len(result) || marked && len(text) <= longestPlaceholder
}

// sameCall allows for clients that write a call's arguments anew.
func sameCall(a, b llm.Call) bool {
	return a.Name == b.Name && (a.ID == b.ID || a.ID == "") && (a.Args == b.Args || wire.SameJSON(a.Args, b.Args))
}

// keepEarlier copies to a request what only the earlier ones knew: each reply's
// usage and stop, and each result as the model first saw it.
func keepEarlier(request, earlier *Run) {
	request.Usage = request.Usage.Add(earlier.Usage)
	for i := range earlier.Turns {
		was, now := &earlier.Turns[i], &request.Turns[i]
		now.Line = was.Line
		now.Reply = was.Reply
		for j, result := range was.Results {
			if !result.Missing {
				now.Results[j] = result
			}
		}
	}
}
