package guards

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/internal/core/builtin"
	"github.com/agentfsm/agentfsm/internal/core/moment"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
)

// inChain returns the guard that the policy's chain has under a name, as the hook H.
func inChain[H Guard](t *testing.T, p Policy, name string) H {
	t.Helper()
	chain := Chain(resolved(t, p))
	return chain[slices.IndexFunc(chain, func(g Guard) bool { return g.Name() == name })].(H)
}

func TestRepeatGrowsSterner(t *testing.T) {
	byCall := inChain[CallGuard](t, Policy{}, "repeat")
	byTool := inChain[CallGuard](t, Policy{Repeat: RepeatPolicy{Match: "tool", Threshold: 2}}, "repeat")
	for count, want := range map[int][2]int{1: {0, 0}, 2: {0, 1}, 3: {1, 2}, 4: {2, 3}, 5: {3, 3}, 50: {3, 3}} {
		same, other := &Call{Name: "ls", SameCall: count, SameTool: count}, &Call{Name: "ls", SameCall: 1, SameTool: count}
		if levels := [2]int{byCall.OnCall(nil, same).Level, byTool.OnCall(nil, other).Level}; levels != want {
			t.Errorf("call %d: the levels are %v, want %v", count, levels, want)
		}
		if v := byCall.OnCall(nil, other); v.Action != Allow {
			t.Errorf("call %d with other arguments: %+v", count, v)
		}
	}
	v := byCall.OnCall(nil, &Call{Name: "l\ns", SameCall: 3})
	if !strings.HasPrefix(v.Text, "[SYSTEM NOTICE] ") || !strings.Contains(v.Text, "3 times") || strings.Contains(v.Text, "\n") {
		t.Errorf("the notice is %+v", v)
	}
}

func TestBudgetHaltsAtEachLimit(t *testing.T) {
	g := inChain[RequestGuard](t, Policy{Budget: Budget{Steps: 5, Tokens: 5, Cost: 5, Time: 5}}, "budget")
	for key, spent := range map[string]func(n int) Totals{
		"budget.steps":  func(n int) Totals { return Totals{Steps: 99, PromptSteps: n} },
		"budget.tokens": func(n int) Totals { return Totals{Usage: llm.Usage{Input: 1, Output: n - 1}} },
		"budget.cost":   func(n int) Totals { return Totals{Usage: llm.Usage{Cost: float64(n)}} },
		"budget.time":   func(n int) Totals { return Totals{Elapsed: time.Duration(n)} },
	} {
		under, at := g.OnRequest(&View{Totals: spent(4)}), g.OnRequest(&View{Totals: spent(5)})
		if under.Action != Allow || at.Action != Halt || at.Reason != states.Budget || !strings.Contains(at.Cause, key) {
			t.Errorf("%s: under it %+v, at it %+v", key, under, at)
		}
	}
	if v := g.OnRequest(&View{Models: 1, Streaks: Streaks{Failures: 200}}); v.Action != Halt {
		t.Errorf("requests may fail without end: %+v", v)
	}
}

func TestBudgetDeniesSurplusCalls(t *testing.T) {
	limited := inChain[CallGuard](t, Policy{Budget: Budget{CallsPerStep: 2}}, "budget")
	lifted := inChain[CallGuard](t, Policy{Budget: Budget{CallsPerStep: NoLimit}}, "budget")
	actions := []Action{
		limited.OnCall(&View{}, &Call{Index: 2}).Action, limited.OnCall(&View{}, &Call{Index: 3}).Action, lifted.OnCall(&View{}, &Call{Index: 999}).Action,
	}
	if !slices.Equal(actions, []Action{Allow, Deny, Allow}) {
		t.Errorf("got %q", actions)
	}
}

func TestRetryVerdicts(t *testing.T) {
	failed := func(class llm.Class, after time.Duration) Step {
		return Step{Err: &llm.Error{Class: class, RetryAfter: after}}
	}
	transient, full, paused := failed(llm.Transient, 0), failed(llm.ContextFull, 0), Step{Stop: llm.Paused}
	g := inChain[StopGuard](t, Policy{Retry: RetryPolicy{Max: 20}}, "retry")
	for name, c := range map[string]struct {
		view View
		want Verdict
	}{
		"an answer":              {View{Step: Step{Text: "Done."}}, Verdict{}},
		"a bad key":              {View{Step: failed(llm.BadKey, 0), Models: 2}, Verdict{}},
		"the first failure":      {View{Step: transient}, Verdict{Action: Retry, Delay: time.Second / 2}},
		"the third":              {View{Step: transient, Streaks: Streaks{Retries: 2}}, Verdict{Action: Retry, Delay: 2 * time.Second}},
		"the last":               {View{Step: transient, Streaks: Streaks{Retries: 19}}, Verdict{Action: Retry, Delay: 30 * time.Second}},
		"one too many":           {View{Step: transient, Streaks: Streaks{Retries: 20}, Models: 1}, Verdict{}},
		"with a fallback":        {View{Step: transient, Streaks: Streaks{Retries: 20}, Models: 2}, Verdict{Action: Retry, Fallback: true}},
		"the server's delay":     {View{Step: failed(llm.Transient, time.Minute)}, Verdict{Action: Retry, Delay: time.Minute}},
		"too long a delay":       {View{Step: failed(llm.Transient, time.Hour), Models: 1}, Verdict{}},
		"the tenth pause":        {View{Step: paused, Streaks: Streaks{Pauses: 10}}, Verdict{Action: Retry}},
		"the eleventh":           {View{Step: paused, Streaks: Streaks{Pauses: 11}}, Verdict{}},
		"a full context":         {View{Step: full, Bulk: []Bulk{{1, 300}, {2, 9000}}}, Verdict{Action: Retry, Keep: 2}},
		"only the newest to cut": {View{Step: full, Bulk: []Bulk{{2, 9000}}}, Verdict{Action: Retry, Keep: 3}},
		"nothing to cut":         {View{Step: full, Models: 1}, Verdict{Action: Halt, Reason: states.ModelError}},
	} {
		v := g.OnStop(&c.view)
		if v.Cause = ""; v != c.want {
			t.Errorf("%s: got %+v, want %+v", name, v, c.want)
		}
	}
}

func TestCompactionStubsHalfAndSparesTheUnread(t *testing.T) {
	g := inChain[RequestGuard](t, Policy{Compaction: CompactionPolicy{Tokens: 100}}, "compaction")
	even := []Bulk{{1, 300}, {2, 300}, {3, 300}, {4, 300}}
	for name, c := range map[string]struct {
		context int
		bulk    []Bulk
		keep    int
	}{
		"at the limit":          {100, even, 0},
		"past it":               {101, even, 3},
		"nothing long":          {101, nil, 0},
		"only an unread result": {101, even[3:], 0},
		"only a read result":    {101, even[2:3], 4},
	} {
		v := g.OnRequest(&View{Totals: Totals{Steps: 4, Context: c.context}, Bulk: c.bulk})
		if v.Keep != c.keep || (v.Action == Compact) != (c.keep > 0) {
			t.Errorf("%s: got %+v, want to keep from step %d", name, v, c.keep)
		}
	}
}

func TestApprovalAsksOnlyWhereItIsNeeded(t *testing.T) {
	g := inChain[CallGuard](t, Policy{}, "approval")
	if free, held := g.OnCall(&View{}, &Call{}), g.OnCall(&View{}, &Call{Approval: true}); free.Action != Allow || held.Action != Ask {
		t.Errorf("got %+v and %+v", free, held)
	}
}

func TestARestartAsksAboutEverySideEffectOnceItHasLostCount(t *testing.T) {
	var g Guard = restart{}
	pay := func(n int) Call {
		return Call{Name: "pay", Args: fmt.Sprintf(`{"n":%d}`, n), Digest: uint64(n), Started: true}
	}
	for i := range 2000 {
		g = g.(restart).Fold(&View{Step: Step{Calls: []Call{pay(i)}}}, moment.Moment{Kind: moment.Judged})
	}
	g = g.(restart).Fold(&View{}, moment.Moment{Kind: moment.Restart})
	if got := g.(restart).OnCall(&View{}, new(pay(1999))); got.Action != Ask {
		t.Errorf("the call that did not fit gets %+v", got)
	}
}

func resolved(t *testing.T, layers ...Policy) Policy {
	t.Helper()
	p, _, err := Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOnlyASuccessThatNoGuardDistrustsEndsAPhase(t *testing.T) {
	workflow := Workflow{Start: "a", Phases: map[string]Phase{"a": {After: map[string]string{"verify": "b"}}, "b": {}}}
	g := inChain[ResultGuard](t, Policy{Workflow: workflow}, "phase")
	halt := []Ruling{{Verdict: Verdict{Action: Halt, Reason: states.Guard}}}
	for name, c := range map[string]struct {
		call     Call
		verdicts []Ruling
		want     string
	}{
		"a success":         {Call{}, nil, "b"},
		"a failure":         {Call{Result: llm.Result{IsError: true}}, nil, ""},
		"a hidden outcome":  {Call{Unsure: true}, nil, ""},
		"a halt in between": {Call{}, halt, ""},
	} {
		c.call.Index, c.call.Name, c.call.Ran = 1, "verify", true
		if got := g.OnResult(&View{Phase: "a", Step: Step{Calls: []Call{c.call}, Verdicts: c.verdicts}}, &c.call); got.Phase != c.want {
			t.Errorf("%s leads to %q", name, got.Phase)
		}
	}
}

func TestEveryBuiltInNameIsTaken(t *testing.T) {
	everything := Policy{
		Restart: RestartPolicy{Enable: new(true)}, Compaction: CompactionPolicy{Tokens: 1000},
		Workflow: Workflow{Start: "a", Phases: map[string]Phase{"a": {}}}, Rules: []Rule{{Tool: "*", Action: RuleDeny}},
	}
	names := []string{"machine", "validate"}
	for _, g := range Chain(resolved(t, everything)) {
		names = append(names, g.Name())
	}
	if !slices.Equal(names, builtin.Names) {
		t.Errorf("the guards are %q, and the names that are taken %q", names, builtin.Names)
	}
}
