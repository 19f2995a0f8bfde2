package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/driver/redact"
)

// WithRedactor adds a function that rewrites each prompt, message, result and check's
// output, those of sub-agents too, before it is recorded or any guard or model sees it.
// What it removes is stored nowhere. It must be safe for concurrent use, and may be
// given its own output again. The values of secret variables are masked without it.
func WithRedactor(rewrite func(text string) string) Option {
	return func(o *options) { o.redactors = append(slices.Clip(o.redactors), rewrite) }
}

// redact changes an event before the machine decides on it, so a resumed run sees
// what the live one did. It changes nothing that ev points to.
func (s *Session) redact(ev *Event) {
	r := redact.Redactor{Secrets: s.secrets, Own: s.redactors}
	if r.Idle() {
		return
	}
	ev.Text = r.Text(ev.Text)
	ev.History = r.History(ev.History)
	ev.Args = r.Secrets.HideJSON(ev.Args)
	ev.Notes = r.Values(ev.Notes)
	ev.Checks = r.Checks(ev.Checks)
	if ev.Result != nil {
		ev.Result = new(r.Result(*ev.Result))
	}
	if ev.Reply != nil {
		ev.Reply = new(r.Reply(*ev.Reply))
	}
	if ev.Err != nil {
		ev.Err = new(r.Failure(*ev.Err))
	}
}

// maskConfig takes the values of secret variables out of what a kit records.
func maskConfig(c *Config) {
	r := redact.Redactor{Secrets: environ.Secrets()}
	c.System = r.Text(c.System)
	c.Rules = r.Text(c.Rules)
	c.Meta = r.Values(c.Meta)
	if c.Host != nil {
		c.Host = []byte(r.Secrets.HideJSON(string(c.Host)))
	}
	for i, spec := range c.Tools {
		c.Tools[i].Description = r.Text(spec.Description)
	}
}
