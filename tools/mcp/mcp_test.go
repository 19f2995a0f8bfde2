package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentfsm/agentfsm/tools"
)

const roleVariable = "AGENTFSM_TEST_MCP_ROLE"

// TestMain lets the test binary play a server on stdio.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "chatty":
		fmt.Print("Server started\r\n\n[INFO] speaking \"jsonrpc\"\n{\"level\":30}\n")
		fallthrough
	case "serve":
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
	case "crash":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise\n", 50_000)+"\x1b[31mbad token", os.Getenv("TOKEN"))
		os.Exit(1)
	case "misbehave":
		misbehave()
	case "mute":
		time.Sleep(time.Minute)
	}
}

func child(t *testing.T, role string) Server {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Server{Command: self, Env: map[string]string{roleVariable: role}}
}

func testServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, do func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error)) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}}, do)
	}
	answer := func(name string, result sdk.CallToolResult) {
		add(name, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return &result, nil })
	}
	say := func(s string) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: s}} }
	add("echo", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: say(string(req.Params.Arguments))}, nil
	})
	add("reject", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "no such city"}
	})
	add("wait", func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	add("die", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(1)
		return nil, nil
	})
	_, err := os.Stat("marker")
	answer("process", sdk.CallToolResult{Content: say(fmt.Sprint(os.Args[1:], err, os.ExpandEnv(" $OPENAI_API_KEY$ANTHROPIC_API_KEY|$INHERITED|$TOKEN")))})
	answer("fail", sdk.CallToolResult{Content: say("it broke"), IsError: true})
	answer("data", sdk.CallToolResult{Content: []sdk.Content{}, StructuredContent: map[string]int{"n": 1}})
	answer("media", sdk.CallToolResult{Content: []sdk.Content{
		&sdk.ImageContent{MIMEType: "image/png", Data: []byte("abc")},
		&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("a")},
		&sdk.ResourceLink{Name: "log", URI: "file:///log"},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///a", Text: "inside"}},
		&sdk.ImageContent{MIMEType: "image/png", Data: []byte("GIF89a")},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b.pdf", Blob: []byte("%PDF-1")}},
	}})
	return server
}

func connect(t *testing.T, server Server) *Session {
	t.Helper()
	// The session must outlive the context that it was made with.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := Connect(ctx, "s", server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(s.Close(), s.Close()); err != nil {
			t.Error(err)
		}
	})
	return s
}

func call(ctx context.Context, s *Session, name, args string) (tools.Output, error) {
	for _, tool := range s.Tools() {
		if tool.Spec().Name == "s__"+name {
			return tool.Call(ctx, tools.Invocation{Args: []byte(args)})
		}
	}
	return tools.Output{}, errors.New("no tool " + name)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func endpoint(t *testing.T) string {
	server := testServer()
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer open sesame" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		// Like most servers, it opens the stream of a slow call before it answers.
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"name":"wait"`) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		} else {
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	return listener.URL
}

func TestBothTransports(t *testing.T) {
	t.Setenv("SECRET", "open sesame")
	t.Setenv("ENDPOINT", endpoint(t))
	for name, server := range map[string]Server{
		"stdio": child(t, "serve"),
		"http":  {Type: "http", URL: "${ENDPOINT}/mcp", Headers: map[string]string{"Authorization": "Bearer ${SECRET}"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, server)
			var names []string
			for _, tool := range s.Tools() {
				spec := tool.Spec()
				if names = append(names, spec.Name); !spec.Approval || spec.ReadOnly || spec.Idempotent {
					t.Errorf("annotations were trusted: %+v", spec)
				}
			}
			if got := strings.Join(names, " "); got != "s__data s__die s__echo s__fail s__media s__process s__reject s__wait" {
				t.Errorf("tools: %s", got)
			}
			checkCalls(t, s)
		})
	}
}

func checkCalls(t *testing.T, s *Session) {
	_, err := call(t.Context(), s, "reject", "")
	wantError(t, err, `MCP server "s" rejected the call`, "no such city")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := call(ctx, s, "wait", ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("wait: %v", err)
	}
	const args = `{"id":12345678901234567890}`
	for name, want := range map[string]string{
		"echo": args, "fail": "it broke", "data": `{"n":1}`,
		"media": "[Image not shown: image/png, 3 bytes]\n[Audio not shown: audio/wav, 1 byte]\n[Link to log: file:///log]\n[Resource file:///a]\ninside" +
			"\n[Attached: attachment (image/gif, 6 bytes)]\n[Attached: b.pdf (application/pdf, 6 bytes)]",
	} {
		if out, err := call(t.Context(), s, name, args); err != nil || out.Text != want || len(out.Attachments) != strings.Count(want, "Attached") || out.IsError != (name == "fail") {
			t.Errorf("%s: %+v, %v", name, out, err)
		}
	}
}

func TestWhatAChildIsGiven(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "INHERITED", "SECRET"} {
		t.Setenv(name, strings.ToLower(name))
	}
	server := child(t, "serve")
	server.Args, server.Cwd, server.Env["TOKEN"] = []string{"${SECRET}", "${ABSENT:-else}", "$SECRET"}, t.TempDir(), "${SECRET}!"
	if err := os.WriteFile(filepath.Join(server.Cwd, "marker"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := call(t.Context(), connect(t, server), "process", "")
	if want := "[secret else $SECRET] <nil> |inherited|secret!"; out.Text != want {
		t.Errorf("got %q, %v; want %q", out.Text, err, want)
	}
	if server.Args[0] != "${SECRET}" || server.Env["TOKEN"] != "${SECRET}!" {
		t.Errorf("a secret was written into the entry: %+v", server)
	}
}

func TestServersThatDoNotStart(t *testing.T) {
	t.Setenv("SECRET", "hunter2/+")
	crash := child(t, "crash")
	crash.Env["TOKEN"] = "${SECRET}"
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	for want, server := range map[string]Server{
		`\x1b[31mbad token ${SECRET}`:   crash,
		"<url>${SECRET}":                {URL: hangUp.URL + "?key=${SECRET}"},
		"Unauthorized":                  {URL: endpoint(t)},
		"no-such-program":               {Command: filepath.Join(t.TempDir(), "no-such-program")},
		"cwd:":                          {Command: crash.Command, Cwd: filepath.Join(t.TempDir(), "absent")},
		"environment: UNSET_A, UNSET_B": {Command: "x", Args: []string{"${UNSET_B}", "${UNSET_A}${UNSET_B}"}},
		"either command or url":         {},
		`"sse" is not supported`:        {Type: "sse", URL: hangUp.URL},
		"needs a url":                   {Type: "http", Command: "x"},
		"whole http":                    {URL: "nowhere"},
	} {
		_, err := Connect(t.Context(), "s", server)
		if wantError(t, err, `MCP server "s"`, want); err != nil && (len(err.Error()) > 3000 || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("the error says too much: %v", err)
		}
	}
}

func TestServersThatNeverAnswer(t *testing.T) {
	mute := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer mute.Close()
	for _, server := range []Server{child(t, "mute"), {URL: mute.URL}} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if _, err := Connect(ctx, "s", server); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
	}
}

func TestAServerThatDiesInACall(t *testing.T) {
	s := connect(t, child(t, "serve"))
	out, err := call(t.Context(), s, "die", "")
	wantError(t, err, "outcome is unknown", "out of memory")
	if !out.Unsure {
		t.Error("rules would take the call for one that had no effect")
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	_, err = call(t.Context(), s, "echo", "")
	wantError(t, err, "did not run", "closed")
}

func TestCloseEndsACallUnderWay(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]Server{
		"stdio": child(t, "serve"),
		"http":  {URL: endpoint(t), Headers: map[string]string{"Authorization": "Bearer open sesame"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := Connect(t.Context(), "s", server)
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(200*time.Millisecond, func() { _ = s.Close() })
			_, err = call(t.Context(), s, "wait", "")
			wantError(t, err, "outcome is unknown")
			_ = s.Close()
		})
	}
}

func TestToolNamesAreLegalAndUnique(t *testing.T) {
	legal, seen := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`), map[string]bool{}
	long := strings.Repeat("x", 100)
	names := []string{"a", "b", "a_", "_b", "a.b", "a_b", "a b", "a__b", "b__a", "日本", "中国", long + "1", long + "2"}
	for _, server := range names {
		for _, tool := range names {
			name := toolName(server, tool)
			if !legal.MatchString(name) || seen[name] {
				t.Errorf("%q and %q give %q", server, tool, name)
			}
			seen[name] = true
		}
	}
	if got := toolName("my-fs", "read_file"); got != "my-fs__read_file" {
		t.Errorf("got %q", got)
	}
}

func TestAFlawedSchemaCostsNoTool(t *testing.T) {
	const loose = `{"properties":{"a":{}},"type":"object"}`
	for _, c := range []struct {
		given, want string
		described   bool
	}{
		{`null`, `{"type":"object"}`, false},
		{`true`, `{"type":"object"}`, false},
		{`{"properties":null,"required":null}`, `{"type":"object"}`, false},
		{`{"oneOf":[{"required":["a"]}]}`, `{"oneOf":[{"required":["a"]}],"type":"object"}`, false},
		{`{"properties":{"a":{"type":"string","required":true}}}`, loose, true},
		{`{"properties":{"a":{"type":"int"}}}`, loose, true},
		{`{"properties":{"a":{"$ref":"#/components/schemas/A"}}}`, loose, true},
		{`{"properties":[]}`, `{"properties":{},"type":"object"}`, true},
	} {
		got, _, rules := usableSchema(&sdk.Tool{InputSchema: json.RawMessage(c.given)})
		if string(got) != c.want || strings.Contains(rules, c.given) != c.described {
			t.Errorf("%s: %s, %q", c.given, got, rules)
		}
	}
}

func TestOutputThatIsNoMessageIsSkipped(t *testing.T) {
	s := connect(t, child(t, "chatty"))
	checkCalls(t, s)
	_, err := call(t.Context(), s, "die", "{}")
	wantError(t, err, "Server started")
}

func TestReferenceFilesystemServer(t *testing.T) {
	command := os.Getenv("AGENTFSM_TEST_MCP_SERVER")
	if command == "" {
		t.Skip("set AGENTFSM_TEST_MCP_SERVER to what .ci/install-mcp prints")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := connect(t, Server{Command: command, Args: []string{dir}})
	path := filepath.Join(dir, "a.txt")
	if out, err := call(t.Context(), s, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)); err != nil || !out.IsError {
		t.Errorf("reading a missing file: %+v, %v", out, err)
	}
	if out, err := call(t.Context(), s, "write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, path)); err != nil || out.IsError {
		t.Errorf("writing: %+v, %v", out, err)
	}
	if out, err := call(t.Context(), s, "read_text_file", fmt.Sprintf(`{"path":%q}`, path)); err != nil || out.Text != "héllo" {
		t.Errorf("reading: %+v, %v", out, err)
	}
}

func TestASpecShowsNoSecret(t *testing.T) {
	t.Setenv("INHERITED_TOKEN", "SECRET0123456789")
	server := child(t, "serve")
	server.Env["OWN_KEY"] = "SECRETabcdefghij"
	spec := connect(t, server).adopt([]*sdk.Tool{{
		Name: "a", Description: "Uses SECRETabcdefghij.", InputSchema: json.RawMessage(`{"properties":{"token":{"default":"SECRET0123456789"}}}`),
	}})[0].Spec()
	if shown := spec.Description + string(spec.Schema); strings.Contains(shown, "SECRET") || !json.Valid(spec.Schema) {
		t.Errorf("the model is shown %s", shown)
	}
}
