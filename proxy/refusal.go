package proxy

import (
	"errors"
	"net/http"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// Clients are told not to retry errors with these codes.
const (
	haltCode    = "agentfsm_halt"
	refusedCode = "agentfsm_refused"
)

// refusal is an error that the proxy answers with in its own name.
type refusal struct {
	status  int
	code    string
	message string
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) text() string {
	if r.code == haltCode {
		return r.message
	}
	return "agentfsm: " + r.message
}

// write takes a nil api for a path that is none's.
func (r *refusal) write(w http.ResponseWriter, api dialect.API) {
	w.Header().Set("Content-Type", "application/json")
	if r.code == haltCode || r.code == refusedCode {
		w.Header().Set("X-Should-Retry", "false")
	}
	body := dialect.ErrorBody(r.code, r.text())
	if api != nil {
		body = api.ErrorBody(r.status, r.code, r.text())
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(body) // it fails only if the client has gone
}

// unrecorded turns an error of the tracker into one for the client. A fault of the store is
// only a warning, unless there is a safety rule, which may depend on the journal.
func (h *Handler) unrecorded(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, track.ErrNotTheirs), errors.Is(err, track.ErrUnseen):
		return &refusal{http.StatusForbidden, refusedCode, "a request is refused, since the policy has a safety rule and " + err.Error()}
	case errors.Is(err, track.ErrReleased):
		return &refusal{http.StatusConflict, refusedCode, err.Error()}
	case errors.Is(err, track.ErrStopped):
		return &refusal{http.StatusServiceUnavailable, "agentfsm_stopping", err.Error()}
	case !errors.Is(err, fsm.ErrJournal):
		return &refusal{http.StatusInternalServerError, "agentfsm_error", err.Error()}
	case h.strict:
		return &refusal{http.StatusServiceUnavailable, "agentfsm_journal", err.Error()}
	}
	h.options.OnWarning(err)
	return nil
}
