package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
	"github.com/agentfsm/agentfsm/states"
)

// roundTrip takes a request that is addressed to the upstream, and returns the
// response for the client.
func (h *Handler) roundTrip(r *http.Request) (*http.Response, error) {
	api := dialect.For(r.URL.Path)
	switch {
	case api != nil && wantsWebSocket(r):
		// This status makes Codex give up its WebSocket at once.
		return ownResponse(http.StatusUpgradeRequired, "application/json", dialect.ErrorBody(refusedCode, "agentfsm: use HTTP")), nil
	case api == nil || r.Method != http.MethodPost:
		return h.transport.RoundTrip(r)
	}
	e, err := h.prepare(r, api)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return h.transport.RoundTrip(r)
	case e.cursor != nil && e.cursor.Halt() != nil:
		return e.halted()
	}
	return e.run()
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
	var req *dialect.Request
	err = cmp.Or(err, checkEncoding(r.Header))
	if err == nil {
		req, err = dialect.Read(api, body)
	}
	if err == nil {
		return h.open(r, req, body)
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
func (h *Handler) open(r *http.Request, req *dialect.Request, body []byte) (*exchange, error) {
	if err := h.checkPrice(req.Model); err != nil {
		return nil, err
	}
	open := h.tracker.Open
	purpose := purposeOf(r.Header, req)
	if purpose == step && !req.MayCall && h.options.Policy.Workflow.Start != "" {
		purpose = aside // it can do none of a phase's work
	}
	switch purpose {
	case compaction:
		open = h.tracker.Compact
	case aside:
		open = h.tracker.Patches
	}
	opened, err := open(r.Context(), req, sessionOf(r.Header))
	if err := h.unrecorded(err); err != nil {
		return nil, err
	}
	if patched := req.Patched(opened.Patches); patched != nil {
		body = patched
	}
	if opened.Previous != "" {
		body = dialect.WithPrevious(body, opened.Previous, opened.Unsent)
	}
	e := &exchange{Handler: h, request: r, asked: req.Options, body: h.bodies.keep(body)}
	e.asked.Previous = cmp.Or(opened.Previous, req.Previous)
	if purpose == step {
		e.cursor = opened.Cursor
	}
	return e, nil
}

// checkPrice keeps a limit on cost from failing open.
func (h *Handler) checkPrice(model string) error {
	budget := h.options.Policy.Budget
	if _, priced := budget.Prices[model]; priced || budget.Cost <= 0 || h.options.Watch {
		return nil
	}
	return &refusal{http.StatusBadRequest, refusedCode, fmt.Sprintf("budget.cost is set, but budget.prices has no price for the model %q", model)}
}

// unrecorded turns a fault of the store into a warning. A safety rule may depend on
// the journal, so with one the fault stays an error.
func (h *Handler) unrecorded(err error) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, fsm.ErrJournal):
		return &refusal{http.StatusInternalServerError, "agentfsm_error", err.Error()}
	case h.strict:
		return &refusal{http.StatusServiceUnavailable, "agentfsm_journal", err.Error()}
	}
	h.options.OnWarning(err)
	return nil
}

// sessionOf returns the name that a coding agent gives its conversation, or "".
func sessionOf(header http.Header) string {
	if session := header.Get("X-Claude-Code-Session-Id"); session != "" {
		return session + "/" + header.Get("X-Claude-Code-Agent-Id")
	}
	return header.Get("Thread-Id")
}

// purpose is why a client makes a request.
type purpose int

const (
	step       purpose = iota // to go on with the work
	compaction                // for a summary that will replace its history
	aside                     // for something of its own, such as a title
)

func purposeOf(header http.Header, req *dialect.Request) purpose {
	var codex struct {
		Kind string `json:"request_kind"`
	}
	_ = json.Unmarshal([]byte(header.Get("X-Codex-Turn-Metadata")), &codex) // other clients send none
	switch {
	case codex.Kind == "compaction", header.Get("X-Claude-Code-Request-Class") == "compaction",
		strings.HasPrefix(req.LastWords, "CRITICAL: Respond with TEXT ONLY"):
		return compaction
	case strings.HasPrefix(req.LastWords, "[SUGGESTION MODE: "), sessionOf(header) != "" && len(req.Tools) == 0 && len(req.Turns) <= 1:
		return aside
	}
	return step
}

// halted answers a request whose run has been halted, without asking the upstream.
func (e *exchange) halted() (*http.Response, error) {
	defer e.body.release()
	message := e.reportHalt()
	if e.haltsWithError() {
		return nil, e.haltError(message)
	}
	joint := dialect.NewJoint(e.asked)
	joint.Say(message)
	if e.asked.Previous != "" {
		body, err := io.ReadAll(e.body.reader())
		if err != nil {
			return nil, err
		}
		// The client will go on from this response, of which the server knows nothing.
		unsent := track.Delivery{Turn: joint.Turn(), Response: joint.ID(), LastResponse: e.asked.Previous, Unsent: dialect.Input(body), Chained: true}
		if err := e.unrecorded(e.cursor.DeliverOwn(e.request.Context(), unsent)); err != nil {
			return nil, err
		}
	}
	if e.asked.Stream {
		return ownResponse(http.StatusOK, "text/event-stream", joint.Close()), nil
	}
	return ownResponse(http.StatusOK, "application/json", joint.Close()), nil
}

// reportHalt returns what the client is told of the run's halt.
func (e *exchange) reportHalt() string {
	halt := e.cursor.Halt()
	if halt.Reason != states.Completed {
		e.options.OnHalt(e.cursor.RunID(), halt)
	}
	return haltMessage(halt)
}

func (e *exchange) haltsWithError() bool {
	return e.options.HaltWithError && e.cursor.Halt().Reason != states.Completed
}

func haltMessage(halt *fsm.Error) string {
	if halt.Reason == states.Completed {
		return "agentfsm ended this run: the model has only repeated itself since its answer above, so that answer stands."
	}
	return fmt.Sprintf("agentfsm halted this run (%s): %s. The work is not finished.", halt.Reason, strings.TrimSuffix(halt.Cause, "."))
}

func (e *exchange) haltError(message string) error {
	return &refusal{e.asked.API.HaltStatus(), haltCode, message}
}

func ownResponse(status int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
