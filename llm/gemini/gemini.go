// Package gemini reaches models through Google's Gemini API.
package gemini

import (
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// New returns the named model. The key is read from GOOGLE_API_KEY, or else from
// GEMINI_API_KEY, and a base URL leaves out the /v1beta. A missing key or bad option is
// the error of the first request.
func New(name string, opts ...openai.Option) llm.Describer {
	return provider.New(provider.Gemini, name, opts)
}
