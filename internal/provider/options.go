package provider

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// Option changes one setting of an adapter. The public packages document them.
type Option func(*config)

type config struct {
	wire.Settings
	baseURL string
	key     string
	client  *http.Client
	headers http.Header
	extra   wire.Object
	idle    time.Duration
	conceal func(string) string
}

// WithBaseURL sets the server.
func WithBaseURL(url string) Option { return func(c *config) { c.baseURL = strings.TrimSpace(url) } }

// WithKey sets the key.
func WithKey(key string) Option { return func(c *config) { c.key = key } }

// WithHTTPClient sets the client.
func WithHTTPClient(client *http.Client) Option { return func(c *config) { c.client = client } }

// WithHeader sets a header.
func WithHeader(name, value string) Option { return func(c *config) { c.headers.Set(name, value) } }

// WithExtraBody sets a top-level field of the body.
func WithExtraBody(field string, value json.RawMessage) Option {
	own := append(wire.JSON{}, value...)
	return func(c *config) { c.extra.Set(field, own) }
}

// WithMaxTokens limits a reply.
func WithMaxTokens(n int) Option { return func(c *config) { c.MaxTokens = max(n, 0) } }

// WithTemperature sets the temperature.
func WithTemperature(t float64) Option { return func(c *config) { c.Temperature = &t } }

// WithReasoningEffort sets the effort.
func WithReasoningEffort(effort string) Option { return func(c *config) { c.Effort = effort } }

// WithStreaming asks for streamed replies.
func WithStreaming(on bool) Option { return func(c *config) { c.Stream = on } }

// WithIdleTimeout bounds the server's silence.
func WithIdleTimeout(d time.Duration) Option { return func(c *config) { c.idle = max(d, 0) } }

// WithConceal passes errors and the described base URL through conceal, for
// secrets that only the caller can tell from other text. It is not public.
func WithConceal(conceal func(string) string) Option { return func(c *config) { c.conceal = conceal } }
