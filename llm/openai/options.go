package openai

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/agentfsm/agentfsm/internal/provider"
)

// Option changes one setting of a [Model]. The options of all adapters are
// interchangeable.
type Option = provider.Option

// WithBaseURL sets the server, as in "http://localhost:11434/v1". It includes
// the /v1.
// With a base URL, the key is optional.
func WithBaseURL(url string) Option { return provider.WithBaseURL(url) }

// WithKey sets the key in place of OPENAI_API_KEY. With "", none is sent.
func WithKey(key string) Option { return provider.WithKey(key) }

// WithHTTPClient sends requests through client. Whatever its policy, a redirect
// to another server is not followed.
func WithHTTPClient(client *http.Client) Option { return provider.WithHTTPClient(client) }

// WithHeader sets a header of every request. An empty value removes it.
func WithHeader(name, value string) Option { return provider.WithHeader(name, value) }

// WithExtraBody sets a top-level field of every request's body. It replaces the
// adapter's own, and null removes it; a list of "tools" is added to the request's.
func WithExtraBody(field string, value json.RawMessage) Option {
	return provider.WithExtraBody(field, value)
}

// WithMaxTokens limits the tokens of one reply. The default is the server's.
func WithMaxTokens(n int) Option { return provider.WithMaxTokens(n) }

// WithTemperature sets the sampling temperature. The default is the server's.
func WithTemperature(t float64) Option { return provider.WithTemperature(t) }

// WithReasoningEffort passes on an effort such as "low" or "high".
func WithReasoningEffort(effort string) Option { return provider.WithReasoningEffort(effort) }

// WithStreaming asks for the reply as a stream, whose text goes to the request's
// OnText as it comes. The reply is the same either way. It is off by default.
func WithStreaming(on bool) Option { return provider.WithStreaming(on) }

// WithIdleTimeout fails a request as transient once the server has sent nothing
// for d, or only pings for six times d. The default is 5 minutes for a stream,
// and 30 for a plain request, which is silent until its reply is whole.
func WithIdleTimeout(d time.Duration) Option { return provider.WithIdleTimeout(d) }
