package fsm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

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
// approval the parent does too, in TOOL. After a pause or a cancellation, resuming
// the parent takes it up again.
//
// All of that holds also inside a tool that wraps this one, if that passes on its
// spec and the context. Such a tool is called again whenever the work is taken up.
func (a *Agent) AsTool(name, description string) tools.Tool {
	sub := &subAgent{agent: a}
	sub.spec = tools.Spec{
		Name: name, Description: description, Idempotent: true, Timeout: noTimeout, Origin: sub,
		Schema: json.RawMessage(`{"type":"object","properties":{"task":{"type":"string","pattern":"\\S",` +
			`"description":"The whole task. The agent sees nothing else of this conversation."}},` +
			`"required":["task"],"additionalProperties":false}`),
	}
	return sub
}

type subAgent struct {
	agent *Agent
	spec  tools.Spec
}

func (s *subAgent) Spec() tools.Spec { return s.spec }

func (s *subAgent) Call(ctx context.Context, inv tools.Invocation) (tools.Output, error) {
	var args struct {
		Task string `json:"task"`
	}
	if err := json.Unmarshal(inv.Args, &args); err != nil {
		return tools.Output{}, err
	}
	if h, ok := ctx.Value(handOffKey{}).(*handOff); ok && h.origin == s {
		return h.run(ctx, args.Task)
	}
	// The caller is no run of ours, so there is no parent to inherit from.
	result, err := s.agent.Run(ctx, args.Task)
	if len(result.Waiting) > 0 {
		err = errors.New("the sub-agent needs approval, and has no approver")
	}
	return tools.Output{Text: result.Answer, Usage: result.Usage}, err
}

// A driver takes an open session as far as it goes.
type driver func(s *Session, ctx context.Context) error

// A handOff travels in the context from a parent run to its sub-agent's Call, and so
// passes through any tool that is wrapped around that.
type handOff struct {
	origin  *subAgent
	child   *Session
	drive   driver // nil if the host drives the child
	abandon bool   // the child is to stay as it is

	mu     sync.Mutex
	closed bool
	called bool
	err    error // from the child's setup or journal
}

type handOffKey struct{}

// run gives the child its task, or takes it up again, and returns how it ended.
func (h *handOff) run(ctx context.Context, task string) (tools.Output, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return tools.Output{}, errors.New("the call has already returned")
	}
	if h.err == nil && !h.abandon {
		h.called = true
		h.err = h.work(ctx, task)
	}
	end := h.child.Result()
	switch end.State {
	case states.Done:
		return tools.Output{Text: end.Answer, Usage: end.Usage}, nil
	case states.Errs:
		return tools.Output{Text: handOver(&end), IsError: true, Usage: end.Usage}, nil
	}
	return tools.Output{}, cmp.Or(h.err, errors.New("the sub-agent has not finished"))
}

func (h *handOff) work(ctx context.Context, task string) error {
	child := h.child
	if child.machine.mem.Prompted {
		task = ""
	}
	if h.drive == nil {
		return child.Observe(ctx, func() error { return child.Prompt(ctx, task) })
	}
	child.prompt = task
	err := h.drive(child, ctx)
	if _, stopped := errors.AsType[*Error](err); stopped {
		return nil
	}
	return err
}

// close waits for a child that a wrapper has left running.
func (h *handOff) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
}
