package openai_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func TestOptionsReachTheServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", " from-env\n")
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Hi")))
	defer server.Close()
	opts := []openai.Option{
		openai.WithBaseURL(server.URL), openai.WithHTTPClient(&http.Client{}), openai.WithHeader("X-Team", "a"),
		openai.WithExtraBody("top_p", []byte("0.25")), openai.WithMaxTokens(77), openai.WithTemperature(0.5),
		openai.WithReasoningEffort("low"), openai.WithStreaming(true), openai.WithIdleTimeout(time.Hour),
	}
	for i, c := range []struct {
		model    llm.Describer
		api, key string
	}{
		{openai.New("m", opts...), "openai", "Bearer from-env"},
		{openai.NewResponses("m", append(opts, openai.WithKey("given"))...), "responses", "Bearer given"},
		{openai.New("m", append(opts, openai.WithKey(""))...), "openai", ""},
	} {
		if got, want := c.model.Describe(), (llm.ModelInfo{API: c.api, Name: "m", BaseURL: server.URL}); got != want {
			t.Errorf("Describe() = %+v, want %+v", got, want)
		}
		if _, err := c.model.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hi"}}}); err != nil {
			t.Fatal(err)
		}
		got := server.Requests()[i]
		if got.Header.Get("Authorization") != c.key || got.Header.Get("X-Team") != "a" {
			t.Errorf("headers %v, want the key %q", got.Header, c.key)
		}
		for _, part := range []string{`"top_p":0.25`, `tokens":77`, `"temperature":0.5`, `effort":"low"`, `"stream":true`} {
			if !strings.Contains(string(got.Body), part) {
				t.Errorf("no %s in %s", part, got.Body)
			}
		}
	}
}
