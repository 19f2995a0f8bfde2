package viewer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

func TestLoopbackAddress(t *testing.T) {
	for addr, want := range map[string]string{
		"0": "127.0.0.1:0", "8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "LocalHost:1": "127.0.0.1:1",
		"127.0.0.2:1": "127.0.0.2:1", "[::1]:1": "[::1]:1",
		"0.0.0.0:1": "", "[::]:1": "", "192.0.2.1:1": "", "example.test:1": "", "localhost": "", "65536": "", "-1": "", "": "",
	} {
		if got, err := LoopbackAddress(addr); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", addr, got, err, want)
		}
	}
}

func request(h http.Handler, method, host, target string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func TestWhoIsAnswered(t *testing.T) {
	h := open(t, looping).Handler()
	for host, want := range map[string]int{
		"127.0.0.1:80": 200, "localhost:9": 200, "localhost": 200, "[::1]:80": 200, "[::1]": 200,
		"": 403, "example.test": 403, "localhost.example.test:80": 403, "127.0.0.1.example.test": 403, "0.0.0.0:80": 403,
	} {
		for _, path := range []string{"/", "/api/runs"} {
			w := request(h, "GET", host, path)
			if w.Code != want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s for %q: status %d, want %d, with the headers %v", path, host, w.Code, want, w.Header())
			}
		}
	}
	for dest, want := range map[string]int{"document": 200, "script": 403, "empty": 403, "iframe": 403} {
		if w := request(h, "GET", "localhost", "/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", dest); w.Code != want {
			t.Errorf("another site's %s: status %d, want %d", dest, w.Code, want)
		}
	}
}

func TestOnlyThePrintedPathIsServed(t *testing.T) {
	h, path := Private(open(t, looping).Handler())
	_, another := Private(h)
	for target, want := range map[string]int{
		path: 200, path + "api/runs": 200,
		"/": 403, "/api/runs": 403, another: 403, path[:len(path)-2]: 403, "/x/../api/runs": 403,
	} {
		w := request(h, "GET", "localhost", target)
		if w.Code != want || want == 403 && strings.Contains(fmt.Sprint(w.Header(), w.Body), path) {
			t.Errorf("%s: status %d, want %d, and %.80s", target, w.Code, want, w.Body)
		}
	}
}

func TestOnlyTheRunsAreServed(t *testing.T) {
	h := open(t, looping).Handler()
	for _, path := range []string{"/api/runs/0", "/api/runs/..%2fviewer.go", "/viewer.go", "/web/main.js"} {
		if w := request(h, "GET", "localhost", path); w.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, w.Code)
		}
	}
	if w := request(h, "GET", "localhost", "/api/runs?run="+finished); strings.Contains(w.Body.String(), `"timeline"`) {
		t.Error("a file outside the input was served")
	}
	if w := request(h, "POST", "localhost", "/api/runs"); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", w.Code)
	}
}

func TestChangesLieOverThePolicy(t *testing.T) {
	v, err := Open(t.Context(), []string{looping}, nil, guards.Policy{Repeat: guards.RepeatPolicy{Enable: new(true), Threshold: 4}})
	if err != nil {
		t.Fatal(err)
	}
	h := v.Handler()
	for _, c := range []struct {
		changes string
		first   int // the step of the first finding
		said    string
	}{
		{changes: `{"repeated_tool_call_notice":{"enable":false}}`},
		{changes: "", first: 5},
		{changes: `{"language":"ru"}`, first: 5},
		{changes: `{"repeated_tool_call_notice":{"threshold":2}}`, first: 3},
		{changes: `{"repeated_tool_call_notice":{"threshold":2.5}}`, first: 4, said: `"repairs":["repeated_tool_call_notice.threshold: `},
		{changes: `{"tools":{"grep":{"polling":true}}}`},
		{changes: `{"budget":{"steps":-1}}`, first: -1, said: "budget.steps: "},
		{changes: `{"a":`, first: -1},
	} {
		w := request(h, "GET", "localhost", "/api/runs?policy="+url.QueryEscape(c.changes))
		var u struct {
			Overview struct{ Runs []replay.Report }
		}
		first := -1
		if json.Unmarshal(w.Body.Bytes(), &u) == nil && w.Code == http.StatusOK {
			if first = 0; len(u.Overview.Runs[0].Findings) > 0 {
				first = u.Overview.Runs[0].Findings[0].Step
			}
		}
		if first != c.first || !strings.Contains(w.Body.String(), c.said) {
			t.Errorf("%s: the first finding is at step %d, want %d and %q in %.200s", c.changes, first, c.first, c.said, w.Body)
		}
	}
}
