// Package gemini reaches models through Google's Gemini API.
package gemini

import (
	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
)

// Option changes one setting of a model. The options of all adapters are interchangeable,
// so those of the package openai set the rest.
type Option = provider.Option

// New returns the named model, which is also an [llm.Describer]. The key is read from
// GOOGLE_API_KEY, or else from GEMINI_API_KEY. A missing key or bad option is the error
// of the first request.
func New(name string, opts ...Option) llm.Model { return provider.New(provider.Gemini, name, opts) }

// WithBaseURL sets the server, as in "http://localhost:8080". It leaves out the /v1beta.
// With a base URL, the key is optional.
func WithBaseURL(url string) Option { return provider.WithBaseURL(url) }

// WithKey sets the key in place of the environment's. With "", none is sent.
func WithKey(key string) Option { return provider.WithKey(key) }
