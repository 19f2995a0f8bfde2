package fsm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

func started(t tb, c fsm.Config, own ...guards.Guard) *fsm.Machine {
	m := fsm.NewMachine(own...)
	step(t, m, fsm.Event{Kind: fsm.EventConfigure, Config: &c})
	step(t, m, fsm.Event{Kind: fsm.EventPrompt, Text: "go"})
	return m
}

func step(t tb, m *fsm.Machine, ev fsm.Event) fsm.Record {
	t.Helper()
	rec, err := m.Step(ev)
	must(t, err)
	return rec
}

func calling(name, args string) fsm.Event {
	return fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{{Name: name, Args: args}}}}
}

// A record of a run is thrown at the machine of another point in that run, whole
// and with its parts swapped for another record's.
func TestWhatDoesNotFitChangesNothing(t *testing.T) {
	misfits := 0
	forWorlds(t, 3, func(t *rapid.T, p *play, _ fsm.Result, records []fsm.Record) {
		m, at := fsm.NewMachine(p.world), rapid.IntRange(0, len(records)).Draw(t, "at")
		for _, rec := range records[:at] {
			must(t, m.Apply(rec))
		}
		before, pick := toJSON(t, m), rapid.SampledFrom(records)
		rec := pick.Draw(t, "record")
		rec.Seq, rec.Verdicts, rec.Index = at+1, pick.Draw(t, "verdicts").Verdicts, pick.Draw(t, "index").Index
		if rapid.Bool().Draw(t, "other kind") {
			rec.Kind = pick.Draw(t, "kind").Kind
		}
		var err error
		if rapid.Bool().Draw(t, "apply") {
			err = m.Apply(rec)
		} else {
			_, err = m.Step(rec.Event)
		}
		if err == nil {
			return
		}
		misfits++
		if _, typed := errors.AsType[*fsm.MisfitError](err); !typed || toJSON(t, m) != before {
			t.Fatalf("the error is %v, and the machine went from\n%s to\n%s", err, before, toJSON(t, m))
		}
	})
	if misfits == 0 {
		t.Error("everything fitted")
	}
}

func TestAHostCannotSkipAStep(t *testing.T) {
	m := started(t, fsm.Config{Checks: []string{"tests"}, Tools: []tools.Spec{{Name: "send", Approval: true}}})
	refuse := func(ev fsm.Event, want string) {
		t.Helper()
		_, err := m.Step(ev)
		wantError(t, err, want)
	}
	refuse(fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Text: "done"}}, "these checks")
	step(t, m, calling("send", ""))
	start := fsm.Event{Kind: fsm.EventStart, Step: 1, Index: 1}
	refuse(start, "not the turn")
	step(t, m, fsm.Event{Kind: fsm.EventApproval, Step: 1, Index: 1, Approved: true})
	step(t, m, start)
	refuse(start, "must not run again")
	if e := m.Pending()[0]; e.Kind != fsm.EffectLost {
		t.Errorf("pending: %+v", e)
	}
}

func TestStateStaysSmall(t *testing.T) {
	m := started(t, fsm.Config{Tools: []tools.Spec{{Name: "read"}}, Policy: guards.Policy{Budget: guards.Budget{Steps: guards.NoLimit}}})
	var sizes []int
	for n := 1; n <= 2000; n++ {
		step(t, m, calling("read", fmt.Sprintf(`{"n":%d}`, n)))
		step(t, m, fsm.Event{Kind: fsm.EventResult, Step: n, Index: 1, Result: &llm.Result{Text: strings.Repeat("x", 10_000)}})
		if n == 200 || n == 2000 {
			sizes = append(sizes, len(toJSON(t, m)))
		}
	}
	if sizes[1] > sizes[0]*11/10 || sizes[1] > 16_000 {
		t.Errorf("the state grew from %d to %d bytes", sizes[0], sizes[1])
	}
}

func TestAskingDoesNotOutrankADenial(t *testing.T) {
	always := func(name string, action guards.Action) guards.Guard {
		return guards.OnCall(name, func(*guards.View, *guards.Call) guards.Verdict { return guards.Verdict{Action: action} })
	}
	m := started(t, fsm.Config{Guards: []string{"a", "b", "c"}, Tools: []tools.Spec{{Name: "send"}}},
		always("a", guards.Ask), always("b", guards.Deny), always("c", guards.Halt))
	if rec := step(t, m, calling("send", "")); len(rec.Verdicts) != 2 || m.Pending()[0].Kind != fsm.EffectRequest {
		t.Errorf("got %+v", rec)
	}
}

func TestShadowRunReportsAndGoesOn(t *testing.T) {
	m := started(t, fsm.Config{Shadow: true, Foreign: true})
	halts := 0
	for n := 1; n <= 8; n++ {
		step(t, m, calling("any.name", "free text"))
		rec := step(t, m, fsm.Event{Kind: fsm.EventResult, Step: n, Index: 1, Result: &llm.Result{Text: "same"}})
		if slices.ContainsFunc(rec.Verdicts, func(v guards.Ruling) bool { return v.Action == guards.Halt && v.Ignored }) {
			halts++
		}
	}
	step(t, m, fsm.Event{Kind: fsm.EventForget})
	if rec := step(t, m, calling("any.name", "free text")); halts != 3 || len(rec.Verdicts) > 0 {
		t.Errorf("%d halts, and after compaction %+v", halts, rec.Verdicts)
	}
}
