package guardtest_test

import (
	"testing"

	"github.com/agentfsm/agentfsm/fsm/guardtest"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

// planFirst lets an agent edit only once it has a plan, however long ago that was.
type planFirst struct{}

func (planFirst) Name() string { return "plan first" }

func (planFirst) OnCall(v *guards.View, c *guards.Call) guards.Verdict {
	if c.Name == "edit" && v.State == "" && v.Meta["role"] != "owner" {
		return guards.Verdict{Action: guards.Deny}
	}
	return guards.Verdict{}
}

func (planFirst) OnResult(_ *guards.View, c *guards.Call) guards.Verdict {
	if c.Name == "plan" && !c.Result.IsError {
		return guards.Verdict{State: "planned"}
	}
	return guards.Verdict{}
}

func (planFirst) OnStop(v *guards.View) guards.Verdict {
	if v.State == "" {
		return guards.Verdict{Action: guards.Nudge, Text: "Make a plan."}
	}
	return guards.Verdict{}
}

func TestARunKeepsTheGuardsState(t *testing.T) {
	run := guardtest.New(t, planFirst{})
	want := func(v guards.Verdict, action guards.Action) {
		t.Helper()
		if v.Action != action {
			t.Errorf("got %+v, want %q", v, action)
		}
	}
	want(run.Call("edit", ""), guards.Deny)
	want(run.Result("plan", "", llm.Result{IsError: true}), guards.Allow)
	want(run.Answer("Done."), guards.Nudge)
	want(run.Call("plan", ""), guards.Allow)
	for range 100 {
		want(run.Call("edit", ""), guards.Allow)
	}
	want(run.Answer("Done."), guards.Allow)
	want(run.Call("edit", ""), guards.Allow)

	owner := guardtest.New(t, planFirst{})
	owner.SetMeta(map[string]string{"role": "owner"})
	want(owner.Call("edit", ""), guards.Allow)
}
