package provider_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/openai"
)

type fixture struct {
	name   string
	status int
	header http.Header
	body   []byte
	next   []string
	want   struct {
		Reply llm.Reply
		Error *struct {
			Class      llm.Class
			Says, Hint string
			RetryAfter string `json:"retry_after"`
		}
	}
}

func fixtures(t testing.TB, api string) (out []fixture) {
	paths, _ := filepath.Glob(filepath.Join("..", "..", "fixtures", "providers", api, "*.txtar"))
	if len(paths) == 0 {
		t.Fatalf("no fixtures for %s", api)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		resp, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(archive.Files[0].Data)), nil)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		f := fixture{name: filepath.Base(path), status: resp.StatusCode, header: resp.Header}
		f.body, _ = io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if err := json.Unmarshal(archive.Files[1].Data, &f.want); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if len(archive.Files) > 2 {
			f.next = strings.Split(strings.TrimSpace(string(archive.Files[2].Data)), "\n")
		}
		out = append(out, f)
	}
	return out
}

// Each fixture must read the same whichever way it was asked for, and however
// its bytes and lines are cut.
func TestFixtures(t *testing.T) {
	framings := map[string]func(string) io.Reader{
		"as it is": func(s string) io.Reader { return strings.NewReader(s) },
		"CRLF by byte": func(s string) io.Reader {
			return iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(s, "\n", "\r\n")))
		},
		"CR":         func(s string) io.Reader { return strings.NewReader(strings.ReplaceAll(s, "\n", "\r")) },
		"no gaps":    func(s string) io.Reader { return strings.NewReader(strings.ReplaceAll(s, "\n\n", "\n")) },
		"no spaces":  func(s string) io.Reader { return strings.NewReader(strings.ReplaceAll(s, "data: ", "data:")) },
		"BOM":        func(s string) io.Reader { return strings.NewReader("\ufeff" + s) },
		"kept alive": func(s string) io.Reader { return strings.NewReader("\n \n" + s) },
	}
	for api := range apis {
		for _, f := range fixtures(t, api) {
			for how, frame := range framings {
				t.Run(api+"/"+f.name+"/"+how, func(t *testing.T) {
					f.play(t, api, frame(string(f.body)), true)
					f.play(t, api, frame(string(f.body)), false)
				})
			}
		}
	}
}

func (f fixture) play(t *testing.T, api string, body io.Reader, stream bool) {
	requests, streamed := 0, ""
	req := ask()
	req.OnText = func(delta string) { streamed += delta }
	reply, err := client(api, nowhere, openai.WithMaxTokens(100), openai.WithStreaming(stream), through(func(*http.Request) (*http.Response, error) {
		requests++
		return &http.Response{StatusCode: f.status, Header: f.header, Body: io.NopCloser(body)}, nil
	})).Complete(t.Context(), req)
	if requests != 1 {
		t.Errorf("made %d requests", requests)
	}
	if diff := cmp.Diff(f.want.Reply, reply, cmpopts.IgnoreTypes(&llm.Payload{})); diff != "" {
		t.Errorf("reply (-want +got):\n%s", diff)
	}
	if want := f.want.Error; want != nil {
		e := failure(t, err, want.Class)
		contains(t, e.Message, want.Says)
		contains(t, e.Hint, want.Hint)
		if delay, _ := time.ParseDuration(want.RetryAfter); e.RetryAfter != delay {
			t.Errorf("delay %v, want %v", e.RetryAfter, delay)
		}
		return
	}
	if err != nil || stream && streamed != reply.Text {
		t.Fatalf("error %v, streamed %q", err, streamed)
	}
	history := journaled(t, said(reply, func(int) llm.Result { return llm.Result{Text: "ok"} }))
	contains(t, sent(t, apis[api], "m", ask(history...)), f.next...)
}
