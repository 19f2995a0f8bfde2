// Package provider carries a codec's requests over HTTP. It holds all that the
// adapters share: options, keys, timeouts, and the one place
// where errors are classified.
package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Config is what an adapter's options set. The package openai documents them.
type Config struct {
	wire.Settings
	BaseURL, Key string
	KeyGiven     bool // The environment's key is not to be used.
	HTTP         *http.Client
	Headers      http.Header
	Extra        wire.Object
	Idle         time.Duration
	conceal      func(string) string
}

// Option changes one setting of an adapter.
type Option func(*Config)

// WithConceal passes errors and the described base URL through conceal, for
// secrets that only the caller can tell from other text. It is not public.
func WithConceal(conceal func(string) string) Option { return func(c *Config) { c.conceal = conceal } }

// Client is an adapter for one model. It is safe for concurrent use.
type Client struct {
	api API
	Config
	endpoint *url.URL
	shownURL string // the endpoint without its secrets
	secrets  secrets
	recent   conversations
	// alwaysThinks is set once the server has refused to turn the model's thinking off.
	alwaysThinks atomic.Bool
	// broken says why no request can be made. It is reported by Complete, so that
	// a constructor can stand in an argument list.
	broken *llm.Error
}

// New returns a client for the named model. It reads the key's variable now.
func New(api API, model string, opts []Option) *Client {
	c := &Client{api: api, Config: Config{Headers: http.Header{}}}
	c.Model = model
	if api.local != nil {
		c.api.baseURL = api.local()
	}
	c.conceal = func(s string) string { return s }
	for _, opt := range opts {
		if opt != nil {
			opt(&c.Config)
		}
	}
	base := parseBase(cmp.Or(c.BaseURL, c.api.baseURL))
	if !c.KeyGiven && base != nil && api.sharesKeyWith(base) {
		c.Key = os.Getenv(api.keyEnv())
	}
	c.Key = strings.TrimSpace(c.Key)
	c.secrets = secretsOf(c.Key, base, c.Headers)
	if base != nil {
		c.endpoint = api.endpoint(base, c.Model, c.Stream)
		c.shownURL = public(c.endpoint)
		c.Quirks = wire.QuirksOf(strings.ToLower(base.Hostname()), c.Model)
		// It goes into journals, where even a host's name may be a secret.
		origin := sha256.Sum256([]byte(strings.ToLower(base.Host) + " " + c.Model))
		c.Origin = hex.EncodeToString(origin[:4])
	}
	c.broken = c.check()
	c.HTTP = keepToHost(cmp.Or(c.HTTP, http.DefaultClient))
	return c
}

// parseBase returns nil for anything but an HTTP URL.
func parseBase(s string) *url.URL {
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	u.Path = cmp.Or(u.Path, "/")
	u.Fragment = ""
	return u
}

func (c *Client) check() *llm.Error {
	keyed := c.Key != "" || c.Headers.Get(c.api.keyHeader) != "" || c.Headers.Get("Authorization") != ""
	switch {
	case c.endpoint == nil:
		// It is not quoted: there is no telling which part of it is a secret.
		return c.fail(llm.BadSetup, "the base URL is not a URL that starts with http:// or https://", c.api.urlHint)
	case !keyed && c.BaseURL == "" && c.api.local == nil:
		return c.fail(llm.BadKey, "no API key: "+c.api.keyEnv()+" is not set", "set "+c.api.keyEnv()+", or give the base URL of a server that needs no key")
	case strings.ContainsFunc(c.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return c.fail(llm.BadKey, "the API key holds a line break or another character that no key has", "copy the key into "+c.api.keyEnv()+" again")
	}
	for name, values := range c.Headers {
		if !validHeader(name, values[0]) {
			return c.fail(llm.BadSetup, "an extra header has a character that HTTP forbids", "remove line breaks from its value, and spaces and colons from its name")
		}
	}
	return nil
}

func validHeader(name, value string) bool {
	return name != "" &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

// keepToHost returns a client like base that follows a redirect only if it keeps
// the POST and the server. Elsewhere it would hand over key and conversation.
func keepToHost(base *http.Client) *http.Client {
	client := *base
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		first := via[0].URL
		if len(via) > 5 || next.Method != http.MethodPost || next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
			return http.ErrUseLastResponse
		}
		if base.CheckRedirect != nil {
			return base.CheckRedirect(next, via)
		}
		return nil
	}
	return &client
}

// Describe implements [llm.Describer]. The base URL is empty if it is the vendor's.
func (c *Client) Describe() llm.ModelInfo {
	info := llm.ModelInfo{API: c.api.codec.Name(), Name: c.Model}
	if base := parseBase(c.BaseURL); base != nil {
		info.BaseURL = c.conceal(c.secrets.inPath(public(base)))
	}
	return info
}

// Complete implements [llm.Model]. Its error is the context's, or an
// [*llm.Error]. It asks again only to leave out something that the server turns
// out to refuse, and that the request can do without.
func (c *Client) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if c.broken != nil && ctx.Err() == nil {
		return llm.Reply{}, new(*c.broken)
	}
	for ctx.Err() == nil {
		lowered := c.alwaysThinks.Load()
		reply, failure := c.ask(ctx, req)
		switch {
		case failure == nil:
			return reply, nil
		case failure.Class == wire.Blocked:
			return llm.Reply{Stop: llm.Refusal}, nil
		case ctx.Err() != nil:
			return llm.Reply{}, cancelled(ctx)
		case !lowered && c.refusesNoEffort(req, failure):
			c.alwaysThinks.Store(true)
		case !leaveOutRefused(&req, failure):
			return llm.Reply{}, failure
		}
	}
	return llm.Reply{}, cancelled(ctx)
}

// ask makes one request.
func (c *Client) ask(ctx context.Context, req llm.Request) (llm.Reply, *llm.Error) {
	body, err := c.encode(req)
	if err != nil {
		return llm.Reply{}, c.fail(llm.BadSetup, "cannot build the request: "+err.Error(), "check the history, the tools and the model's options")
	}
	watch := newWatchdog(ctx, c.Stream, c.Idle)
	defer watch.stop()
	reply, failure := c.exchange(watch, body, req.OnText)
	if failure != nil {
		return llm.Reply{}, failure
	}
	if filledContext(reply, body.size, body.limit) {
		failure = c.fail(llm.ContextFull, c.endpoint.Host+" cut the reply short of any limit on its tokens, so its context is full", c.hint(llm.ContextFull))
		failure.Usage = reply.Usage
		return llm.Reply{}, failure
	}
	c.sign(reply)
	return reply, nil
}

// sign marks a reply's payloads as this server's and model's.
func (c *Client) sign(reply llm.Reply) {
	if reply.Payload != nil {
		reply.Payload.Origin = c.Origin
	}
	for _, call := range reply.Calls {
		if call.Payload != nil {
			call.Payload.Origin = c.Origin
		}
	}
}

// cancelled returns an error that is both ctx's and its cause.
func cancelled(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return ctx.Err()
}

func (c *Client) exchange(watch *watchdog, body *body, onText func(string)) (llm.Reply, *llm.Error) {
	req, err := http.NewRequestWithContext(watch.ctx, http.MethodPost, c.endpoint.String(), nil)
	if err != nil {
		return llm.Reply{}, c.unreachable(err)
	}
	req.Body, _ = body.open() // it cannot fail
	req.GetBody = body.open
	req.ContentLength = int64(body.size)
	c.setHeaders(req)
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return llm.Reply{}, cmp.Or(c.timedOut(watch), c.unreachable(err))
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode/100 != 2 {
		return llm.Reply{}, c.refused(resp, watch.reader(resp.Body))
	}
	var said strings.Builder
	say := func(text string) {
		if onText != nil && text != "" {
			said.WriteString(text)
			onText(text)
		}
	}
	response, err := readReply(c.api.codec, watch.reader(resp.Body), body.limit, func(text string) { watch.progress(say, text) })
	if err != nil {
		return llm.Reply{}, c.unusable(watch, err, resp.Header)
	}
	if rest, ok := strings.CutPrefix(response.Text, said.String()); ok && c.Stream {
		say(rest) // which the server did not stream
	}
	watch.drain(resp.Body)
	return response.Reply, nil
}

func (c *Client) setHeaders(req *http.Request) {
	h := req.Header
	h.Set("Content-Type", "application/json")
	h.Set("Accept", "application/json")
	if c.Stream {
		h.Set("Accept", "text/event-stream, application/json")
	}
	h.Set("User-Agent", "agentfsm")
	for name, value := range c.api.headers {
		h.Set(name, value)
	}
	if c.Key != "" {
		h.Set(c.api.keyHeader, c.api.keyPrefix+c.Key)
	}
	for name, values := range c.Headers {
		h.Set(name, values[0])
		if values[0] == "" {
			h.Del(name)
		}
	}
	req.Host = cmp.Or(h.Get("Host"), req.Host)
}
