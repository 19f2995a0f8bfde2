package provider_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestMissingOrDamagedKey(t *testing.T) {
	for api, variable := range map[string]string{"openai": "OPENAI_API_KEY", "responses": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"} {
		for _, key := range []string{"", " \n", "SECRET\nSECRET"} {
			t.Setenv(variable, key)
			_, err := client(api, "", noRequest(t)).Complete(t.Context(), ask())
			e := failure(t, err, llm.BadKey)
			contains(t, e.Message+e.Hint, variable, "!SECRET")
		}
	}
}

func TestNoSecretReachesAnError(t *testing.T) {
	echo := func(r *http.Request) string { return fmt.Sprint(r.URL, " ", r.Header) }
	failures := map[string]transport{
		"transport": func(r *http.Request) (*http.Response, error) { return nil, errors.New(echo(r)) },
		"status":    reflected(401, echo),
		"stream":    reflected(200, func(r *http.Request) string { return fmt.Sprintf(`data: {"error":{"message":%q}}`, echo(r)) }),
		"clipped":   reflected(401, func(*http.Request) string { return strings.Repeat("x", 657) + "SECRET-key/0123456789" }),
	}
	for api := range apis {
		for name, fail := range failures {
			c := client(api, "http://me:SECRET-password@127.0.0.1:1/SECRET-query/v1?key=SECRET-query&api-version=7#SECRET", through(fail),
				openai.WithKey("SECRET-key/0123456789"), openai.WithHeader("Proxy-Token", "Bearer SECRET-header"))
			_, err := c.Complete(t.Context(), ask())
			shown := fmt.Sprintf("%s: %+v %#v %v", name, c.Describe(), err, errors.Unwrap(err))
			contains(t, shown, "!SECRET", "BaseURL:http://127.0.0.1:1/[redacted]/v1?api-version=7")
		}
	}
}

func reflected(status int, body func(*http.Request) string) transport {
	return func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body(r)))}, nil
	}
}

func TestShortKeyGarblesNoWord(t *testing.T) {
	_, err := client("openai", nowhere, openai.WithKey("x"), answering(401, strings.NewReader("expired key: x."))).Complete(t.Context(), ask())
	contains(t, failure(t, err, llm.BadKey).Message, "expired key: [redacted].")
}

func TestRedirects(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another server was followed") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away/v1/messages":
			http.Redirect(w, r, other+"/new?token=SECRET", http.StatusTemporaryRedirect)
		case "/moved/v1/messages":
			http.Redirect(w, r, "/new", http.StatusPermanentRedirect)
		default:
			fmt.Fprintf(w, `{"content":[{"type":"text","text":%q}]}`, r.Header.Get("X-Api-Key"))
		}
	})
	_, err := client("anthropic", url+"/away", openai.WithKey("k")).Complete(t.Context(), ask())
	contains(t, failure(t, err, llm.BadSetup).Message, other+"/new", "!SECRET")
	if reply, err := client("anthropic", url+"/moved/", openai.WithKey("k")).Complete(t.Context(), ask()); reply.Text != "k" {
		t.Errorf("on the same server: %+v, %v", reply, err)
	}
}

func TestAKeyIsHiddenInEachSpelling(t *testing.T) {
	const echoed = `bad key SECRET\"\u003ca b or SECRET%22%3Ca%20b`
	_, err := client("openai", nowhere, openai.WithKey(`SECRET"<a b`), answering(401, strings.NewReader(echoed))).Complete(t.Context(), ask())
	contains(t, failure(t, err, llm.BadKey).Message, "bad key [redacted] or [redacted]")
}

// The package environ lists these variables too, for programs that build no adapter.
func TestNoChildInheritsAKey(t *testing.T) {
	for _, api := range apis {
		for _, name := range api.KeyEnvs() {
			t.Setenv(name, "SECRET")
			if slices.Contains(environ.WithoutKeys(), name+"=SECRET") {
				t.Errorf("a child process inherits %s", name)
			}
		}
	}
}
