package replay_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/tools"
)

type failer interface{ Fatal(...any) }

func must[T any](v T, err error) func(failer) T {
	return func(t failer) T {
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func journalOf(t failer, records []fsm.Record) string {
	lines := `{"format":"agentfsm-journal","version":1}` + "\n"
	for _, rec := range records {
		lines += string(must(json.Marshal(rec))(t)) + "\n"
	}
	return lines
}

// looping is a run that calls one tool until it is halted.
func looping(t testing.TB, opts ...fsm.Option) []fsm.Record {
	tool := tools.New("a", "", func(context.Context, struct{}) (string, error) { return "same", nil })
	agent := must(fsm.NewAgent(llmtest.Script(llmtest.Call("a", "{}")), append(opts, fsm.WithTools(tool))...))(t)
	result, _ := agent.Run(t.Context(), "Go.")
	return must(result.Journal.Records(t.Context()))(t)
}

func TestJournal(t *testing.T) {
	third := func(name string) guards.Guard {
		return guards.OnCall(name, func(v *guards.View, _ *guards.Call) guards.Verdict {
			if v.Totals.Steps == 3 {
				return guards.Verdict{Action: guards.Notice, Text: "Third."}
			}
			return guards.Verdict{}
		})
	}
	records := looping(t, fsm.WithGuards(third("mine")), fsm.WithMeta("team", "red"), fsm.WithPolicy(policy(t, "budget: {steps: 4}")))
	run := readOne(t, journalOf(t, records))
	for _, c := range []struct {
		policy   string
		own      []guards.Guard
		want     string
		warnings int
	}{
		{"", nil, "ERRS 4/4, repeat notice 3/3, mine notice 3/3, repeat notice 4/4, budget halt 4/0", 0},
		{"repeated_tool_call_notice: {threshold: 4}", nil, "ERRS 4/4, repeat notice 4/4, budget halt 4/0", 1},
		{"{budget: {steps: 9}, tools: {a: {polling: true}}}", []guards.Guard{third("mine")}, "ERRS 4/4, mine notice 3/3", 0},
		{"", []guards.Guard{third("new")}, "ERRS 4/4, repeat notice 3/3, new notice 3/3, repeat notice 4/4, budget halt 4/0", 1},
	} {
		r := mustReplay(t, run, policy(t, c.policy), c.own...)
		if outline(r) != c.want || len(r.Warnings) != c.warnings || r.Reason != "budget" || r.Format != "agentfsm" || string(r.Meta["team"]) != `"red"` {
			t.Errorf("under %q: %s\n%+v", c.policy, outline(r), r)
		}
	}
	if got := journalOf(t, must(run.Records(guards.Policy{}))(t)); got != journalOf(t, records) {
		t.Errorf("the what-ifs changed the records:\n%s", got)
	}
}

// sameAsRecorded holds that a what-if which changes nothing finds what the run did.
func sameAsRecorded(t failer, records []fsm.Record, own ...guards.Guard) {
	for run, err := range replay.Read(strings.NewReader(journalOf(t, records)), "in") {
		recorded := must(must(run, err)(t).Replay(guards.Policy{}))(t)
		whatIf := must(run.Replay(guards.Policy{Tools: map[string]guards.ToolPolicy{"unused": {Polling: new(true)}}}, own...))(t)
		if diff := cmp.Diff(recorded.Findings, whatIf.Findings); diff != "" || recorded.Steps != whatIf.Steps || recorded.Calls != whatIf.Calls {
			t.Fatal(outline(recorded), "\n", outline(whatIf), "\n", diff, scenario.Trace(records))
		}
		other := guards.Policy{Nudge: guards.NudgePolicy{Max: 1}, Retry: guards.RetryPolicy{Max: 1}, Budget: guards.Budget{Steps: 3, CallsPerStep: 9},
			Tools: map[string]guards.ToolPolicy{"b": {Approval: new(false)}}, Workflow: guards.Workflow{Start: "x", Phases: map[string]guards.Phase{"x": {}}}}
		if r := must(run.Replay(other))(t); r.Steps != recorded.Steps || r.Calls != recorded.Calls || r.State != recorded.State {
			t.Fatal("another policy changed the run's course: ", outline(r))
		}
	}
}

func TestWhatIfOnScenarios(t *testing.T) {
	for _, s := range must(scenario.Load("../fixtures/scenarios"))(t) {
		t.Run(s.Name, func(t *testing.T) {
			result := must(s.Play(t.Context()))(t)
			sameAsRecorded(t, must(result.Journal.Records(t.Context()))(t))
		})
	}
}

func TestWhatIfOnRandomRuns(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) { sameAsRecorded(t, randomRun(t)) })
}

func TestASettingThatAJournalHadLeavesAnOlderReleasesFindings(t *testing.T) {
	records := looping(t)
	last := &records[len(records)-1]
	last.Verdicts[len(last.Verdicts)-1].Cause = "as it was put then"
	findings := mustReplay(t, readOne(t, journalOf(t, records)), guards.Policy{Language: "en"}).Findings
	if got := findings[len(findings)-1].Cause; got != "as it was put then" {
		t.Error(got)
	}
}

// randomRun drives a machine with whatever events fit, and stops anywhere.
func randomRun(t *rapid.T) (records []fsm.Record) {
	n := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "n") }
	m, now := fsm.NewMachine(), time.Unix(1e9, 0)
	feed := func(ev fsm.Event) {
		now = now.Add(time.Second)
		ev.Time = now
		ev.Summarisable = n(0, 3) == 0
		rec := must(m.Decide(ev))(t)
		records = append(records, must(rec, m.Apply(rec))(t))
	}
	var workflow guards.Workflow
	if n(0, 1) == 1 {
		workflow = guards.Workflow{Start: "x", Phases: map[string]guards.Phase{
			"x": {Next: "y", Tools: []string{"a", "b"}, Steps: n(0, 3), OnFail: "z"},
			"y": {Approval: new(n(0, 1) == 1), After: map[string]string{"a": "z"}}, "z": {Next: "x", Steps: n(0, 3)},
		}}
	}
	actions := []guards.RuleAction{guards.RuleAllow, guards.RuleAsk, guards.RuleDeny, guards.RuleHalt}
	feed(fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{
		Foreign: n(0, 3) == 0, Shadow: n(0, 7) == 3,
		Tools:  []tools.Spec{{Name: "a"}, {Name: "b", Approval: true}, {Name: "c", Polling: true}},
		Models: make([]llm.ModelInfo, n(1, 2)),
		Policy: guards.Policy{
			Loop: guards.LoopPolicy{NoticeAfter: 1, HaltAfter: n(2, 4)}, Repeat: guards.RepeatPolicy{Threshold: n(1, 3)},
			Budget: guards.Budget{Steps: n(3, 30), CallsPerStep: n(1, 3)}, Retry: guards.RetryPolicy{Max: n(1, 2)},
			Compaction: guards.CompactionPolicy{Tokens: n(0, 1)}, Workflow: workflow, Rules: []guards.Rule{{Tool: "c", Action: actions[n(0, 3)]}},
			Nudge: guards.NudgePolicy{OnFinish: new(n(0, 1) == 1)}, Restart: guards.RestartPolicy{Enable: new(n(0, 1) == 1)},
		},
	}})
	feed(fsm.Event{Kind: fsm.EventPrompt, Text: "Go."})
	for range n(0, 80) {
		e := m.Pending()[0]
		ev := fsm.Event{Step: e.Step, Index: e.Index}
		switch {
		case e.Kind == fsm.EffectFinished:
			if ev.Kind = fsm.EventPrompt; e.Reason.NeedsPrompt() {
				ev.Text = "Again."
			}
		case n(0, 30) == 17:
			ev = fsm.Event{Kind: fsm.EventCancel}
		case n(0, 15) == 7:
			ev = fsm.Event{Kind: fsm.EventSteer, Text: "And this."}
		case e.Kind == fsm.EffectSummary:
			ev = fsm.Event{Kind: fsm.EventSummary, Text: "The gist.", Replaces: 2, Keep: e.Step - 1}
		case e.Kind == fsm.EffectRequest:
			ev = randomAnswer(n)
		case e.Kind == fsm.EffectApproval:
			ev.Kind, ev.Approved = fsm.EventApproval, n(0, 1) == 1
		case e.Kind == fsm.EffectLost:
			ev.Kind = fsm.EventLost
		case n(0, 9) == 5:
			ev.Kind = fsm.EventStart
		default:
			ev.Kind, ev.Result = fsm.EventResult, &llm.Result{Text: strings.Repeat("x", 300*n(0, 1))}
		}
		feed(ev)
	}
	return records
}

func randomAnswer(n func(least, most int) int) fsm.Event {
	if n(0, 9) == 5 {
		class := []llm.Class{"", llm.Transient, llm.ContextFull}[n(0, 2)]
		return fsm.Event{Kind: fsm.EventError, Err: &llm.Error{Class: class, Message: "failed"}}
	}
	reply := &llm.Reply{Text: []string{"Done.", ""}[n(0, 1)], Usage: llm.Usage{Input: 5}}
	if n(0, 9) == 5 {
		reply.Stop = []llm.Stop{llm.CutOff, llm.Refusal, llm.Paused}[n(0, 2)]
	}
	for range n(1, 4) % 4 {
		reply.Calls = append(reply.Calls, llm.Call{Name: fmt.Sprintf("%c", 'a'+n(0, 3))})
	}
	return fsm.Event{Kind: fsm.EventReply, Reply: reply}
}

func TestTokensCountChecksAndFailedRequests(t *testing.T) {
	machine := fsm.NewMachine()
	var records []fsm.Record
	for _, ev := range []fsm.Event{
		{Kind: fsm.EventConfigure, Config: &fsm.Config{}},
		{Kind: fsm.EventPrompt, Text: "Go."},
		{Kind: fsm.EventError, Err: &llm.Error{Class: llm.Transient, Usage: llm.Usage{Input: 1}}},
		{Kind: fsm.EventReply, Reply: &llm.Reply{Text: "Done.", Usage: llm.Usage{Output: 20}}, Usage: llm.Usage{Input: 300}},
	} {
		records = append(records, must(machine.Step(ev))(t))
	}
	for run, err := range replay.Read(strings.NewReader(journalOf(t, records)), "in") {
		if got := must(must(run, err)(t).Replay(guards.Policy{}))(t).Tokens; got != 321 {
			t.Errorf("%d tokens, want 321", got)
		}
	}
}
