package openai

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/provider"
)

// Option changes one setting of a model. These options suit every adapter.
type Option = provider.Option

type config = provider.Config

// WithBaseURL sets the server, as in "http://localhost:8080/v1". Only for OpenAI's
// APIs does it include the version. With a base URL, the key is optional.
func WithBaseURL(url string) Option { return func(c *config) { c.BaseURL = strings.TrimSpace(url) } }

// WithKey sets the key in place of the environment's. With "", none is sent. The
// environment's goes only to the vendor, to this computer, and to the host in the vendor's
// variable for a base URL, such as OPENAI_BASE_URL.
func WithKey(key string) Option {
	return func(c *config) {
		c.Key = key
		c.KeyGiven = true
	}
}

// WithHTTPClient sends requests through client. Whatever its policy, a redirect
// to another server is not followed.
func WithHTTPClient(client *http.Client) Option { return func(c *config) { c.HTTP = client } }

// WithHeader sets a header of every request. An empty value removes it.
func WithHeader(name, value string) Option { return func(c *config) { c.Headers.Set(name, value) } }

// WithExtraBody sets a top-level field of every request's body. It replaces the
// adapter's own, and null removes it; a list of "tools" is added to the request's.
func WithExtraBody(field string, value json.RawMessage) Option {
	own := append([]byte{}, value...)
	return func(c *config) { c.Extra.Set(field, own) }
}

// WithMaxTokens limits the tokens of one reply. The default is the server's.
func WithMaxTokens(n int) Option { return func(c *config) { c.MaxTokens = max(n, 0) } }

// WithTemperature sets the sampling temperature. The default is the server's.
func WithTemperature(t float64) Option { return func(c *config) { c.Temperature = &t } }

// WithReasoningEffort passes on an effort such as "low" or "high".
func WithReasoningEffort(effort string) Option { return func(c *config) { c.Effort = effort } }

// WithStreaming asks for the reply as a stream, whose text goes to the request's
// OnText as it comes. The reply is the same either way. It is off by default.
func WithStreaming(on bool) Option { return func(c *config) { c.Stream = on } }

// WithIdleTimeout fails a request as transient once the server has sent nothing
// for d, or only pings for six times d. The default is 5 minutes for a stream,
// and 30 for a plain request, which is silent until its reply is whole.
func WithIdleTimeout(d time.Duration) Option { return func(c *config) { c.Idle = max(d, 0) } }
