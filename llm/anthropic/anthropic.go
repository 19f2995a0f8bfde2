// Package anthropic reaches models through Anthropic's Messages API, with prompt
// caching on.
package anthropic

import (
	"context"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
)

// Model is an [llm.Model] and an [llm.Describer]. It is safe for concurrent use.
type Model struct{ client *provider.Client }

// New returns the named model. The key is read from ANTHROPIC_API_KEY. A missing
// key or bad option is reported by [Model.Complete].
func New(name string, opts ...Option) *Model {
	return &Model{provider.New(provider.Anthropic, name, opts)}
}

// Complete never retries a failure. Its error is the context's, or
// an [*llm.Error] that holds no key.
func (m *Model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	return m.client.Complete(ctx, req)
}

// Describe names the API, the model and any base URL, without its secrets.
func (m *Model) Describe() llm.ModelInfo { return m.client.Describe() }
