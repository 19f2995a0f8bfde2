package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/tools"
)

// respond answers for a server with one tool, t, which says "fine".
func respond(message []byte) string {
	var m struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(message, &m) != nil || m.ID == nil {
		return ""
	}
	answer := map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`,
		"tools/list": `"result":{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`,
		"tools/call": `"result":{"content":[{"type":"text","text":"fine"}]}`,
	}[m.Method]
	if answer == "" {
		answer = `"error":{"code":-32601,"message":"no"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", m.ID, answer)
}

// misbehave serves on stdio, and does what a call's arguments tell it to.
func misbehave() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer := respond(lines.Bytes())
		switch line := lines.Text(); {
		case strings.Contains(line, "crash"):
			os.Exit(1)
		case strings.Contains(line, "hang"):
			time.Sleep(time.Minute)
		case strings.Contains(line, "garble"):
			answer = strings.Replace(answer, `"fine"`, "NaN", 1)
		case strings.Contains(line, "chatter"):
			fmt.Printf(`{"level":"debug","request":%s}`+"\n", line)
		}
		fmt.Print(answer)
	}
}

func wantFine(t *testing.T, s *Session, args string) {
	t.Helper()
	if out, err := call(t.Context(), s, "t", args); err != nil || out.Text != "fine" {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestABadExchangeCostsOneCall(t *testing.T) {
	t.Parallel()
	s := connect(t, child(t, "misbehave"))
	wantFine(t, s, `{"do":"chatter"}`)
	for _, fault := range []string{"crash", "garble", "hang", "crash"} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := call(ctx, s, "t", `{"do":"`+fault+`"}`)
		cancel()
		wantError(t, err, "outcome is unknown")
		wantFine(t, s, "{}")
	}
}

func TestACallThatNeverRanIsNotUnknown(t *testing.T) {
	var session, status, ran atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&message)
		current := fmt.Sprint(session.Load())
		if strings.Contains(string(message), "tools/call") {
			if r.Header.Get("Mcp-Session-Id") != current {
				http.Error(w, "No valid session ID", map[string]int{"1": 404, "2": 400}[current])
				return
			}
			ran.Add(1)
			if code := status.Swap(0); code != 0 {
				w.WriteHeader(int(code))
				return
			}
		}
		w.Header().Set("Mcp-Session-Id", current)
		w.Header().Set("Content-Type", "application/json")
		if respond(message) == "" {
			w.WriteHeader(http.StatusAccepted)
		}
		fmt.Fprint(w, respond(message))
	}))
	defer server.Close()
	s, err := Connect(t.Context(), "s", Server{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()

	for range 2 {
		session.Add(1)
		wantFine(t, s, "{}")
	}
	for code, says := range map[int32]string{400: "did not run", 401: "did not run", 429: "did not run", 500: "outcome is unknown", 502: "outcome is unknown"} {
		ran.Store(0)
		status.Store(code)
		_, err := call(t.Context(), s, "t", "{}")
		wantError(t, err, says)
		if ran.Load() != 1 {
			t.Errorf("after a %d the call was sent %d times", code, ran.Load())
		}
		wantFine(t, s, "{}")
	}
	server.Close()
	// The first call may go out on a connection whose end has not been noticed.
	_, _ = call(t.Context(), s, "t", "{}")
	_, err = call(t.Context(), s, "t", "{}")
	wantError(t, err, "did not run")
}

func TestArgumentNamesAreMappedBothWays(t *testing.T) {
	s := connect(t, child(t, "serve"))
	long := strings.Repeat("n", 70)
	tool := s.adopt([]*sdk.Tool{{Name: "echo", InputSchema: json.RawMessage(
		`{"properties":{"$top":{},"ids[]":{},"ids__":{},"` + long + `":{}},"required":["$top"],"anyOf":[{"properties":{"a b":{}}}]}`)}})[0]
	var shown struct {
		Properties map[string]struct{}
		Required   []string
	}
	if err := json.Unmarshal(tool.Spec().Schema, &shown); err != nil || shown.Required[0] != "_top" || !strings.Contains(string(tool.Spec().Schema), `"a_b"`) {
		t.Fatalf("%s: %v", tool.Spec().Schema, err)
	}
	args := `{"a_b":12345678901234567890`
	for name := range shown.Properties {
		if illegalInArgument.MatchString(name) || len(name) > maxName {
			t.Errorf("the model sees %q", name)
		}
		args += `,"` + name + `":1`
	}
	out, err := tool.Call(t.Context(), tools.Invocation{Args: []byte(args + "}")})
	if want := `{"$top":1,"a b":12345678901234567890,"ids[]":1,"ids__":1,"` + long + `":1}`; err != nil || out.Text != want {
		t.Errorf("the server got %s, %v", out.Text, err)
	}
}

func TestLiteralSecretsReachNoError(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for want, s := range map[string]Server{
		`Post "<url>`: {URL: "http://SECRETuser@" + host + "/s/SECRET0123456789/mcp?t=SECRET%2Fquery"},
		"<args.3> <args.4>": {
			Command: "sh",
			Args: []string{"-c", `echo "$@" $PIN ${AUTH#* } $DB >&2`, "sh", "--verbose", "/srv/Documents",
				"--api-key", "SECRETflag", "--token=SECRETjoined", "sk-SECRET0123456789", "postgres://me:SECRETword@db/x"},
			Env: map[string]string{"PIN": "SECRETvalue", "AUTH": "Bearer SECRETpart", "DB": "SECRETmixed${HOME}"},
		},
	} {
		if _, err := exec.LookPath("sh"); err != nil && s.Command != "" {
			continue
		}
		_, err := Connect(t.Context(), "s", s)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "SECRET") {
			t.Error(err)
		}
	}
}
