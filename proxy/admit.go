package proxy

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/loopback"
)

const tokenHeader = "X-Agentfsm-Token"

// admit decides whether a request is served, and returns it without the token.
func admit(r *http.Request, token string) (*http.Request, *refusal) {
	switch {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		return nil, &refusal{http.StatusForbidden, refusedCode, "this is no forward proxy; use its URL as the API's base URL"}
	case slices.Contains(strings.Split(r.URL.Path, "/"), ".."):
		return nil, &refusal{http.StatusBadRequest, refusedCode, `a path must not hold ".."`}
	case token != "":
		return withoutToken(r, token)
	case !loopback.IsHost(r.Host) || !fromLoopback(r):
		// A web page can reach loopback, but only under its own name or origin.
		return nil, &refusal{http.StatusForbidden, refusedCode, "without a token, only requests to and from a loopback host are served"}
	}
	return r, nil
}

func fromLoopback(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return r.Header.Get("Sec-Fetch-Site") != "cross-site"
	}
	u, err := url.Parse(origin)
	return err == nil && loopback.IsHost(u.Host)
}

func withoutToken(r *http.Request, token string) (*http.Request, *refusal) {
	isToken := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(token)) == 1 }
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	admitted := r.Clone(r.Context())
	admitted.Header.Del(tokenHeader)
	switch {
	case isToken(first):
		admitted.URL.Path = "/" + rest
		admitted.URL.RawPath = strings.TrimPrefix(r.URL.RawPath, "/"+first)
	case !isToken(r.Header.Get(tokenHeader)):
		return nil, &refusal{http.StatusUnauthorized, refusedCode, "the proxy's token is missing or wrong"}
	}
	return admitted, nil
}
