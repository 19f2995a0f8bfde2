package provider_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

// refuser answers every request with 401, and dials nothing.
type refuser struct{ headers string }

func (r *refuser) RoundTrip(req *http.Request) (*http.Response, error) {
	r.headers = fmt.Sprint(req.Header)
	return &http.Response{StatusCode: http.StatusUnauthorized, Body: io.NopCloser(strings.NewReader("{}")), Request: req}, nil
}

func TestAVendorsKeyGoesToNoOtherCompany(t *testing.T) {
	for api, c := range map[string]struct{ keyEnv, urlEnv, vendor string }{
		"openai":    {"OPENAI_API_KEY", "OPENAI_BASE_URL", "api.openai.com"},
		"responses": {"OPENAI_API_KEY", "OPENAI_BASE_URL", "eu.api.openai.com"},
		"anthropic": {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "API.anthropic.com"},
		"gemini":    {"GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com"},
		"ollama":    {"OLLAMA_API_KEY", "OLLAMA_HOST", "ollama.com"},
	} {
		t.Setenv(c.keyEnv, "the-vendors-key")
		t.Setenv(c.urlEnv, "https://gateway.example/v1")
		send := func(host string, opts ...provider.Option) (headers, hint string) {
			server := new(refuser)
			opts = append(opts, openai.WithHTTPClient(&http.Client{Transport: server}))
			_, err := client(api, "https://"+host, opts...).Complete(t.Context(), ask())
			failure, _ := errors.AsType[*llm.Error](err)
			return server.headers, failure.Hint
		}
		for host, gets := range map[string]bool{
			c.vendor: true, "localhost:8080": true, "[::1]": true, "gateway.example": true,
			"other.example": false, c.vendor + ".example": false, c.vendor + "@other.example": false, "notollama.com": false,
		} {
			if headers, hint := send(host); strings.Contains(headers, "the-vendors-key") != gets || strings.Contains(hint, "key_env") == gets {
				t.Errorf("%s at %s: %s, with the hint %q", api, host, headers, hint)
			}
		}
		if headers, _ := send("other.example", openai.WithKey("its-own-key")); !strings.Contains(headers, "its-own-key") {
			t.Errorf("%s: %s", api, headers)
		}
	}
}
