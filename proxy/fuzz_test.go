package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var fuzzPaths = []string{chatPath, "/v1/responses", "/v1/messages", "/v1beta/models/m:streamGenerateContent", "/api/chat"}

const fuzzTools = `"tools":[{"name":"a"}],`

var fuzzRequests = []string{
	`{` + fuzzTools + `"messages":[{"role":"user","content":"Go."}` + strings.Repeat(
		`,{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"a","arguments":"{}"}}]},{"role":"tool","tool_call_id":"1","content":"r"}`, 3) + `]}`,
	`{` + fuzzTools + `"input":[{"role":"user","content":"Go."}` + strings.Repeat(
		`,{"type":"reasoning"},{"type":"function_call","call_id":"1","name":"a"},{"type":"function_call_output","call_id":"1","output":[]}`, 3) + `]}`,
	`{` + fuzzTools + `"messages":[{"role":"user","content":"Go."}` + strings.Repeat(
		`,{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"a","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"1"}]}`, 3) + `]}`,
	`{` + fuzzTools + `"contents":[{"parts":[{"text":"Go."}]}` + strings.Repeat(
		`,{"role":"model","parts":[{"functionCall":{"name":"a"}}]},{"role":"user","parts":[{"functionResponse":{"name":"a","response":{}}}]}`, 3) + `]}`,
	`{` + fuzzTools + `"messages":[{"role":"user","content":"Go."}` + strings.Repeat(
		`,{"role":"assistant","tool_calls":[{"function":{"name":"a","arguments":{}}}]},{"role":"tool","tool_name":"a","content":"r"}`, 3) + `]}`,
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// FuzzExchange sends any request, twice, to an upstream that gives any reply. Watching
// must change no byte. Guarding must not panic, fail inside, or damage JSON.
func FuzzExchange(f *testing.F) {
	for api, folder := range []string{"openai", "responses", "anthropic", "gemini", "ollama"} {
		paths, _ := filepath.Glob("../fixtures/providers/" + folder + "/*.txtar")
		for i, path := range paths {
			archive, err := txtar.ParseFile(path)
			must(f, err)
			f.Add(uint8(api+5*(i%3)), fuzzRequests[api], string(archive.Files[0].Data))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, request, reply string) {
		if head, body, found := strings.Cut(reply, "\n\n"); found && strings.HasPrefix(head, "HTTP") {
			reply = body
		}
		o := Options{Upstream: "http://upstream.invalid", HaltWithMessage: true, Watch: choice/5%3 == 0, Policy: policy(t, "nudge: {on_finish: true}")}
		if choice/5%3 == 1 {
			o.Policy = policy(t, "budget: {calls_per_step: 1, steps: 6}")
		}
		o.Store = new(memoryStore)
		h, err := New(o)
		must(t, err)
		h.transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			var sent []byte
			if r.Body != nil {
				sent, _ = io.ReadAll(r.Body)
			}
			if o.Watch && string(sent) != request || json.Valid([]byte(request)) && json.Valid([]byte(reply)) && !json.Valid(sent) {
				t.Errorf("the upstream was sent %s", sent)
			}
			kind := "text/event-stream"
			if strings.HasPrefix(reply, "{") {
				kind = "application/json"
			}
			if strings.HasSuffix(r.URL.Path, "/api/chat") && !json.Valid([]byte(reply)) {
				kind = "application/x-ndjson"
			}
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(reply))}, nil
		})
		for range 2 {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, fuzzPaths[choice%5], strings.NewReader(request))
			r.Host = "localhost"
			h.ServeHTTP(w, r)
			got := w.Body.Bytes()
			if o.Watch && string(got) != reply || bytes.Contains(got, []byte("agentfsm_error")) ||
				strings.HasPrefix(reply, "{") && json.Valid([]byte(reply)) && json.Valid([]byte(request)) && !json.Valid(got) && !bytes.Contains(got, []byte(halted)) {
				t.Errorf("the client got %d %s", w.Code, got)
			}
		}
		must(t, h.Close())
	})
}
