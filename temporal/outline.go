package temporal

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
)

// These keep every payload below half of Temporal's 2 MiB. Sizes are of JSON.
const (
	maxPrompt  = 512 << 10
	maxAnswer  = 128 << 10 // and as much again for the final reply
	maxWaiting = 256 << 10 // the arguments of all waiting calls
	maxReport  = 384 << 10 // the outlines in one outcome
	maxCause   = 4 << 10
	maxCalls   = 1000 // in one reply
	maxName    = 80   // longer than any tool's
)

// outline returns rec without its texts. A machine that applies the outlines of a
// run's records has the state, totals and pending effects of one that applies the
// records, but for the arguments and the cause of an approval.
func outline(rec fsm.Record) fsm.Record {
	rec.Text = trace(rec.Text)
	rec.Cause = ""
	rec.Args = trace(rec.Args)
	rec.By = ""
	rec.Halt = trace(rec.Halt)
	rec.Attachments = nil
	rec.History = nil
	rec.Notes = nil
	rec.Shared = nil
	rec.Folders = nil
	if rec.Config != nil {
		rec.Config = outlineConfig(*rec.Config)
	}
	if r := rec.Reply; r != nil {
		rec.Reply = &llm.Reply{Text: trace(r.Text), Stop: r.Stop, Usage: r.Usage}
		for _, c := range r.Calls {
			rec.Reply.Calls = append(rec.Reply.Calls, llm.Call{Name: fit(c.Name, maxName)})
		}
	}
	if e := rec.Err; e != nil {
		rec.Err = &llm.Error{Class: e.Class, Message: fit(e.Message, maxCause), Hint: fit(e.Hint, maxCause), Status: e.Status, Usage: e.Usage}
	}
	if rec.Result != nil {
		rec.Result = &llm.Result{IsError: rec.Result.IsError}
	}
	rec.Edges = slices.Clone(rec.Edges)
	rec.Checks = slices.Clone(rec.Checks)
	rec.Verdicts = slices.Clone(rec.Verdicts)
	for i := range rec.Checks {
		rec.Checks[i].Output = ""
	}
	for i := range rec.Verdicts {
		v := &rec.Verdicts[i]
		v.Args = ""
		v.State = ""
		v.Values = nil
		if v.Action == guards.Halt {
			v.Text = fit(v.Text, maxCause)
			v.Cause = fit(v.Cause, maxCause)
		} else {
			v.Text = trace(v.Text)
			v.Cause = ""
		}
	}
	return rec
}

func outlineConfig(c fsm.Config) *fsm.Config {
	c.System = ""
	c.Rules = ""
	c.Host = nil
	c.Meta = nil
	c.Policy = guards.Policy{Budget: c.Policy.Budget, Tools: c.Policy.Tools, Workflow: c.Policy.Workflow}
	c.Policy.Workflow.Phases = maps.Clone(c.Policy.Workflow.Phases)
	for name, phase := range c.Policy.Workflow.Phases {
		phase.Prompt = ""
		phase.NextWhen = outlineBranches(phase.NextWhen)
		phase.AfterWhen = maps.Clone(phase.AfterWhen)
		for tool, branches := range phase.AfterWhen {
			phase.AfterWhen[tool] = outlineBranches(branches)
		}
		c.Policy.Workflow.Phases[name] = phase
	}
	c.Tools = slices.Clone(c.Tools)
	for i := range c.Tools {
		c.Tools[i].Description = ""
		c.Tools[i].Schema = nil
	}
	c.Models = slices.Clone(c.Models)
	for i := range c.Models {
		c.Models[i].BaseURL = ""
	}
	return &c
}

// outlineBranches keeps of a condition only that there is one, so that the workflow's
// machine keeps no history for it.
func outlineBranches(branches []guards.Branch) []guards.Branch {
	branches = slices.Clone(branches)
	for i := range branches {
		if branches[i].When != "" {
			branches[i].When = "true"
		}
	}
	return branches
}

// trace keeps of a text only whether it is blank.
func trace(s string) string {
	if strings.TrimSpace(s) == "" {
		return ""
	}
	return "-"
}

// fit takes as much out of the middle of s as it must for size bytes of JSON.
func fit(s string, size int) string {
	keep := utf8.RuneCountInString(s)
	for clipped := s; ; clipped = text.Clip(s, keep) {
		have := jsonSize(clipped)
		if have <= size || keep == 0 {
			return clipped
		}
		keep = min(int(float64(keep)*float64(size)/float64(have)), keep-1)
	}
}

func jsonSize[T any](v T) int {
	data, _ := json.Marshal(v) // of plain data
	return len(data)
}

// fitReport returns the first of many outlines, as a workflow that was reset finds.
// The journal is then still ahead, so the next activity reports more.
func fitReport(outlines []fsm.Record) []fsm.Record {
	size := 0
	for i := range outlines {
		if size += jsonSize(&outlines[i]); size > maxReport && i > 0 {
			return outlines[:i]
		}
	}
	return outlines
}

func fitWords(r fsm.Result) words {
	w := words{Answer: fit(r.Answer, maxAnswer), Final: fit(r.Final, maxAnswer)}
	w.Clipped = w.Answer != r.Answer || w.Final != r.Final
	return w
}

// fitWaiting clips calls in place, each to an equal share of what the shorter ones leave.
func fitWaiting(calls []fsm.Waiting) (clipped bool) {
	bySize := make([]*fsm.Waiting, len(calls))
	for i := range calls {
		bySize[i] = &calls[i]
	}
	slices.SortFunc(bySize, func(a, b *fsm.Waiting) int { return len(a.Args) - len(b.Args) })
	left := maxWaiting
	for i, call := range bySize {
		whole := call.Args
		call.Args, call.Cause = fit(call.Args, left/(len(calls)-i)), fit(call.Cause, min(maxCause, maxWaiting/len(calls)))
		left, clipped = left-jsonSize(call.Args), clipped || call.Args != whole
	}
	return clipped
}
