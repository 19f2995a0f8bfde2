package fsm_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// naive is the manual's rules for nudges, notices and the step budget, worked out
// afresh for each record from all that happened since the last prompt. It shares
// no code or counter with the guards.
type naive struct {
	world
	since []fsm.Record // since the last prompt with text, the record in question last
}

func callsOf(rec fsm.Record) []llm.Call {
	if rec.Kind != fsm.EventReply || rec.Reply.Stop == llm.Refusal {
		return nil
	}
	return rec.Reply.Calls
}

func verdictsOf(rec fsm.Record, guard string, action guards.Action) []guards.Ruling {
	return slices.DeleteFunc(slices.Clone(rec.Verdicts), func(v guards.Ruling) bool { return v.Guard != guard || v.Action != action })
}

func (n naive) steps() (steps int) {
	for _, rec := range n.since {
		if rec.Kind == fsm.EventReply {
			steps++
		}
	}
	return steps
}

// wantsNudge takes every success for progress, or none. Which of them are repeats
// is for the model in naive_finish_test.go, whose calls have a plain meaning.
func (n naive) wantsNudge(successRenews bool) bool {
	rec, p := n.since[len(n.since)-1], n.Policy.Nudge
	inARow, total := 0, 0
	for _, earlier := range n.since[:len(n.since)-1] {
		if successRenews && earlier.Kind == fsm.EventResult && !earlier.Result.IsError {
			inARow = 0
		}
		nudges := len(verdictsOf(earlier, "nudge", guards.Nudge))
		inARow, total = inARow+nudges, total+nudges
	}
	switch {
	case !*p.Enable, inARow >= p.Max, total >= p.MaxTotal:
		return false
	case rec.Kind == fsm.EventError:
		return rec.Err.Class == "" || rec.Err.Class == llm.RejectedCall
	case rec.Kind != fsm.EventReply, len(rec.Reply.Calls) > 0, rec.Reply.Stop == llm.Refusal, rec.Reply.Stop == llm.Paused:
		return false
	case rec.Reply.Stop == llm.CutOff, strings.TrimSpace(rec.Reply.Text) == "":
		return true
	case n.steps() >= n.Policy.Budget.Steps:
		return false
	case n.Check > 0:
		return rec.Step%n.Check != 0
	}
	return n.HasTools && *p.OnFinish && rec.Reply.Text != "ALL DONE"
}

// levels returns the level of the notice on each call of the last record, or 0.
func (n naive) levels() (levels []int) {
	var keys []string
	for i, rec := range n.since {
		for _, call := range callsOf(rec) {
			key := call.Name
			if group, _ := argsInfo(call.Args); n.Policy.Repeat.Match == "call" {
				key += " " + group
			}
			keys = append(keys, key)
			count := 0
			for count < len(keys) && keys[len(keys)-1-count] == key {
				count++
			}
			level := count - n.Policy.Repeat.Threshold + 1
			if !*n.Policy.Repeat.Enable || call.Name == "poll" && n.HasTools || level < 0 {
				level = 0
			}
			if i == len(n.since)-1 {
				levels = append(levels, min(level, 3))
			}
		}
		// Once the latest result is stubbed, to fetch it again is no repeat.
		if slices.ContainsFunc(rec.Verdicts, func(v guards.Ruling) bool { return v.Keep > lastStep(n.since[:i+1]) }) {
			keys = nil
		}
	}
	return levels
}

func lastStep(records []fsm.Record) int {
	rec := records[len(records)-1]
	if rec.Kind == fsm.EventError {
		return rec.Step - 1
	}
	return rec.Step
}

func (n naive) check(t tb) {
	rec := n.since[len(n.since)-1]
	if got := len(verdictsOf(rec, "nudge", guards.Nudge)) == 1; got != n.wantsNudge(true) && got != n.wantsNudge(false) {
		t.Fatalf("record %d: nudged is %t", rec.Seq, got)
	}
	got := make([]int, len(callsOf(rec)))
	for _, v := range verdictsOf(rec, "repeat", guards.Notice) {
		if got[v.Index-1] = v.Level; !strings.HasPrefix(v.Text, "[SYSTEM NOTICE] ") {
			t.Fatalf("the notice is %q", v.Text)
		}
	}
	if want := n.levels(); !slices.Equal(got, want) {
		t.Fatalf("record %d: the notices' levels are %v, want %v", rec.Seq, got, want)
	}
	steps, limit := n.steps(), n.Policy.Budget.Steps
	if steps > limit || rec.Reason == states.Budget && steps != limit {
		t.Fatalf("record %d: %d steps of %d, reason %q", rec.Seq, steps, limit, rec.Reason)
	}
	if surplus := max(len(callsOf(rec))-n.Policy.Budget.CallsPerStep, 0); len(verdictsOf(rec, "budget", guards.Deny)) != surplus {
		t.Fatalf("record %d: want %d surplus calls denied", rec.Seq, surplus)
	}
	if rec.Reason == states.Completed && n.Check > 0 && rec.Step%n.Check != 0 {
		t.Fatalf("record %d is DONE though its check failed", rec.Seq)
	}
	if rec.Reason == states.Loop {
		n.checkLoopHalt(t)
	}
}

// checkLoopHalt wants the model to have read a warning in an earlier step.
func (n naive) checkLoopHalt(t tb) {
	halt := n.since[len(n.since)-1]
	if !slices.ContainsFunc(n.since, func(r fsm.Record) bool {
		return r.Step < halt.Step && len(verdictsOf(r, "repeat", guards.Notice))+len(verdictsOf(r, "loop", guards.Notice)) > 0
	}) {
		t.Fatalf("record %d halts a model that was never warned", halt.Seq)
	}
}

func TestInvariant8GuardsAgreeWithANaiveModel(t *testing.T) {
	checkTimes(t, 10, func(t *rapid.T) {
		n := naive{world: worldGen.Draw(t, "world")}
		n.Guard = ""
		n.Policy.Nudge.Evidence = new(false)
		for _, rec := range recordsOf(t, (&play{world: n.world}).run(t).Journal) {
			if rec.Kind == fsm.EventPrompt && rec.Text != "" {
				n.since = nil
			}
			n.since = append(n.since, rec)
			n.check(t)
		}
	})
}
