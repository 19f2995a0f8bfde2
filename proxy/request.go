package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// RoundTrip takes the request from the relay, which has addressed it to the upstream. One
// that can be read is answered from here, and any other is left to the relay.
func (e *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	e.request = r
	e.client.api = dialect.For(r.URL.Path)
	var err error
	switch known := e.client.api != nil; {
	case known && wantsWebSocket(r) && !e.options.Watch:
		// This status makes Codex give up its WebSocket at once.
		e.client.refuse(dialect.Refuse(http.StatusUpgradeRequired, "use HTTP"))
		return nil, errAnswered
	case wantsWebSocket(r):
		err = e.unguarded("request", errors.New("it opens a WebSocket"))
	case r.Method != http.MethodPost:
	case known:
		err = e.prepare()
	case asksModel(r):
		err = e.unguarded("request", fmt.Errorf("the API at %q is none that agentfsm knows", r.URL.Path))
	}
	switch {
	case err != nil:
		return nil, err
	case e.cursor == nil:
		return e.transport.RoundTrip(r)
	}
	return nil, cmp.Or(e.answer(), errAnswered)
}

// otherAPIs matches the paths at which other APIs let a model make calls.
var otherAPIs = wire.AnyOf(
	`:(stream)?(generateContent|rawPredict)$`, `BidiGenerateContent`, `/interactions$`, // Google
	`/(converse|converse-stream|invoke|invoke-with-response-stream)$`,                                              // Bedrock
	`/threads/(.*/)?runs(/.*/submit_tool_outputs)?$`, `/realtime(/calls)?$`, `/batches$`, `:batchGenerateContent$`, // OpenAI and others
	`/v\d/chat$`, `/(agents/completions|conversations/[^/]+/restart)$`, // Cohere, Mistral
)

// asksNoModel matches the paths that take a prompt or a history, and give no reply to act on.
var asksNoModel = wire.AnyOf(`(count_?tokens|input_tokens|tokenize|embed\w*|/moderations|/compact|/cachedContents)$`, `/(images|videos|audio|assistants)(/|$)`)

// asksModel reports whether a request that is none of our APIs' asks a model all the same.
// It may look into the body, which can still be sent afterwards.
func asksModel(r *http.Request) bool {
	if otherAPIs.In(path.Clean("/" + r.URL.Path)) {
		return true
	}
	if r.Body == nil || asksNoModel.In(r.URL.Path) || strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return false
	}
	body, _ := readBody(r.Body, r.ContentLength) // The transport meets the same error.
	r.Body = rejoined(body, r.Body)
	return scan.Of(body).Has("messages", "contents", "prompt", "tools", "functions")
}

// prepare reads the request and finds its run. It leaves the cursor nil if the request has
// to be passed on unread.
func (e *exchange) prepare() error {
	r := e.request
	done, err := e.bodies.awaitRoom(r)
	if err != nil {
		return err
	}
	defer done()
	source := cmp.Or(r.Body, io.ReadCloser(http.NoBody))
	body, err := readBody(source, r.ContentLength)
	if err != nil && !errors.Is(err, wire.ErrTooLarge) {
		return &dialect.Refusal{Status: http.StatusBadRequest, Code: "agentfsm_request", Message: "the request broke off: " + err.Error()}
	}
	defer e.timeSince(time.Now())
	var req *dialect.Request
	if err = cmp.Or(err, checkEncoding(r.Header)); err == nil {
		req, err = dialect.Read(r.URL.Path, body)
	}
	switch {
	case err == nil:
		return e.open(req, body)
	case errors.Is(err, dialect.ErrServerHistory) && !e.options.Watch:
		return dialect.Refuse(http.StatusBadRequest, "a request is refused: "+err.Error()+"; send the history, or previous_response_id")
	}
	r.Body = rejoined(body, source)
	return e.unguarded("request", err)
}

// unguarded warns of a body that cannot be read, or refuses it if calls must be judged.
func (h *Handler) unguarded(what string, cause error) error {
	if !h.strict {
		h.options.OnWarning(fmt.Errorf("a %s is passed on unguarded: %w", what, cause))
		return nil
	}
	status := http.StatusBadRequest
	if what == "reply" {
		status = http.StatusBadGateway
	} else if errors.Is(cause, wire.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	return dialect.Refuse(status, fmt.Sprintf("a %s is refused, since the policy has a safety rule and the %[1]s cannot be read: %v", what, cause))
}

// open brings the request's run up to date, and adds to the request what the guards have.
func (e *exchange) open(req *dialect.Request, body []byte) (err error) {
	r, policy, acts := e.request, &e.options.Policy, !e.options.Watch
	if _, priced := policy.Budget.Prices[req.Model]; acts && policy.Budget.Cost > 0 && !priced {
		// The limit would fail open.
		return dialect.Refuse(http.StatusBadRequest, fmt.Sprintf("budget.cost is set, but budget.prices has no price for the model %q", req.Model))
	}
	caller := callerOf(r)
	purpose := purposeOf(r.Header, req, caller, policy.Workflow.Start != "")
	e.isStep = purpose == track.Step
	if e.isStep && caller.Parent == "" {
		e.reportUnmatched(req)
	}
	if e.cursor, err = e.tracker.Open(r.Context(), req, caller, purpose); err != nil {
		return err
	}
	e.asked = req.Options
	body, e.asked.Previous = e.cursor.Patched(body)
	if e.isStep && acts {
		e.asked.Recurs = e.cursor.Delivered
	}
	if e.isStep && acts && e.limitsTokens() {
		e.asked.AskForUsage(r.URL.Hostname())
	}
	e.body = e.bodies.keep(e.asked.ForUpstream(body))
	return nil
}

// reportUnmatched warns of each rule that fits none of a request's tools or their arguments,
// since it may be misspelt. It looks at each list of tools once.
func (h *Handler) reportUnmatched(req *dialect.Request) {
	if len(req.Tools) == 0 || !perform.HasSafetyRule(h.options.Policy) {
		return
	}
	if _, seen := h.warned.LoadOrStore(xxhash.Sum64String(strings.Join(req.Tools, " ")), true); seen {
		return
	}
	for _, w := range h.options.Policy.Unmatched(req.Arguments()) {
		h.warnOnce(fmt.Errorf("%s matches nothing that a client offers: %s", w.Key, w.Message))
	}
}

func (h *Handler) limitsTokens() bool {
	return h.options.Policy.Budget.Tokens > 0 || h.options.Policy.Budget.Cost > 0
}
