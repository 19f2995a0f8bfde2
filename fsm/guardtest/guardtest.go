// Package guardtest tests a guard on the real machine, with no model and no tool:
//
//	run := guardtest.New(t, guard)
//	if v := run.Call("pay", `{"amount": 9999}`); v.Action != guards.Deny {
//		t.Errorf("got %+v", v)
//	}
//
// Each method is one step of the same run, so a guard keeps its state from one to
// the next. Each returns the guard's last verdict at that hook, which is the zero
// one if it allowed. The built-in guards stay out of the way.
package guardtest

import (
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/transitions"
)

// Run is a run with one guard.
type Run struct {
	t       testing.TB
	guard   guards.Guard
	machine *fsm.Machine
	config  fsm.Config
	said    map[transitions.Hook]guards.Verdict // in the latest step
}

// New starts a run with the prompt "Go.".
func New(t testing.TB, guard guards.Guard) *Run {
	t.Helper()
	policy := guards.Policy{
		Repeat: guards.RepeatPolicy{Enable: new(false)},
		Nudge:  guards.NudgePolicy{Enable: new(false)},
		Budget: guards.Budget{Steps: guards.NoLimit},
	}
	r := &Run{t: t, guard: guard, machine: fsm.NewMachine(guard), said: map[transitions.Hook]guards.Verdict{}}
	r.config = fsm.Config{Policy: policy, Guards: []string{guard.Name()}, Foreign: true}
	r.step(fsm.Event{Kind: fsm.EventConfigure, Config: &r.config})
	r.Prompt("Go.")
	return r
}

// SetMeta sets the facts about the run that [guards.View.Meta] holds.
func (r *Run) SetMeta(meta map[string]string) {
	r.t.Helper()
	r.config.Meta = meta
	r.step(fsm.Event{Kind: fsm.EventConfigure, Config: &r.config})
}

// Prompt adds a user turn, and returns the verdict on the request that follows.
func (r *Run) Prompt(text string) guards.Verdict {
	r.t.Helper()
	clear(r.said)
	r.step(fsm.Event{Kind: fsm.EventPrompt, Text: text})
	return r.said[transitions.RequestHook]
}

// Call has the model call a tool, and returns the verdict on the call. If the call
// may run, or waits for approval, it succeeds.
func (r *Run) Call(tool, args string) guards.Verdict {
	r.t.Helper()
	r.Result(tool, args, llm.Result{Text: "ok"})
	return r.said[transitions.CallHook]
}

// Result has the model call a tool that gives result, and returns the verdict on that.
func (r *Run) Result(tool, args string, result llm.Result) guards.Verdict {
	r.t.Helper()
	r.reply(llm.Reply{Calls: []llm.Call{{Name: tool, Args: args}}})
	if e := r.machine.Pending()[0]; e.Kind == fsm.EffectApproval {
		r.step(fsm.Event{Kind: fsm.EventApproval, Step: e.Step, Index: e.Index, Approved: true})
	}
	if e := r.machine.Pending()[0]; e.Kind == fsm.EffectCall {
		r.step(fsm.Event{Kind: fsm.EventResult, Step: e.Step, Index: e.Index, Result: &result})
	}
	return r.said[transitions.ResultHook]
}

// Answer has the model answer, and returns the verdict on its stop.
func (r *Run) Answer(text string) guards.Verdict {
	r.t.Helper()
	r.reply(llm.Reply{Text: text})
	return r.said[transitions.StopHook]
}

func (r *Run) reply(reply llm.Reply) {
	r.t.Helper()
	if r.machine.State().Ended() {
		r.Prompt("")
	}
	clear(r.said)
	r.step(fsm.Event{Kind: fsm.EventReply, Reply: &reply})
}

func (r *Run) step(ev fsm.Event) {
	r.t.Helper()
	rec, err := r.machine.Step(ev)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, v := range rec.Verdicts {
		if v.Action == guards.Remember {
			v.Action = guards.Allow // That is what the guard said.
		}
		if v.Guard == r.guard.Name() {
			r.said[v.Hook] = v.Verdict
		}
	}
}
