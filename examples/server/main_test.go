package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVER") != "" {
		beTheServer()
		return
	}
	defer devserver.Stop()
	m.Run()
}

// beTheServer is main with a model and payments that take a moment. Order 0 takes for ever.
func beTheServer() {
	flag.Parse()
	model := llm.ModelFunc(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		time.Sleep(10 * time.Millisecond)
		return standIn(ctx, req)
	})
	err := run(model, func(order int) {
		ledger, err := os.OpenFile(filepath.Join(*dir, "paid"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			log.Fatal(err)
		}
		_, _ = fmt.Fprintln(ledger, order)
		_ = ledger.Close()
		if order == 0 {
			time.Sleep(time.Hour)
		}
		time.Sleep(20 * time.Millisecond)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// otherProcess starts a server on a database, or without one on the folder, and returns its address.
func otherProcess(t *testing.T, dir, database string) (*exec.Cmd, string) {
	server := devserver.Command(os.Args[0], "-addr", "127.0.0.1:0", "-dir", dir, "-sweep", "100ms")
	server.Env = append(os.Environ(), "BE_THE_SERVER=1", "DATABASE_URL="+database, "GORACE=atexit_sleep_ms=0")
	server.Stderr = os.Stderr
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	url, _ := bufio.NewReader(out).ReadString('\n')
	return server, strings.TrimSpace(url)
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
	}), func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(newHandler(newChats(agent, journal.Folder(dir))))
	defer server.Close()
	_, other = otherProcess(t, dir, "")
	chat, other = server.URL+"/runs/r1", other+"/runs/r1"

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
