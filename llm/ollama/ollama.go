// Package ollama reaches models through Ollama's own API. Unlike its endpoint for OpenAI's
// clients, that reports a full context, so a run is compacted and loses nothing in silence.
package ollama

import (
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
)

// Option changes one setting of a model. The options of all adapters are interchangeable,
// so those of the package openai set the rest.
type Option = provider.Option

// New returns the named model, which is also an [llm.Describer]. The server is that in
// OLLAMA_HOST, or else the local one. It is sent the key in OLLAMA_API_KEY, if there is
// one. A bad option is the error of the first request.
func New(name string, opts ...Option) llm.Model { return provider.New(provider.Ollama, name, opts) }

// WithBaseURL sets the server, as in "http://localhost:11434".
func WithBaseURL(url string) Option { return provider.WithBaseURL(url) }
