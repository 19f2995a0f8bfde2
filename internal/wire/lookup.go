package wire

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentfsm/agentfsm/llm"
)

// Blocked is the class of a safety block, which the adapters turn into a refusal.
const Blocked llm.Class = "blocked"

// Meaning returns the class of an error whose words are known, and any hint that
// goes with them. said is its message and codes. For other words the class is empty.
func Meaning(said string, in429 bool) (class llm.Class, hint string) {
	for _, f := range facts {
		if f.says == nil || in429 && !f.evenIn429 || !f.says.In(said) {
			continue
		}
		if f.stop == llm.Refusal {
			return Blocked, ""
		}
		return f.class, f.hint
	}
	return "", ""
}

// Stop converts a stop reason. Servers mix up the ordinary ones, so only the
// content says whether there are calls.
func Stop(reason string) llm.Stop {
	switch {
	case reason == "" || reason == "stop" || reason == "tool_calls": // nearly every reply's
		return ""
	case strings.HasPrefix(reason, "content_filter"):
		return llm.Refusal
	}
	return factOf(reason).stop
}

// factOf goes by the last word of a stop reason, since Gemini's compatible endpoint
// writes "function_call_filter: MALFORMED_FUNCTION_CALL".
func factOf(reason string) fact {
	word := strings.ToLower(reason[strings.LastIndexByte(reason, ' ')+1:])
	for i := range facts {
		if slices.Contains(facts[i].reasons, word) {
			return facts[i]
		}
	}
	return fact{}
}

// QuirksOf returns the quirks of a model on a server.
func QuirksOf(host, model string) (quirks Quirks) {
	for i := range facts {
		if f := &facts[i]; f.host != nil && f.host.In(host) || f.model != nil && f.model.In(model) {
			quirks |= f.quirks
		}
	}
	return quirks
}

// A Matcher compiles its pattern when it is first used, which most runs never do.
type Matcher func() *regexp.Regexp

// AnyOf matches each of the patterns, without regard to case.
func AnyOf(patterns ...string) Matcher {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|")) })
}

// In reports whether text holds a match.
func (m Matcher) In(text string) bool { return m().MatchString(text) }
