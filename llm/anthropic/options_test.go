package anthropic_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func TestOptionsReachTheServer(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", " from-env\n")
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Hi")))
	defer server.Close()
	opts := []anthropic.Option{
		anthropic.WithBaseURL(server.URL), anthropic.WithHTTPClient(&http.Client{}), anthropic.WithHeader("X-Team", "a"),
		anthropic.WithExtraBody("top_p", []byte("0.25")), anthropic.WithMaxTokens(77), anthropic.WithTemperature(0.5),
		anthropic.WithReasoningEffort("low"), anthropic.WithStreaming(true), anthropic.WithIdleTimeout(time.Hour),
	}
	for i, c := range []struct {
		model    llm.Describer
		api, key string
	}{
		{anthropic.New("m", opts...), "anthropic", "from-env"},
		{anthropic.New("m", append(opts, anthropic.WithKey("given"))...), "anthropic", "given"},
	} {
		if got, want := c.model.Describe(), (llm.ModelInfo{API: c.api, Name: "m", BaseURL: server.URL}); got != want {
			t.Errorf("Describe() = %+v, want %+v", got, want)
		}
		if _, err := c.model.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hi"}}}); err != nil {
			t.Fatal(err)
		}
		got := server.Requests()[i]
		if got.Header.Get("X-Api-Key") != c.key || got.Header.Get("X-Team") != "a" {
			t.Errorf("headers %v, want the key %q", got.Header, c.key)
		}
		for _, part := range []string{`"top_p":0.25`, `tokens":77`, `"temperature":0.5`, `effort":"low"`, `"stream":true`} {
			if !strings.Contains(string(got.Body), part) {
				t.Errorf("no %s in %s", part, got.Body)
			}
		}
	}
}
