// Package anthropic reaches models through Anthropic's Messages API, with prompt
// caching on.
package anthropic

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// New returns the named model. The key is read from ANTHROPIC_API_KEY. A missing
// key or bad option is the error of the first request. The model never retries. Its
// error is the context's, or an [*llm.Error] that holds no key.
func New(name string, opts ...Option) llm.Describer {
	return provider.New(provider.Anthropic, name, opts)
}

// Option changes one setting of a model. The options of all adapters are interchangeable.
type Option = openai.Option

// WithBaseURL sets the server, as in "http://localhost:8080". It leaves out the /v1.
// With a base URL, the key is optional.
func WithBaseURL(url string) Option { return openai.WithBaseURL(url) }

// WithKey sets the key in place of ANTHROPIC_API_KEY. With "", none is sent.
func WithKey(key string) Option { return openai.WithKey(key) }

// WithHTTPClient sends requests through client. Whatever its policy, a redirect
// to another server is not followed.
func WithHTTPClient(client *http.Client) Option { return openai.WithHTTPClient(client) }

// WithHeader sets a header of every request. An empty value removes it.
func WithHeader(name, value string) Option { return openai.WithHeader(name, value) }

// WithExtraBody sets a top-level field of every request's body. It replaces the
// adapter's own, and null removes it; a list of "tools" is added to the request's.
func WithExtraBody(field string, value json.RawMessage) Option {
	return openai.WithExtraBody(field, value)
}

// WithMaxTokens limits the tokens of one reply. The default is 16384.
func WithMaxTokens(n int) Option { return openai.WithMaxTokens(n) }

// WithTemperature sets the sampling temperature. The default is the server's.
func WithTemperature(t float64) Option { return openai.WithTemperature(t) }

// WithReasoningEffort turns on adaptive thinking with an effort such as "low" or
// "high"; "none" turns thinking off. Older models take a "thinking" field with a
// budget instead: see [WithExtraBody].
func WithReasoningEffort(effort string) Option { return openai.WithReasoningEffort(effort) }

// WithStreaming asks for the reply as a stream, whose text goes to the request's
// OnText as it comes. The reply is the same either way. It is off by default.
func WithStreaming(on bool) Option { return openai.WithStreaming(on) }

// WithIdleTimeout fails a request as transient once the server has sent nothing
// for d, or only pings for six times d. The default is 5 minutes for a stream,
// and 30 for a plain request, which is silent until its reply is whole.
func WithIdleTimeout(d time.Duration) Option { return openai.WithIdleTimeout(d) }
