// Package openai reaches models through OpenAI's two APIs: Chat Completions,
// which Ollama, llama.cpp, vLLM and most hosted services also speak, and
// Responses.
package openai

import (
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
)

// New returns the named model, through Chat Completions. The key is read from
// OPENAI_API_KEY. A missing key or bad option is the error of the first request.
// The model never retries. Its error is the context's, or an [*llm.Error] that holds no key.
func New(name string, opts ...Option) llm.Describer { return provider.New(provider.Chat, name, opts) }

// NewResponses is [New] for the Responses API. It asks the server to store
// nothing: reasoning travels with the history, encrypted.
func NewResponses(name string, opts ...Option) llm.Describer {
	return provider.New(provider.Responses, name, opts)
}
