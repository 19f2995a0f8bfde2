//go:build unix

package cli_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func fetch(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func TestAdmin(t *testing.T) {
	port, err := devserver.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	journals, admin := t.TempDir(), "http://127.0.0.1:"+port
	cmd := guarded(t, []llmtest.Turn{llmtest.Call("list_files", `{"path":"PRIVATE"}`), {Reply: llm.Reply{Text: "Done.", Usage: llm.Usage{Output: 5}}}},
		"proxy", "--upstream", "UPSTREAM", "--admin", port, "--journals", journals, "--set", "rules=[{name: no-lists, tool: list_files, action: deny}]")
	agent := exec.Command("sh", "-c", strings.Replace(unguardedAgent("openai", startProxy(t, cmd)+"/v1"), ":m ", ":PRIVATE ", 1))
	defer func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }()
	agent.Dir, agent.Env = cmd.Dir, cmd.Env
	if out, err := agent.Output(); err != nil {
		t.Fatalf("%v after %s", err, out)
	}
	var metrics string
	for _, want := range []string{
		`agentfsm_requests_total{code="200"} 1`, `agentfsm_added_seconds_count 1`, `agentfsm_tokens_total{type="output"} 5`,
		`agentfsm_verdicts_total{action="deny",guard="rule",ignored="false",rule="no-lists"} 1`,
	} {
		// A request is counted just after its client has the reply.
		if !eventually(func() bool {
			_, metrics = fetch(t, admin+"/metrics")
			return strings.Contains(metrics, want+"\n")
		}) || strings.Contains(metrics, "PRIVATE") {
			t.Fatalf("want %s in\n%s", want, metrics)
		}
	}
	healthy, _ := fetch(t, admin+"/healthz")
	_, _ = os.RemoveAll(journals), os.WriteFile(journals, nil, 0o600)
	if broken, _ := fetch(t, admin+"/healthz"); healthy != http.StatusOK || broken != http.StatusServiceUnavailable {
		t.Errorf("the health was %d with a store, and %d without", healthy, broken)
	}
}

func eventually(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			return false
		}
	}
	return true
}

func TestKeep(t *testing.T) {
	journals := t.TempDir()
	u := storeUser{T: t, store: journal.Folder(journals)}
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Done.")))
	u.check(err)
	for _, id := range []string{"old", "new"} {
		_, err := agent.Run(t.Context(), "Go.", fsm.WithJournal(u.store.Journal(id)))
		u.check(err)
		u.check(u.store.Link(t.Context(), id, id))
	}
	u.waitAtProxy("paused", "ada")
	for _, id := range []string{"old", "paused"} {
		u.check(os.Chtimes(filepath.Join(journals, id+".jsonl"), time.Time{}, time.Now().Add(-49*time.Hour)))
	}
	cmd := guarded(t, []llmtest.Turn{llmtest.Say("Done.")}, "proxy", "--upstream", "UPSTREAM", "--journals", journals, "--keep", "2d")
	startProxy(t, cmd)
	defer func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }()
	var left string
	if !eventually(func() bool {
		files, _ := filepath.Glob(journals + "/*.jsonl")
		links, _ := filepath.Glob(journals + "/.links/*")
		left = strings.ReplaceAll(strings.Join(append(files, links...), " "), journals, "")
		return left == "/new.jsonl /paused.jsonl /.links/=new /.links/new"
	}) {
		t.Errorf("these are left: %s", left)
	}
}
