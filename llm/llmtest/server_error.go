package llmtest

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// errorBody returns an error that the adapters read as the class that err has.
func errorBody(err error) (int, object) {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		e = &llm.Error{}
	}
	status, code := http.StatusBadRequest, "invalid_request_error"
	switch e.Class {
	case llm.Transient:
		status, code = http.StatusServiceUnavailable, "overloaded_error"
	case llm.ContextFull:
		code = "context_length_exceeded"
	case llm.RejectedCall:
		code = "tool_use_failed"
	case llm.BadKey:
		status, code = http.StatusUnauthorized, "authentication_error"
	case llm.NoQuota:
		status, code = http.StatusTooManyRequests, "insufficient_quota"
	case llm.UnknownModel:
		status, code = http.StatusNotFound, "model_not_found"
	case llm.BadSetup:
		status, code = http.StatusMethodNotAllowed, "405" // a stream has only the code
	}
	if e.Status >= 400 && e.Status < 600 {
		status = e.Status
	}
	return status, object{"type": "error", "error": object{"type": code, "code": code, "message": err.Error()}}
}

func writeError(w http.ResponseWriter, err error) {
	if e, ok := errors.AsType[*llm.Error](err); ok && e.RetryAfter > 0 {
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(e.RetryAfter.Milliseconds(), 10))
	}
	status, body := errorBody(err)
	writeJSONBody(w, status, body)
}

func writeJSONBody(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body)) // the client has gone
}

func encode(v any) []byte {
	// Only strings, numbers and valid raw JSON get here.
	data, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))
	return data
}
