package provider

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Servers share no codes, so these match the codes and the message alike.
var (
	rejectedCall = anyOf(`tool_use_failed`, `output_parse_failed`, `malformed_function_call`,
		`error parsing tool call`, `failed to parse tool call`)
	// Not the word "quota": Gemini's limit per minute has that too.
	noQuota = anyOf(`insufficient_quota`, `enforced_spend_limit_reached`, `billing_hard_limit_reached`,
		`billing_not_active`, `billing_error`, `credit balance is too low`, `reached your specified (workspace )?api usage limits`)
	contextFull = anyOf(`context_length_exceeded`, `prompt is too long`, `input is too long`, `maximum context length`,
		`exceeds? the available context size`, `exceed_context_size`, `context size has been exceeded`,
		`reduce the length of the messages`, `maximum prompt length`, `input token count`,
		`exceeds? (the )?context (window|limit|length)`, `longer than the maximum model length`, `request_too_large`)
	badKey       = anyOf(`invalid_api_key`, `api_key_invalid`, `api key not valid`, `incorrect api key`)
	unknownModel = anyOf(`model_not_found`, `model_decommissioned`, `invalid_model\b`, `not a valid model`,
		`\b(invalid|unknown) model\b`, `\bmodel (\S+ )?(is |was |does )?not (found|exist)`, `model is required`)
	// A 404 that names neither is for the path. Azure calls a model a deployment.
	aboutModel = anyOf(`model`, `deployment`)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

// classify takes the status of the response, which is 0 for an error inside a
// successful one.
func classify(status int, f *wire.Fault) llm.Class {
	status = cmp.Or(status, f.Status, impliedStatus(f.Codes))
	said := strings.Join(f.Codes, " ") + " " + f.Message
	switch {
	case rejectedCall.MatchString(said):
		return llm.RejectedCall
	case status == http.StatusPaymentRequired || noQuota.MatchString(said):
		return llm.NoQuota
	case status == http.StatusTooManyRequests: // whatever it says of tokens
		return llm.Transient
	case status == http.StatusRequestEntityTooLarge || contextFull.MatchString(said):
		return llm.ContextFull
	case status == http.StatusUnauthorized || badKey.MatchString(said):
		return llm.BadKey
	case unknownModel.MatchString(said), status == http.StatusNotFound && aboutModel.MatchString(said):
		return llm.UnknownModel
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return llm.BadSetup
	case status == http.StatusForbidden:
		return llm.BadKey
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		return llm.Transient
	}
	return ""
}

// errFiltered stands for a refusal that came as an error, as Azure's of a prompt does.
var errFiltered = errors.New("a content filter declined the request")

func filtered(f *wire.Fault) bool {
	return slices.Contains(f.Codes, "content_filter") || slices.Contains(f.Codes, "content_policy_violation")
}

// impliedStatus stands in where an error comes with no status. A server that
// breaks off a reply which it had begun has most likely failed itself.
func impliedStatus(codes []string) int {
	for _, code := range slices.Backward(codes) {
		switch code = strings.ToLower(code); {
		case code == "authentication_error":
			return http.StatusUnauthorized
		case code == "permission_error":
			return http.StatusForbidden
		case code == "not_found_error":
			return http.StatusNotFound
		case strings.HasPrefix(code, "rate_limit"):
			return http.StatusTooManyRequests
		case strings.HasPrefix(code, "invalid_") || code == "badrequesterror":
			return http.StatusBadRequest
		}
	}
	return http.StatusInternalServerError
}

// retryAfter returns the delay that a server asks for, or 0.
func retryAfter(h http.Header, f *wire.Fault, now time.Time) time.Duration {
	if d, ok := amount(h.Get("Retry-After-Ms"), time.Millisecond); ok {
		return d
	}
	if d, ok := amount(h.Get("Retry-After"), time.Second); ok {
		return d
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		if date, err := http.ParseTime(h.Get("Date")); err == nil {
			now = date // the server's clock need not agree with ours
		}
		return min(max(when.Sub(now), 0), maxDelay)
	}
	d, _ := amount(strings.TrimSuffix(f.RetryDelay, "s"), time.Second)
	return d
}

const maxDelay = 24 * time.Hour

func amount(s string, unit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || n < 0 || math.IsNaN(n) {
		return 0, false
	}
	return time.Duration(min(n*float64(unit), float64(maxDelay))), true
}
