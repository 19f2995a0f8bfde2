package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/llm"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVER") != "" {
		main()
	}
	os.Exit(m.Run())
}

// otherProcess starts a server on the same folder, and returns its address.
func otherProcess(t *testing.T, dir string) string {
	server := exec.Command(os.Args[0], "-addr", "127.0.0.1:0", "-dir", dir)
	server.Env = append(os.Environ(), "BE_THE_SERVER=1")
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	url, _ := bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(url)
}

// post sends a text, with a file if one is given. It checks the response's status and
// streamed text, and returns its last line.
func post(t *testing.T, url, text, file string, status int, want string) (last line) {
	t.Helper()
	body, kind := bytes.NewBufferString(text), "text/plain"
	if file != "" {
		body.Reset()
		form := multipart.NewWriter(body)
		_ = form.WriteField("text", text)
		part, _ := form.CreateFormFile("file", "broken.png")
		_, _ = part.Write([]byte(file))
		_ = form.Close()
		kind = form.FormDataContentType()
	}
	response, err := http.Post(url, kind, body)
	if err != nil {
		t.Error(err)
		return last
	}
	defer func() { _ = response.Body.Close() }()
	streamed := ""
	for dec := json.NewDecoder(response.Body); dec.Decode(&last) == nil && last.Result == nil; {
		streamed += last.Text
	}
	if response.StatusCode != status || streamed != want || last.Error != "" {
		t.Errorf("%q got %s, %q and %q; want %d and %q", text, response.Status, streamed, last.Error, status, want)
	}
	return last
}

func TestASupportChat(t *testing.T) {
	dir := t.TempDir()
	var chat, other string
	// While the model works on the first message, the customer sends a second.
	agent, err := newAgent(llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Messages) == 1 {
			post(t, chat, "It came broken.", "", http.StatusAccepted, "")
			post(t, other+"/approve", "1.1", "", http.StatusConflict, "")
		}
		return standIn(ctx, req)
	}))
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(newHandler(agent, dir))
	defer server.Close()
	chat, other = server.URL+"/runs/r1", otherProcess(t, dir)+"/runs/r1"

	post(t, chat, "Refund order 7.", "no picture", http.StatusBadRequest, "")
	post(t, other+"/approve", "1.1", "", http.StatusNotFound, "")
	paused := post(t, chat, "Refund order 7.", "\x89PNG\r\n\x1a\n", http.StatusOK, "I see broken.png. One moment.")
	if paused.Result == nil || len(paused.Result.Waiting) != 1 {
		t.Fatalf("the first turn ended on %+v", paused)
	}
	post(t, chat, "To my card.", "", http.StatusAccepted, "")
	post(t, other+"/approve", paused.Result.Waiting[0].ID, "", http.StatusOK, "Order 7 is refunded. Noted: It came broken. Noted: To my card.")
	post(t, other+"/approve", paused.Result.Waiting[0].ID, "", http.StatusNotFound, "")
	post(t, chat, "Thanks.", "", http.StatusOK, "Noted: Thanks.")

	// A crash has left this chat's journal empty.
	if err := os.WriteFile(dir+"/r2.jsonl", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	post(t, strings.Replace(other, "r1", "r2", 1), "Hello.", "", http.StatusOK, "Noted: Hello.")
}
