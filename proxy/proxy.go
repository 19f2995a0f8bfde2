// Package proxy puts the guards around any agent, by standing between the agent
// and its model's API. It understands Chat Completions, Responses and Messages,
// streamed and plain, and passes everything else through.
//
// Each conversation is a run with a journal. The journals hold all that the proxy
// has added to a conversation, so a proxy can be started again, and several can
// share one [Store] behind a balancer that keeps a conversation on one of them.
package proxy

import (
	"cmp"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/foreign"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// Options set a proxy up. Upstream and Store are required.
type Options struct {
	// Upstream is the model's server. Each request's path is appended to its path.
	Upstream string
	Store    Store

	// Policy sets the built-in guards. Unless it says otherwise, an ordinary answer
	// is not nudged and there is no step budget.
	Policy guards.Policy
	// Guards are your own. If one judges calls, calls are held back until it has.
	Guards []guards.Guard
	// Checks are shell commands that must succeed, in Dir, before an answer stands.
	Checks []string
	Dir    string

	// Watch records what the guards would do, and changes nothing.
	Watch bool
	// HaltWithError answers a halt with an error, and not with a final message.
	HaltWithError bool
	// Token, if it is set, must come with each request: as the first element of its
	// path, or in the header X-Agentfsm-Token. Without one, only requests to a
	// loopback host are served.
	Token string

	// OnRecord is given each new record once it is written, OnHalt each halt that a
	// request runs into, and OnWarning whatever went unguarded or unrecorded. They
	// may be nil, and are called from many goroutines at once.
	OnRecord  func(runID string, rec fsm.Record)
	OnHalt    func(runID string, halt *fsm.Error)
	OnWarning func(error)
}

// Handler is the proxy.
type Handler struct {
	options Options
	// strict is set if no call may reach the client before it has been judged.
	strict  bool
	tracker *track.Tracker
	// transport reaches the upstream. It leaves compressed replies as they are.
	transport http.RoundTripper
	relay     *httputil.ReverseProxy
	bodies    bodyKeeper
	serving   sync.RWMutex // each request holds it for reading
	// keepAlive is how often a stream that is held back gets an event that says nothing.
	keepAlive     time.Duration
	warnedOfUsage atomic.Bool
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
	o.fillIn()
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	h := &Handler{options: o, strict: !o.Watch && o.judgesCalls(), keepAlive: 10 * time.Second}
	h.bodies.reading = semaphore.NewWeighted(bodiesBeingRead)
	h.tracker = track.New(track.Options{
		Base: config, Guards: o.Guards, Strict: h.strict, Store: o.Store, Idle: 15 * time.Minute, OnRecord: o.OnRecord, OnWarning: o.OnWarning,
	})
	h.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 30 * time.Second,
	}
	h.relay = &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { rewrite(r, upstream) },
		Transport:    roundTripper(h.roundTrip),
		BufferPool:   new(bufferPool),
		ErrorHandler: h.serveFailure,
		ErrorLog:     log.New(io.Discard, "", 0), // it only has broken connections to tell of
	}
	return h, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	admitted, refusal := admit(r, h.options.Token)
	if refusal != nil {
		refusal.write(w)
		return
	}
	// A WebSocket outlives its server and has no journal, so Close does not wait for one.
	if !wantsWebSocket(r) {
		h.serving.RLock()
		defer h.serving.RUnlock()
	}
	h.relay.ServeHTTP(w, admitted)
}

func wantsWebSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// rewrite addresses a request to the upstream. It drops an offer of HTTP/2, since the
// requests on a connection that was upgraded would pass unseen.
func rewrite(r *httputil.ProxyRequest, upstream *url.URL) {
	r.SetURL(upstream)
	if !wantsWebSocket(r.Out) {
		r.Out.Header.Del("Connection")
		r.Out.Header.Del("Upgrade")
	}
}

// Close waits for the open requests to end, and closes the journals.
func (h *Handler) Close() error {
	h.serving.Lock()
	defer h.serving.Unlock()
	if transport, ok := h.transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	return h.tracker.Close()
}

func (h *Handler) serveFailure(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return // the client has gone
	}
	failure, ours := errors.AsType[*refusal](err)
	if !ours {
		failure = &refusal{http.StatusBadGateway, "agentfsm_upstream", "the upstream failed: " + err.Error()}
	}
	if failure.code != haltCode {
		h.options.OnWarning(failure)
	}
	failure.write(w)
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

func (o *Options) fillIn() {
	if o.OnRecord == nil {
		o.OnRecord = func(string, fsm.Record) {}
	}
	if o.OnHalt == nil {
		o.OnHalt = func(string, *fsm.Error) {}
	}
	if o.OnWarning == nil {
		o.OnWarning = func(error) {}
	}
}

// config returns what all runs share, once a machine has accepted it.
func (o *Options) config() (fsm.Config, error) {
	dir, err := filepath.Abs(cmp.Or(o.Dir, "."))
	if err != nil {
		return fsm.Config{}, err
	}
	config := fsm.Config{
		Name: "proxy", Policy: foreign.Policy(o.Policy), Checks: o.Checks, Meta: map[string]string{"cwd": dir},
		MaxResult: maxResult, Foreign: true, Shadow: o.Watch,
	}
	for _, g := range o.Guards {
		config.Guards = append(config.Guards, g.Name())
	}
	return config, foreign.CheckConfig(config, o.Guards...)
}

// maxResult is so large that no result is cut, since results are the client's. It
// cannot be 0, because the machine would then leave the outputs of checks uncut too.
const maxResult = 1 << 30

func (o *Options) judgesCalls() bool {
	for _, g := range o.Guards {
		if _, judges := g.(guards.CallGuard); judges {
			return true
		}
	}
	return foreign.HasSafetyRule(o.Policy) || o.Policy.Budget.CallsPerStep > 0
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// bufferPool lends small buffers, since each open stream holds one.
type bufferPool struct{ pool sync.Pool }

type buffer [4 << 10]byte

func (p *bufferPool) Get() []byte {
	if b, ok := p.pool.Get().(*buffer); ok {
		return b[:]
	}
	return new(buffer)[:]
}

func (p *bufferPool) Put(b []byte) { p.pool.Put((*buffer)(b)) }
