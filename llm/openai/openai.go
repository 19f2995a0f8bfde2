// Package openai reaches models through OpenAI's two APIs: Chat Completions,
// which Ollama, llama.cpp, vLLM and most hosted services also speak, and
// Responses.
package openai

import (
	"context"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
)

// Model is an [llm.Model] and an [llm.Describer]. It is safe for concurrent use.
type Model struct{ client *provider.Client }

// New returns the named model, through Chat Completions. The key is read from
// OPENAI_API_KEY. A missing key or bad option is reported by [Model.Complete].
func New(name string, opts ...Option) *Model {
	return &Model{provider.New(provider.Chat, name, opts)}
}

// NewResponses is [New] for the Responses API. It asks the server to store
// nothing: reasoning travels with the history, encrypted.
func NewResponses(name string, opts ...Option) *Model {
	return &Model{provider.New(provider.Responses, name, opts)}
}

// Complete never retries a failure. Its error is the context's, or
// an [*llm.Error] that holds no key.
func (m *Model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	return m.client.Complete(ctx, req)
}

// Describe names the API, the model and any base URL, without its secrets.
func (m *Model) Describe() llm.ModelInfo { return m.client.Describe() }
