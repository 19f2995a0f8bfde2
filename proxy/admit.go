package proxy

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/loopback"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
)

const tokenHeader = "X-Agentfsm-Token"

// admit decides whether a request is served, and returns it without the token.
func admit(r *http.Request, token string) (*http.Request, *dialect.Refusal) {
	switch {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		return nil, dialect.Refuse(http.StatusForbidden, "this is no forward proxy; use its URL as the API's base URL")
	case slices.Contains(strings.Split(r.URL.Path, "/"), ".."):
		return nil, dialect.Refuse(http.StatusBadRequest, `a path must not hold ".."`)
	case token != "":
		return withoutToken(r, token)
	case !loopback.IsHost(r.Host) || !fromLoopback(r):
		// A web page can reach loopback, but only under its own name or origin.
		return nil, dialect.Refuse(http.StatusForbidden, "without a token, only requests to and from a loopback host are served")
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

func withoutToken(r *http.Request, token string) (*http.Request, *dialect.Refusal) {
	isToken := func(text string) bool { return subtle.ConstantTimeCompare([]byte(text), []byte(token)) == 1 }
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	admitted := r.Clone(r.Context())
	admitted.Header.Del(tokenHeader)
	switch {
	case isToken(first):
		admitted.URL.Path = "/" + rest
		admitted.URL.RawPath = strings.TrimPrefix(r.URL.RawPath, "/"+first)
	case !isToken(r.Header.Get(tokenHeader)):
		return nil, dialect.Refuse(http.StatusUnauthorized, "the proxy's token is missing or wrong")
	}
	return admitted, nil
}
