package provider_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func FuzzChatStream(f *testing.F)      { fuzzStream(f, "openai") }
func FuzzResponsesStream(f *testing.F) { fuzzStream(f, "responses") }
func FuzzAnthropicStream(f *testing.F) { fuzzStream(f, "anthropic") }
func FuzzGeminiStream(f *testing.F)    { fuzzStream(f, "gemini") }
func FuzzOllamaStream(f *testing.F)    { fuzzStream(f, "ollama") }

// Whatever comes is a classified error, or a reply that makes a well-formed next
// request, the same before and after a trip through JSON. Give -fuzztime a count, such
// as 50000x: when a duration runs out, Go 1.26 can see that before it has stopped its
// workers, and then fails the target with "context deadline exceeded" and no input.
func fuzzStream(f *testing.F, api string) {
	for _, fixture := range fixtures(f, api) {
		f.Add(fixture.body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		req := ask()
		req.OnText = func(delta string) {
			if delta == "" {
				t.Error("an empty delta")
			}
		}
		reply, err := client(api, nowhere, openai.WithStreaming(true), answering(http.StatusOK, bytes.NewReader(body))).Complete(t.Context(), req)
		if e, ok := errors.AsType[*llm.Error](err); ok {
			_ = failure(t, err, e.Class)
			return
		} else if err != nil {
			t.Fatalf("unclassified: %v", err)
		}
		history := said(reply, func(int) llm.Result { return llm.Result{} })
		live, resumed := sent(t, apis[api], "m", ask(history...)), sent(t, apis[api], "m", ask(journaled(t, history)...))
		if live != resumed || !jsontext.Value(live).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("live:    %s\nresumed: %s", live, resumed)
		}
	})
}

func BenchmarkChatStream(b *testing.B) {
	body := strings.Repeat(`data: {"id":"c","object":"chat.completion.chunk","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}`+"\n\n", 1000) + "data: [DONE]\n\n"
	c := client("openai", nowhere, through(func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		_, _ = w.WriteString(body)
		return w.Result(), nil
	}))
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if _, err := c.Complete(b.Context(), ask()); err != nil {
			b.Fatal(err)
		}
	}
}
