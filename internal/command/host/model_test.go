package host

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/internal/base/environ"
	"github.com/agentfsm/agentfsm/internal/command/config"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func mustModel(t *testing.T, m config.Model) llm.Model {
	t.Helper()
	model, err := newModel(m)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestAKeyIsKeptFromChildrenButNotFromOtherModels(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "first")
	t.Setenv("GATEWAY_KEY", "second")
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Hello.")))
	defer server.Close()
	for _, c := range [][2]string{{"OPENAI_API_KEY", "first"}, {"", "first"}, {"GATEWAY_KEY", "second"}, {"GATEWAY_KEY", "second"}} {
		model := mustModel(t, config.Model{Name: "openai:m", BaseURL: server.URL, KeyEnv: c[0]})
		if _, err := model.Complete(t.Context(), llm.Request{}); err != nil {
			t.Fatal(err)
		}
		requests := server.Requests()
		if got := requests[len(requests)-1].Header.Get("Authorization"); got != "Bearer "+c[1] {
			t.Errorf("with key_env %q, sent %q", c[0], got)
		}
	}
	t.Setenv("HEADER_KEY", "third")
	t.Setenv("HEADER_PASSWORD", "fourth")
	mustModel(t, config.Model{Name: "openai:m", BaseURL: server.URL, Headers: map[string]string{"Api-Key": "${HEADER_KEY}", "X-Password": "${HEADER_PASSWORD}"}})
	if slices.Contains(environ.WithoutKeys(), "GATEWAY_KEY=second") || slices.Contains(environ.WithoutKeys(), "HEADER_KEY=third") || slices.Contains(environ.WithoutKeys(), "HEADER_PASSWORD=fourth") {
		t.Error("children inherit the key")
	}
}

func TestVariablesReachNoErrorOrJournal(t *testing.T) {
	t.Setenv("IN_PATH", "SECRET-1")
	t.Setenv("IN_HEADER", "SECRET-2")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.Path+" is not for "+r.Header.Get("X-Team"), http.StatusNotFound)
	}))
	defer server.Close()
	model := mustModel(t, config.Model{Name: "openai:m", BaseURL: server.URL + "/${IN_PATH}/v1", Headers: map[string]string{"X-Team": "${IN_HEADER}"}})
	_, err := model.Complete(t.Context(), llm.Request{})
	if err == nil || strings.Contains(err.Error(), "SECRET") || !strings.Contains(err.Error(), "${IN_HEADER}") {
		t.Errorf("got %v", err)
	}
	if got := model.(llm.Describer).Describe().BaseURL; got != server.URL+"/${IN_PATH}/v1" {
		t.Errorf("described as %s", got)
	}
}
