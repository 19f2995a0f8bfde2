package dialect

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// Clients are told not to retry errors with these codes.
const (
	HaltCode    = "agentfsm_halt"
	RefusedCode = "agentfsm_refused"
)

// commonError is a shape that the clients of OpenAI and Anthropic read.
const commonError = `{"type":"error","error":{"type":"invalid_request_error","code":%[2]s,"message":%[4]s}}`

// Refusal is an error that the proxy answers with in its own name.
type Refusal struct {
	Status        int
	Code, Message string
}

// Refuse returns a refusal that is not worth a retry.
func Refuse(status int, message string) *Refusal { return &Refusal{status, RefusedCode, message} }

func (r *Refusal) Error() string { return r.Message }

// Body returns r as an API's clients read it. It takes nil for a path that is no API's.
func (r *Refusal) Body(api *API) []byte {
	message := r.Message
	if r.Code != HaltCode {
		message = "agentfsm: " + message
	}
	return wire.Format(cmp.Or(api, chatAPI).errorBody, wire.Number(r.Status), wire.Quote(r.Code), wire.Quote(strings.ToUpper(r.Code)), wire.Quote(message))
}

// Event returns r for a stream that has begun.
func (r Refusal) Event(api *API) []byte {
	r.Status = http.StatusBadRequest
	if api.errorBody == commonError {
		return event(r.Body(api))
	}
	return line(r.Body(api)) // Google's SDKs look for an error outside the events.
}
