package provider_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/provider"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

var apis = map[string]provider.API{"openai": provider.Chat, "responses": provider.Responses, "anthropic": provider.Anthropic, "gemini": provider.Gemini, "ollama": provider.Ollama}

func TestMain(m *testing.M) {
	for _, vendor := range []string{"OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA"} {
		_ = os.Unsetenv(vendor + "_API_KEY")
	}
	_ = os.Setenv("OLLAMA_HOST", nowhere)
	os.Exit(m.Run())
}

func client(api, url string, opts ...provider.Option) *provider.Client {
	return provider.New(apis[api], "m", append([]provider.Option{openai.WithBaseURL(url)}, opts...))
}

func user(text string) llm.Message { return llm.Message{Role: llm.User, Text: text} }

func ask(messages ...llm.Message) llm.Request {
	return llm.Request{Messages: append([]llm.Message{user("Hi")}, messages...)}
}

// said returns the messages that a reply adds to a history.
func said(r llm.Reply, result func(int) llm.Result) []llm.Message {
	out := []llm.Message{{Role: llm.Assistant, Text: r.Text, Calls: r.Calls, Payload: r.Payload}}
	if len(r.Calls) > 0 {
		out = append(out, llm.Message{Role: llm.Tool})
		for i := range r.Calls {
			out[1].Results = append(out[1].Results, result(i))
		}
	}
	return out
}

func journaled(t interface{ Fatal(...any) }, history []llm.Message) (out []llm.Message) {
	data, err := json.Marshal(history)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The server notices that a client has gone only once the body is read.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// transport answers in memory, so a test can name any host and dial none.
type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func through(f transport) provider.Option {
	return openai.WithHTTPClient(&http.Client{Transport: f})
}

func answering(status int, body io.Reader) provider.Option {
	return through(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}, nil
	})
}

const nowhere = "http://127.0.0.1:1"

// sent returns the body that req becomes.
func sent(t *testing.T, api provider.API, model string, req llm.Request, opts ...provider.Option) string {
	t.Helper()
	var body []byte
	opts = append([]provider.Option{openai.WithBaseURL(nowhere), through(func(r *http.Request) (*http.Response, error) {
		body, _ = io.ReadAll(r.Body)
		return nil, io.EOF
	})}, opts...)
	if _, err := provider.New(api, model, opts).Complete(t.Context(), req); body == nil {
		t.Fatal(err)
	}
	return string(body)
}

// failure checks what holds for every error: a line of cause and one of advice.
func failure(t *testing.T, err error, class llm.Class) *llm.Error {
	t.Helper()
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		t.Fatalf("got %v, want an *llm.Error of class %q", err, class)
	}
	if e.Class != class || e.Message == "" || e.Hint == "" || strings.ContainsAny(e.Message+e.Hint, "\r\n\x1b") {
		t.Fatalf("got %#v, want class %q with a line each of cause and hint", e, class)
	}
	return e
}

// contains checks for each part, or for its absence if it starts with "!".
func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			t.Errorf("want %s in\n%s", part, got)
		}
	}
}
