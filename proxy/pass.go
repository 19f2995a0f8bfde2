package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

// asksNoModel matches the paths that take a prompt or a history, and give no reply to act on.
var asksNoModel = regexp.MustCompile(`(?i)(count_?tokens|input_tokens|tokenize|embed\w*|/moderations|/compact|/cachedContents)$|/(images|videos|audio|assistants)(/|$)`)

// promptMembers are where a request of any API has what it tells a model.
var promptMembers = []string{"messages", "contents", "prompt", "tools", "functions"}

// pass sends on a request that is none of our APIs'. If it asks a model all the same,
// that is reported, or under a safety rule refused.
func (h *Handler) pass(r *http.Request) (*http.Response, error) {
	var cause error
	if wantsWebSocket(r) {
		cause = errors.New("it opens a WebSocket")
	} else if r.Method == http.MethodPost && (dialect.Unreadable(r.URL.Path) || hasPrompt(r)) {
		cause = fmt.Errorf("the API at %q is none that agentfsm knows", r.URL.Path)
	}
	if cause != nil {
		if refused := h.unguarded("request", cause); refused != nil {
			return nil, refused
		}
	}
	return h.transport.RoundTrip(r)
}

// hasPrompt looks into a request's body, which can still be sent afterwards.
func hasPrompt(r *http.Request) bool {
	if r.Body == nil || asksNoModel.MatchString(r.URL.Path) || strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return false
	}
	body, _ := readBody(r.Body, r.ContentLength) // the transport meets the same error
	r.Body = rejoined(body, r.Body)
	return scan.Parse(body, 1).Has(promptMembers...)
}
