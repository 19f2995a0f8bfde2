package replay_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

var featurePolicies = []string{
	"{restart: {enable: true}, loop: {notice_after: 1, halt_after: 2}, compaction: {tokens: 1}, budget: {steps: 6}}",
	"{rules: [{tool: a, args: {n: '1'}, action: halt}, {tool: c, action: ask}], compaction: {tokens: 1}, budget: {time: 9s}}",
	"{workflow: {start: x, phases: {x: {tools: [a, b], after: {b: y}, next: y, steps: 2, on_fail: y}, y: {approval: true, check: t, on_fail: x}}}}",
	"{workflow: {start: y, phases: {y: {approval: true, next: z}, z: {check: t}}}, restart: {enable: true}, nudge: {max: 1}, compaction: {tokens: 1}}",
}

// TestEveryKindOfRecordTogether mixes phases, rules, restarts, rewrites, messages,
// summaries, timeouts, suspended calls and changes of the setup in one run.
func TestEveryKindOfRecordTogether(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	var policies []guards.Policy
	for _, yaml := range featurePolicies {
		policies = append(policies, policy(t, yaml))
	}
	rapid.Check(t, func(t *rapid.T) {
		records := runOfEveryKind(t, policies)
		if err := fsm.Verify(records, guards.Policy{}); err != nil {
			t.Fatal(err, scenario.Trace(records))
		}
		for run, err := range replay.Read(strings.NewReader(journalOf(t, records)), "in") {
			recorded := must(must(run, err)(t).Replay(guards.Policy{}))(t)
			for i, p := range policies {
				if r, err := run.Replay(p); err != nil || r.Steps != recorded.Steps || r.Calls != recorded.Calls {
					t.Fatal("under policy ", i, ": ", err, "\n", scenario.Trace(records))
				}
			}
		}
	})
}

// runOfEveryKind also holds that a machine which decides and one which applies stay
// alike, and that no request ends on the model's own answer.
func runOfEveryKind(t *rapid.T, policies []guards.Policy) (records []fsm.Record) {
	n := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
	decider, applier := fsm.NewMachine(), fsm.NewMachine()
	var conversation fsm.Conversation
	paused := false
	compare := func() {
		if string(must(json.Marshal(decider))(t)) != string(must(json.Marshal(applier))(t)) {
			t.Fatal("to apply a record differs from deciding it\n", scenario.Trace(records))
		}
	}
	feed := func(ev fsm.Event) {
		ev.Summarisable = n(0, 2) > 0
		rec := must(decider.Step(ev))(t)
		records = append(records, must(rec, applier.Apply(rec))(t))
		conversation.Apply(rec)
		if len(records)%5 == 0 { // after each record, this would be most of the test's time
			compare()
		}
		paused = paused || rec.Reply != nil && rec.Reply.Stop == llm.Paused
		if next := decider.Pending(); len(next) > 0 && next[0].Kind == fsm.EffectRequest && !paused {
			if history := conversation.Request().Messages; history[len(history)-1].Role == llm.Assistant {
				t.Fatal("the request ends on the model's answer\n", scenario.Trace(records))
			}
		}
	}
	configure := func() fsm.Event {
		specs := []tools.Spec{{Name: "a", Idempotent: true}, {Name: "b", Approval: true}, {Name: "c", ReadOnly: true}}
		return fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{Tools: specs, Policy: policies[n(0, len(policies)-1)]}}
	}
	feed(configure())
	feed(fsm.Event{Kind: fsm.EventPrompt, Text: "Go."})
	for range n(20, 80) {
		e := decider.Pending()[0]
		suspended := records[len(records)-1].Kind == fsm.EventCancel && records[len(records)-1].Index > 0
		switch dice := n(0, 24); {
		case suspended:
			feed(fsm.Event{Kind: fsm.EventPrompt})
		case dice == 7:
			feed(configure())
		case dice == 11:
			feed(fsm.Event{Kind: fsm.EventSteer, Text: "Also this."})
		case dice == 13 && !decider.State().Ended():
			feed(fsm.Event{Kind: fsm.EventCancel})
		default:
			feed(outcomeOf(e, decider.State(), n))
		}
	}
	compare()
	return records
}

// outcomeOf returns one of the events with which a host can answer an effect.
func outcomeOf(e fsm.Effect, at states.State, n func(least, most int) int) fsm.Event {
	ev := fsm.Event{Step: e.Step, Index: e.Index}
	switch {
	case at.Ended():
		ev.Kind = fsm.EventPrompt
		if e.Reason.NeedsPrompt() || n(0, 3) == 3 {
			ev.Text = "Again."
		}
	case e.Kind == fsm.EffectApproval:
		ev.Kind = fsm.EventApproval
		ev.Approved = n(0, 2) < 2
		ev.Args = []string{"", "", `{"n":1}`, "["}[n(0, 3)]
	case at == states.Wait && e.Timeout > 0 && n(0, 9) == 5:
		return fsm.Event{Kind: fsm.EventTimeout, Elapsed: e.Timeout}
	case e.Kind == fsm.EffectSummary:
		return fsm.Event{Kind: fsm.EventSummary, Text: "So far.", Replaces: n(0, 3), Keep: n(0, 3)}
	case e.Kind == fsm.EffectRequest:
		return replyOrError(e, n)
	case e.Kind == fsm.EffectLost:
		ev.Kind = fsm.EventLost
	case e.Rerun && n(0, 1) == 1:
		ev.Kind = fsm.EventCancel
	case n(0, 3) == 2:
		ev.Kind = fsm.EventStart
	default:
		ev.Kind = fsm.EventResult
		ev.Result = &llm.Result{Text: strings.Repeat("x", 300*n(0, 1)), IsError: n(0, 3) == 3}
	}
	return ev
}

func replyOrError(e fsm.Effect, n func(least, most int) int) fsm.Event {
	ev := randomAnswer(n)
	if ev.Reply == nil {
		return ev
	}
	for i := range ev.Reply.Calls {
		ev.Reply.Calls[i].Args = fmt.Sprintf(`{"n":%d}`, 2*n(0, 5))
	}
	if ev.Reply.Final() {
		for _, name := range e.Checks {
			ev.Checks = append(ev.Checks, guards.Check{Name: name, Passed: n(0, 1) == 1, Output: "red"})
		}
	}
	return ev
}
