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

// Request asks a model once. An error that is no [llm.Error] may hold anything, a key
// included, so it counts as transient: the model is never told of those.
func Request(ctx context.Context, model llm.Model, req llm.Request) (reply llm.Reply, failure *llm.Error) {
	defer func() {
		if p := recover(); p != nil {
			reply, failure = llm.Reply{}, &llm.Error{Class: llm.Transient, Message: fmt.Sprintf("the model's adapter panicked: %v", p)}
		}
	}()
	reply, err := model.Complete(ctx, req)
	if err == nil {
		return reply, nil
	}
	failure = &llm.Error{Class: llm.Transient}
	if classified, ok := errors.AsType[*llm.Error](err); ok {
		*failure = *classified
	}
	if failure.Class != "" && failure.Class != llm.RejectedCall {
		failure.Message = err.Error() // What is wrapped around the error is for people alone.
	}
	failure.Err = err
	return llm.Reply{}, failure
}

// Call runs a tool once. The timeout, if above zero, acts through the context:
// a tool that ignores it is waited for, so that none is ever left running.
func Call(ctx context.Context, tool tools.Tool, inv tools.Invocation, timeout time.Duration) (out tools.Output) {
	limited := ctx
	if timeout > 0 {
		var release context.CancelFunc
		limited, release = context.WithTimeout(ctx, timeout)
		defer release()
	}
	defer func() {
		if p := recover(); p != nil {
			out = tools.Output{Text: fmt.Sprintf("The tool crashed: %v", p), IsError: true, Unsure: true}
		}
		out.Unsure = out.Unsure || out.IsError && limited.Err() != nil
		out.Text = text.Clip(out.Text, text.MaxRaw)
		out = withoutBadAttachments(out)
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
	out.Text = strings.TrimSuffix(cause+"\n"+out.Text, "\n")
	out.IsError = true
	return out
}

// withoutBadAttachments says why, in place of each attachment that cannot be sent.
func withoutBadAttachments(out tools.Output) tools.Output {
	given := out.Attachments
	out.Attachments = nil
	for _, a := range given {
		if err := a.Check(); err != nil {
			out.Text += fmt.Sprintf("\n[Not shown: %v.]", err)
		} else {
			out.Attachments = append(out.Attachments, a)
		}
	}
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
		return guards.Check{Name: name, Output: text.Clip(err.Error(), text.MaxRaw)}
	}
	return guards.Check{Name: name, Passed: true}
}

// HasSafetyRule reports whether p forbids some calls. A driver that cannot judge a
// call under such a policy must not let it through.
func HasSafetyRule(p guards.Policy) bool {
	for _, tool := range p.Tools {
		if tool.Approval != nil && *tool.Approval {
			return true
		}
	}
	return len(p.Rules) > 0 || p.Workflow.Start != "" || len(p.Workflow.Phases) > 0
}
