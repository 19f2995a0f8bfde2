// Package redact takes out of a run's texts what must be stored and sent nowhere.
package redact

import (
	"maps"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/llm"
)

// Redactor masks the values of secret variables, and then applies a user's own
// functions. Its methods change nothing that they are given.
type Redactor struct {
	Secrets environ.Mask
	Own     []func(string) string
}

// Idle reports whether r changes no text.
func (r Redactor) Idle() bool { return r.Secrets.Empty() && len(r.Own) == 0 }

// Text redacts what a user, a tool or a check wrote. If one of the user's functions
// panics, none of the text is kept.
func (r Redactor) Text(text string) (redacted string) {
	if text == "" {
		return ""
	}
	defer func() {
		if recover() != nil {
			redacted = "[This text is withheld: the redactor crashed.]"
		}
	}()
	text = r.Secrets.Hide(text)
	for _, redact := range r.Own {
		text = redact(text)
	}
	return text
}

// Result redacts a tool's result.
func (r Redactor) Result(result llm.Result) llm.Result {
	result.Text = r.Text(result.Text)
	result.Notice = r.Text(result.Notice)
	return result
}

// Checks redacts the output of checks.
func (r Redactor) Checks(checks []guards.Check) []guards.Check {
	checks = slices.Clone(checks)
	for i, check := range checks {
		checks[i].Output = r.Text(check.Output)
	}
	return checks
}

// History redacts the messages that a run starts from.
func (r Redactor) History(history []llm.Message) []llm.Message {
	history = slices.Clone(history)
	for i := range history {
		m := &history[i]
		m.Text = r.Text(m.Text)
		m.Calls = r.calls(m.Calls)
		m.Payload = r.payload(m.Payload)
		m.Results = slices.Clone(m.Results)
		for j, result := range m.Results {
			m.Results[j] = r.Result(result)
		}
	}
	return history
}

// Reply only masks secrets, since the model has seen nothing else that is to go.
func (r Redactor) Reply(reply llm.Reply) llm.Reply {
	reply.Text = r.Secrets.Hide(reply.Text)
	reply.Calls = r.calls(reply.Calls)
	reply.Payload = r.payload(reply.Payload)
	return reply
}

// Failure masks the secrets in a model's error.
func (r Redactor) Failure(failure llm.Error) llm.Error {
	failure.Message = r.Secrets.Hide(failure.Message)
	failure.Hint = r.Secrets.Hide(failure.Hint)
	return failure
}

// Values masks the secrets in a map's values.
func (r Redactor) Values(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for key, value := range values {
		values[key] = r.Secrets.Hide(value)
	}
	return values
}

func (r Redactor) calls(calls []llm.Call) []llm.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i].Args = r.Secrets.HideJSON(call.Args)
	}
	return calls
}

func (r Redactor) payload(p *llm.Payload) *llm.Payload {
	if p == nil {
		return nil
	}
	masked := *p
	masked.Data = []byte(r.Secrets.HideJSON(string(p.Data)))
	return &masked
}
