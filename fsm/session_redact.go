package fsm

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/llm"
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
	if s.secrets.Empty() && len(s.redactors) == 0 {
		return
	}
	// The model has seen nothing that the user's functions remove, so its words are only masked.
	w := rewriter{other: s.secrets.Hide, args: s.secrets.HideJSON, file: s.secrets.Blot}
	w.key = func(key string) string { return key } // A mask would leave the tool or note unknown.
	w.input = func(text string) string { return s.secrets.Redact(text, s.redactors...) }
	w.payload = func(p *llm.Payload) *llm.Payload {
		if p == nil {
			return nil
		}
		masked := *p
		masked.Data = []byte(s.secrets.HideJSON(string(p.Data)))
		return &masked
	}
	w.event(ev)
}

// maskConfig takes the values of secret variables out of what a kit records.
func maskConfig(c *Config) {
	secrets := environ.Secrets()
	c.System = secrets.Hide(c.System)
	c.Rules = secrets.Hide(c.Rules)
	c.Meta = secrets.HideValues(c.Meta)
	if c.Host != nil {
		c.Host = []byte(secrets.HideJSON(string(c.Host)))
	}
	for i, spec := range c.Tools {
		c.Tools[i].Description = secrets.Hide(spec.Description)
	}
}
