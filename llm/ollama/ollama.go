// Package ollama reaches models through Ollama's own API. Unlike its endpoint for OpenAI's
// clients, that reports a full context, so a run is compacted and loses nothing in silence.
package ollama

import (
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// New returns the named model. The server is that in OLLAMA_HOST, or else the local one.
// It is sent the key in OLLAMA_API_KEY, if there is one. A bad option is the error of the
// first request.
func New(name string, opts ...openai.Option) llm.Describer {
	return provider.New(provider.Ollama, name, opts)
}
