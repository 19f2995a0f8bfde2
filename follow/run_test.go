package follow_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

func policy(t *testing.T, yaml string) guards.Policy {
	t.Helper()
	p, _, err := guards.ParsePolicy([]byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// start returns a run that has had its prompt, and all of its records.
func start(t *testing.T, h follow.Host, yaml string, own ...guards.Guard) (*follow.Run, *[]fsm.Record) {
	t.Helper()
	run, records := h.NewRun(own...), new([]fsm.Record)
	run.OnRecord = func(rec *fsm.Record) error {
		*records = append(*records, *rec)
		return nil
	}
	run.Configure(fsm.Config{Policy: policy(t, yaml)})
	run.Prompt("Go.")
	if err := run.Fault(); err != nil {
		t.Fatal(err)
	}
	return run, records
}

func calling(tools ...string) llm.Reply {
	var reply llm.Reply
	for _, tool := range tools {
		reply.Calls = append(reply.Calls, llm.Call{Name: tool, Args: "{}"})
	}
	return reply
}

func names(calls []follow.Call) string {
	var all []string
	for _, c := range calls {
		all = append(all, fmt.Sprint(c.Name, c.Index))
	}
	return strings.Join(all, " ")
}

var asking = follow.Host{Obeys: []guards.Action{guards.Ask, guards.Deny, guards.Halt, guards.Nudge, guards.Enter}, Pauses: true}

func TestOnlyAPromptWithTextLiftsAHalt(t *testing.T) {
	run, _ := start(t, follow.Host{}, "rules: [{tool: pay, action: halt}]")
	run.Reply(calling("pay"))
	saved, err := json.Marshal(run)
	run = follow.Host{}.NewRun()
	if err := errors.Join(err, json.Unmarshal(saved, run)); err != nil {
		t.Fatal(err)
	}
	run.Prompt("")
	run.Record(fsm.Event{Kind: fsm.EventForget})
	if calls := run.Reply(calling("list")); len(calls) > 0 || run.Halt() == nil || run.Next() || run.Err() == nil || run.Fault() != nil {
		t.Fatalf("cleared %q; halt %v; fault %v", names(calls), run.Halt(), run.Fault())
	}
	run.Prompt("Go on.")
	if calls := run.Reply(calling("list")); names(calls) != "list1" || run.Halt() != nil {
		t.Errorf("cleared %q; halt %v", names(calls), run.Halt())
	}
}

func TestResultsComeInAnyOrderOrNever(t *testing.T) {
	run, records := start(t, follow.Host{}, "rules: [{tool: b, action: deny, text: Not b.}]")
	if calls := run.Reply(calling("a", "b", "c")); names(calls) != "a1 c3" {
		t.Fatalf("cleared %q", names(calls))
	}
	run.Result(3, llm.Result{Text: "C"})
	run.Result(2, llm.Result{Text: "B"})
	if owed := run.Owed(); len(owed) > 0 || names(run.Cleared()) != "a1" {
		t.Fatalf("owed %v; cleared %q", owed, names(run.Cleared()))
	}
	run.Result(1, llm.Result{Text: "A"})
	got := run.Owed()[0].Results
	if got[0].Text != "A" || !strings.Contains(got[1].Text, "Not b.") || got[2].Text != "C" || len(run.Owed()) > 0 {
		t.Errorf("the results are %+v", got)
	}

	run.Reply(calling("a", "c"))
	run.Result(2, llm.Result{Text: "C"})
	run.Prompt("Stop that.")
	last := (*records)[len(*records)-3:]
	if !last[0].Missing || last[1].Result.Text != "C" || last[2].Text != "Stop that." || run.Err() != nil {
		t.Errorf("the last records are %+v; %v", last, run.Err())
	}
	if err := (follow.Host{}).NewRun().Load(*records...); err != nil {
		t.Error(err)
	}
}

func TestTheCallsOfARefusalAreJudged(t *testing.T) {
	run, _ := start(t, follow.Host{}, "rules: [{tool: b, action: deny}]")
	reply := calling("a", "b")
	reply.Stop = llm.Refusal
	if calls := run.Reply(reply); names(calls) != "a1" || !run.Calls()[1].Withheld {
		t.Errorf("the calls are %+v", run.Calls())
	}
}

func TestWhatNeedsApprovalWaitsOrIsDenied(t *testing.T) {
	const rule, phase = "rules: [{tool: pay, action: ask}]", "workflow: {start: a, phases: {a: {next: b}, b: {approval: true}}}"
	run, _ := start(t, follow.Host{}, rule)
	if calls := run.Reply(calling("pay", "list")); names(calls) != "list2" {
		t.Errorf("a host that cannot ask may run %q", names(calls))
	}
	run, _ = start(t, follow.Host{}, phase)
	if run.Reply(llm.Reply{Text: "Done."}); run.Halt() == nil || run.Machine().Phase() != "a" {
		t.Errorf("a host that cannot pause is in the phase %q", run.Machine().Phase())
	}

	run, _ = start(t, asking, rule)
	if calls := run.Reply(calling("pay", "list")); len(calls) > 0 || !errors.Is(run.Err(), fsm.ErrCallsWait) {
		t.Fatalf("cleared %q; %v", names(calls), run.Err())
	}
	passedOver := run.Clone()
	run.Record(fsm.Event{Kind: fsm.EventApproval, Step: 1, Index: 1, Approved: true})
	if names(run.Cleared()) != "pay1 list2" {
		t.Errorf("after the approval, cleared %q", names(run.Cleared()))
	}
	if calls := passedOver.Reply(calling("read")); names(calls) != "read1" {
		t.Errorf("cleared %q; %v", names(calls), passedOver.Err())
	}

	run, _ = start(t, asking, phase)
	run.Reply(llm.Reply{Text: "Done."})
	if calls := run.Reply(calling("a")); len(calls) > 0 || len(run.Waiting()) != 1 {
		t.Errorf("cleared %q while a phase waits", names(calls))
	}
	if run.Prompt("No, think again."); !run.Next() || run.Machine().Phase() != "a" {
		t.Errorf("after a new prompt the phase is %q; %v", run.Machine().Phase(), run.Err())
	}
}

func TestNoCallIsClearedAfterAFault(t *testing.T) {
	run, _ := start(t, follow.Host{}, "{}")
	full := errors.New("the disk is full")
	run.OnRecord = func(*fsm.Record) error { return full }
	if calls := run.Reply(calling("a")); len(calls) > 0 || !errors.Is(run.Err(), full) {
		t.Errorf("cleared %q; %v", names(calls), run.Err())
	}
	run = follow.Start(guards.Policy{Budget: guards.Budget{Steps: -7}})
	if run.Prompt("Go."); run.Next() || run.Err() == nil {
		t.Error("a senseless limit was taken")
	}
}

func TestAWatchingHostIsNeverHalted(t *testing.T) {
	run, records := start(t, follow.Host{Watch: true}, "rules: [{tool: pay, action: halt}]")
	if calls := run.Reply(calling("pay")); names(calls) != "pay1" || run.Halt() != nil || !(*records)[2].Verdicts[0].Ignored {
		t.Errorf("cleared %q; halt %v", names(calls), run.Halt())
	}
}

func TestWhatAHostCannotKeepIsRefusedOrNamed(t *testing.T) {
	if (follow.Host{Obeys: []guards.Action{guards.Notice}}).Check(fsm.Config{}) == nil {
		t.Error("a host that cannot deny was taken")
	}
	c := fsm.Config{Policy: policy(t, "{budget: {time: 1s, cost: 1, calls_per_step: 2}, restart: {enable: true}}")}
	if got := (follow.Host{NoTimes: true, NoTokens: true, SingleCalls: true}).Warnings(c); len(got) != 4 {
		t.Errorf("the warnings are %q", got)
	}
}

func TestASubAgentHasRulesButNoChecksOrPhases(t *testing.T) {
	run := follow.Host{}.NewRun()
	run.Configure(fsm.Config{
		Parent: "top", Checks: []string{"false"},
		Policy: policy(t, "{rules: [{tool: b, action: deny}], workflow: {start: a, phases: {a: {tools: [c]}}}}"),
	})
	if calls := run.Reply(calling("a", "b")); names(calls) != "a1" {
		t.Errorf("cleared %q; %v", names(calls), run.Err())
	}
	if run.Reply(llm.Reply{Text: "Done."}); run.Next() || run.Err() != nil {
		t.Errorf("its answer does not stand: %v", run.Err())
	}
}

func TestAVerdictThatTheHostCannotObeyIsRecordedAsIgnored(t *testing.T) {
	cool := guards.OnRequest("cool", func(*guards.View) guards.Verdict {
		return guards.Verdict{Action: guards.Adjust, Settings: &llm.Settings{MaxTokens: 5}}
	})
	adjusting := follow.Host{Obeys: append([]guards.Action{guards.Adjust}, asking.Obeys...)}
	for ignored, host := range map[bool]follow.Host{true: {}, false: adjusting} {
		if _, records := start(t, host, "{}", cool); (*records)[1].Verdicts[0].Ignored != ignored {
			t.Errorf("a host that obeys %q has %+v", host.Obeys, (*records)[1].Verdicts)
		}
	}
}

func TestAHaltStandsWhereARestartCannotBeObeyed(t *testing.T) {
	run, _ := start(t, follow.Host{}, "restart: {enable: true}")
	for range 6 {
		run.Reply(calling("a"))
		run.Result(1, llm.Result{Text: "same"})
	}
	if run.Halt() == nil {
		t.Error("the loop goes on")
	}
}
