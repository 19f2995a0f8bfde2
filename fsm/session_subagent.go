package fsm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/states"
	"github.com/agentfsm/agentfsm/tools"
)

// AsTool makes a a sub-agent: a tool whose one argument, "task", is the prompt of
// a run with a journal of its own, and whose result is that run's answer.
//
// The sub-agent has its own model, tools, guards and checks. It inherits the
// parent's approver, observers and policy, but for the completion rules and the
// nudge on finish; its own policy comes on top. It gets at most what is left of the
// parent's budget, returns its usage and is cancelled with it. When it pauses for
// approval the parent does too, in TOOL, and resuming the parent takes it up again.
func (a *Agent) AsTool(name, description string) tools.Tool {
	return &subAgent{agent: a, spec: tools.Spec{
		Name: name, Description: description, Idempotent: true, Timeout: tools.NoTimeout,
		Schema: json.RawMessage(`{"type":"object","properties":{"task":{"type":"string","pattern":"\\S",` +
			`"description":"The whole task. The agent sees nothing else of this conversation."}},` +
			`"required":["task"],"additionalProperties":false}`),
	}}
}

type subAgent struct {
	agent *Agent
	spec  tools.Spec
}

func (s *subAgent) Spec() tools.Spec { return s.spec }

// Call serves a host other than an [Agent], which has no parent run to offer.
func (s *subAgent) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	task, err := taskOf(inv.Args)
	if err != nil {
		return tools.Output{}, err
	}
	result, err := s.agent.Run(ctx, task)
	if len(result.Waiting) > 0 {
		err = errors.New("the sub-agent needs approval, and has no approver")
	}
	return tools.Output{Text: result.Answer, Usage: result.Usage}, err
}

func taskOf(args []byte) (string, error) {
	var in struct {
		Task string `json:"task"`
	}
	err := json.Unmarshal(args, &in)
	return in.Task, err
}

// handOff runs a sub-agent, or takes it up again. Only its end is a result: if it
// pauses, or its journal fails, the call stays open.
func (r *run) handOff(ctx context.Context, sub *subAgent, e *Effect) (err error) {
	j, err := r.journal.Child(ctx, e.Step, e.Index)
	if err != nil {
		return err
	}
	defer closeJournal(j, &err)
	child := r.childRun(sub, e, j)
	defer child.release()
	if err := child.open(ctx); err != nil {
		return err
	}
	if entered, err := r.enter(ctx, child, e); !entered {
		return err
	}
	result, err := child.drive(ctx)
	if _, ended := errors.AsType[*Error](err); !ended && (err != nil || len(result.Waiting) > 0) {
		r.waiting = result.Waiting
		return err
	}
	return r.recordChild(ctx, child, e)
}

// childRun returns the run of the sub-agent behind a call, with nothing loaded.
func (r *run) childRun(sub *subAgent, e *Effect, j Journal) *run {
	child := sub.agent.newRun(nil)
	child.journal, child.path, child.decisions = j, r.path+callID(e.Step, e.Index)+"/", r.decisions
	child.name, child.uncancelled = cmp.Or(child.name, sub.spec.Name), r.uncancelled
	child.observers = slices.Concat(r.observers, child.observers)
	if child.approver == nil {
		child.approver = r.approver
	}
	return child
}

// enter starts the call and makes child, whose journal is open, ready to drive. If
// it may not run, it records that as the call's result instead.
func (r *run) enter(ctx context.Context, child *run, e *Effect) (entered bool, err error) {
	if child.resumed && !e.Rerun {
		return false, fmt.Errorf("the journal for call %s already holds another run: is the run id %q used twice?", callID(e.Step, e.Index), r.config.RunID)
	}
	if err := r.start(ctx, e); err != nil {
		return false, err
	}
	config, refusal := r.machine.inherit(e, child.policies, child.meta)
	if refusal != nil && !child.resumed {
		return false, r.recordResult(ctx, e, tools.Output{Text: "This call was not run: " + refusal.Error() + ".", IsError: true})
	}
	if err := child.setUpChild(config, e); err != nil {
		return false, fmt.Errorf("sub-agent %q: %w", e.Tool, err)
	}
	return true, nil
}

// recordChild makes the end of a sub-agent the result of its call.
func (r *run) recordChild(ctx context.Context, child *run, e *Effect) error {
	end := child.result(nil)
	result := llm.Result{Text: end.Answer, IsError: end.State == states.Errs}
	if result.IsError {
		result.Text = fmt.Sprintf("The sub-agent stopped before it finished (%s: %s).\n%s", end.Reason, end.Cause, end.Answer)
	}
	result.Text = text.Clip(result.Text, text.MaxResult)
	return r.record(ctx, Event{
		Kind: EventResult, Step: e.Step, Index: e.Index, Result: &result, Usage: end.Usage, Elapsed: child.machine.Totals().Elapsed,
	})
}

func (r *run) setUpChild(inherited Config, call *Effect) (err error) {
	if !r.machine.mem.Prompted {
		if r.prompt, err = taskOf([]byte(call.Args)); err != nil {
			return err
		}
	}
	if r.resumed {
		// What it inherits is what it did, unless the parent's policy has changed.
		r.policies = append(slices.Clip(r.policies), inherited.Policy)
		return r.setUpResumed()
	}
	r.policies, r.meta, r.runID, r.customised = []guards.Policy{inherited.Policy}, inherited.Meta, inherited.RunID, true
	err = r.setUpNew(nil)
	r.config.Parent, r.config.Depth = inherited.Parent, inherited.Depth
	return err
}

func closeJournal(j Journal, err *error) {
	if c, ok := j.(io.Closer); ok {
		*err = cmp.Or(*err, c.Close())
	}
}
