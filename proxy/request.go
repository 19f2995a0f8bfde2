package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// roundTrip takes a request that is addressed to the upstream, and returns the
// response for the client.
func (h *Handler) roundTrip(r *http.Request) (*http.Response, error) {
	api := dialect.For(r.URL.Path)
	switch {
	case api != nil && wantsWebSocket(r) && !h.options.Watch:
		// This status makes Codex give up its WebSocket at once.
		status := http.StatusUpgradeRequired
		return ownResponse(status, "application/json", api.ErrorBody(status, refusedCode, "agentfsm: use HTTP")), nil
	case api == nil || r.Method != http.MethodPost:
		return h.pass(r)
	}
	e, err := h.prepare(r, api)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return h.transport.RoundTrip(r)
	case e.cursor != nil && (e.cursor.Held() != nil || e.cursor.Waits()):
		return e.wait()
	case e.cursor != nil && e.cursor.Halt() != nil:
		return e.halted()
	}
	return e.respond(e.send(e.body.reader()))
}

// prepare reads a request and finds its run. It returns nil for one that has to be
// passed on unread.
func (h *Handler) prepare(r *http.Request, api dialect.API) (*exchange, error) {
	done, err := h.bodies.awaitRoom(r)
	if err != nil {
		return nil, err
	}
	defer done()
	source := cmp.Or(r.Body, io.ReadCloser(http.NoBody))
	body, err := readBody(source, r.ContentLength)
	if err != nil && !errors.Is(err, dialect.ErrTooLarge) {
		return nil, &refusal{http.StatusBadRequest, "agentfsm_request", "the request broke off: " + err.Error()}
	}
	start := time.Now()
	var req *dialect.Request
	err = cmp.Or(err, checkEncoding(r.Header))
	if err == nil {
		req, err = dialect.Read(api, body)
	}
	if err == nil {
		return h.open(r, req, body, start)
	}
	if errors.Is(err, dialect.ErrServerHistory) && !h.options.Watch {
		return nil, &refusal{http.StatusBadRequest, refusedCode, "a request is refused: " + err.Error() + "; send the history, or previous_response_id"}
	}
	if refused := h.unguarded("request", err); refused != nil {
		return nil, refused
	}
	r.Body = rejoined(body, source)
	return nil, nil
}

// unguarded warns of a body that cannot be read, or refuses it if calls must be judged.
func (h *Handler) unguarded(what string, cause error) *refusal {
	if !h.strict {
		h.options.OnWarning(fmt.Errorf("a %s is passed on unguarded: %w", what, cause))
		return nil
	}
	status := http.StatusBadRequest
	if what == "reply" {
		status = http.StatusBadGateway
	} else if errors.Is(cause, dialect.ErrTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	return &refusal{status, refusedCode, fmt.Sprintf("a %s is refused, since the policy has a safety rule and the %[1]s cannot be read: %v", what, cause)}
}

// open brings a request's run up to date, and adds to the request what the guards have.
func (h *Handler) open(r *http.Request, req *dialect.Request, body []byte, start time.Time) (*exchange, error) {
	if err := h.checkPrice(req.Model); err != nil {
		return nil, err
	}
	caller := callerOf(r)
	purpose := purposeOf(r.Header, req, caller)
	// Results that follow a stored response are never sent again, so they have to be taken now.
	lastChance := req.Previous != "" && len(req.Turns) > 0 && req.Turns[0].Kind == dialect.Results
	if purpose == step && !req.MayCall && !lastChance && h.options.Policy.Workflow.Start != "" {
		purpose = aside // it can do none of a phase's work
	}
	if purpose == step && caller.Parent == "" {
		h.reportUnmatched(req)
	}
	open := h.tracker.Open
	switch purpose {
	case compaction:
		open = h.tracker.Compact
	case aside:
		open = h.tracker.Look
	}
	cursor, err := open(r.Context(), req, caller)
	if err := h.unrecorded(err); err != nil {
		return nil, err
	}
	e := &exchange{Handler: h, request: r, asked: req.Options}
	body, e.asked.Previous = cursor.Patched(body)
	if purpose == step {
		e.cursor = cursor
		e.asked.NewIDs = !h.options.Watch
		e.asked.Recurs = func(id string) bool { return h.tracker.Delivered(r.Context(), id) }
	} else {
		e.aside = cursor
	}
	if purpose == step && h.limitsTokens() && !h.options.Watch {
		e.asked.AskForUsage(r.URL.Hostname())
	}
	e.body = h.bodies.keep(dialect.ForUpstream(e.asked, body))
	e.timeSince(start)
	return e, nil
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
	tools := map[string][]string{}
	for _, name := range req.Tools {
		tools[name] = req.Arguments(name)
	}
	for _, w := range h.options.Policy.Unmatched(tools) {
		h.warnOnce(fmt.Errorf("%s matches nothing that a client offers: %s", w.Key, w.Message))
	}
}

func (h *Handler) limitsTokens() bool {
	return h.options.Policy.Budget.Tokens > 0 || h.options.Policy.Budget.Cost > 0
}

// checkPrice keeps a limit on cost from failing open.
func (h *Handler) checkPrice(model string) error {
	budget := h.options.Policy.Budget
	if _, priced := budget.Prices[model]; priced || budget.Cost <= 0 || h.options.Watch {
		return nil
	}
	return &refusal{http.StatusBadRequest, refusedCode, fmt.Sprintf("budget.cost is set, but budget.prices has no price for the model %q", model)}
}

func ownResponse(status int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
