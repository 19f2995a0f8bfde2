// Package perform carries out single effects for a driver. Whatever a model,
// tool or check does, panics included, comes back as data for an event.
package perform

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

// CheckTimeout bounds each check.
const CheckTimeout = 10 * time.Minute

const maxCheckOutput = 10_000

// Request asks a model once.
func Request(ctx context.Context, model llm.Model, req llm.Request) (reply llm.Reply, failure *llm.Error) {
	defer func() {
		if p := recover(); p != nil {
			reply, failure = llm.Reply{}, &llm.Error{Message: fmt.Sprintf("the model's adapter panicked: %v", p)}
		}
	}()
	reply, err := model.Complete(ctx, req)
	if err == nil {
		return reply, nil
	}
	failure = &llm.Error{}
	if classified, ok := errors.AsType[*llm.Error](err); ok {
		*failure = *classified
	}
	failure.Message, failure.Err = err.Error(), err
	return llm.Reply{}, failure
}

// Call runs a tool once. The timeout, if above zero, acts through the context:
// a tool that ignores it is waited for, so that none is ever left running.
func Call(ctx context.Context, tool tools.Tool, inv tools.Invocation, timeout time.Duration) (out tools.Output) {
	limited := ctx
	if timeout > 0 {
		d := &deadline{parent: ctx, at: time.Now().Add(timeout)}
		defer d.release()
		limited = d
	}
	defer func() {
		if p := recover(); p != nil {
			out = tools.Output{Text: fmt.Sprintf("The tool crashed: %v", p), IsError: true}
		}
		out.Text = text.Clip(out.Text, text.MaxResult)
	}()
	out, err := tool.Call(limited, inv)
	if err == nil {
		return out
	}
	cause := "Error: " + err.Error()
	if ctx.Err() != nil {
		cause = "The run was cancelled during this call, which may have done part of its work."
	} else if limited.Err() != nil {
		cause = fmt.Sprintf("The call timed out after %v, and may have done part of its work.", timeout)
	}
	out.Text, out.IsError = strings.TrimSuffix(cause+"\n"+out.Text, "\n"), true
	return out
}

// Check runs one check on a reply's text.
func Check(ctx context.Context, name string, check func(context.Context, string) error, reply string) (outcome guards.Check) {
	ctx, cancel := context.WithTimeout(ctx, CheckTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			outcome = guards.Check{Name: name, Output: fmt.Sprintf("the check crashed: %v", p)}
		}
	}()
	if err := check(ctx, reply); err != nil {
		return guards.Check{Name: name, Output: text.Clip(err.Error(), maxCheckOutput)}
	}
	return guards.Check{Name: name, Passed: true}
}
