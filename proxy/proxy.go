// Package proxy puts the guards around any agent, by standing between the agent
// and its model's API. It understands Chat Completions, Responses, Messages, Gemini's
// API and Ollama's, streamed and plain, and passes everything else through.
//
// Each conversation is a run with a journal. The journals hold all that the proxy
// has added to a conversation, so a proxy can be started again, and any number
// can share one [Store].
package proxy

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// Handler is the proxy.
type Handler struct {
	options  Options
	upstream *url.URL
	// strict is set if no call may reach the client before it has been judged.
	strict  bool
	tracker *track.Tracker
	// transport reaches the upstream. It leaves compressed replies as they are.
	transport http.RoundTripper
	bodies    bodyKeeper
	serving   sync.RWMutex // each request holds it for reading
	// keepAlive is how often a stream that is held back gets an event that says nothing.
	keepAlive time.Duration
	warned    sync.Map // holds what has been warned of, or looked at for a warning
}

// New returns a proxy. Close it once its server has stopped.
func New(o Options) (*Handler, error) {
	upstream, err := parseUpstream(o.Upstream)
	if err != nil {
		return nil, err
	}
	if o.Store == nil {
		return nil, errors.New("the proxy needs a store for its journals")
	}
	if o.ApprovalTimeout < 0 {
		return nil, errors.New("the time to wait for an approval must not be negative")
	}
	o.fillIn()
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	h := &Handler{options: o, upstream: upstream, strict: !o.Watch && o.judgesCalls(), keepAlive: 10 * time.Second}
	h.bodies.reading = semaphore.NewWeighted(bodiesBeingRead)
	h.tracker = track.New(track.Options{
		Host: o.host(), Base: config, KnowsDir: o.Dir != "", Guards: o.Guards, Strict: h.strict, Store: o.Store, Key: o.Key,
		ApprovalTimeout: o.ApprovalTimeout, Parent: o.Parent, OnRecord: o.OnRecord, OnNewHalt: o.OnNewHalt, OnWarning: o.OnWarning,
	})
	h.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 30 * time.Second,
	}
	return h, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := &exchange{Handler: h, client: &replyWriter{w: w, api: dialect.For(r.URL.Path), interval: h.keepAlive}}
	defer e.client.stopKeepAlive() // A store or a callback may panic.
	admitted, refusal := admit(r, h.options.Token)
	if refusal != nil {
		e.client.refuse(refusal)
		return
	}
	// A WebSocket outlives its server and has no journal, so Close does not wait for one.
	if !wantsWebSocket(r) {
		h.serving.RLock()
		defer h.serving.RUnlock()
	}
	// The relay's log only has broken connections to tell of.
	relay := httputil.ReverseProxy{Rewrite: h.rewrite, Transport: e, ErrorHandler: e.fail, ErrorLog: log.New(io.Discard, "", 0)}
	relay.ServeHTTP(w, admitted)
}

// With these an exchange tells the relay that it has answered, or that its reply must not look whole.
var (
	errAnswered  = errors.New("the request has been answered")
	errBrokenOff = errors.New("the reply broke off")
)

// fail tells the client of an error, in whatever way is left.
func (e *exchange) fail(_ http.ResponseWriter, r *http.Request, err error) {
	failed, isUpstreams := errors.AsType[*upstreamError](err)
	refusal, isOurs := errors.AsType[*dialect.Refusal](err)
	switch {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errBrokenOff) || r.Context().Err() != nil:
		if r.Context().Value(http.ServerContextKey) != nil {
			panic(http.ErrAbortHandler) // The server takes this for the order to cut the connection.
		}
		return
	case isUpstreams && !e.client.streaming:
		e.client.status = failed.status
		e.client.header = failed.header
		_ = e.client.end(failed.body, nil) // It fails only if the client has gone.
		return
	case !isOurs:
		refusal = &dialect.Refusal{Status: http.StatusBadGateway, Code: "agentfsm_upstream", Message: "the upstream failed: " + err.Error()}
	}
	if refusal.Code != dialect.HaltCode {
		e.options.OnWarning(refusal)
	}
	e.client.refuse(refusal)
}

func wantsWebSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// rewrite addresses a request to the upstream. It drops an offer of HTTP/2, since the
// requests on a connection that was upgraded would pass unseen.
func (h *Handler) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(h.upstream)
	// Anthropic's own clients add /v1 to their base URL, and Vercel's expect it there.
	r.Out.URL.Path = strings.Replace(r.Out.URL.Path, "/v1/v1/", "/v1/", 1)
	if r.Out.URL.Path == "/messages" {
		r.Out.URL.Path = "/v1/messages"
	}
	if !wantsWebSocket(r.Out) {
		r.Out.Header.Del("Connection")
		r.Out.Header.Del("Upgrade")
	}
}

// Drain ends each wait for approval, now and later, with an error that clients retry. The
// retry goes on waiting at another proxy. Call it when the server begins to shut down.
func (h *Handler) Drain() { h.tracker.Stop() }

// Close drains the proxy, and waits for the open requests to end.
func (h *Handler) Close() error {
	h.Drain()
	h.serving.Lock()
	defer h.serving.Unlock()
	if transport, ok := h.transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	return nil
}

// warnOnce is for what would otherwise be said at every request.
func (h *Handler) warnOnce(err error) {
	if _, said := h.warned.LoadOrStore(err.Error(), true); !said {
		h.options.OnWarning(err)
	}
}

// parseUpstream never quotes the URL, which may hold a key.
func parseUpstream(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the upstream must be an http or https URL, such as https://api.openai.com")
	case u.User != nil:
		return nil, errors.New("the upstream's URL holds a user or a password; have the client send its credentials")
	}
	return u, nil
}
