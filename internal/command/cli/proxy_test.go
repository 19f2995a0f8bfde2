//go:build unix

package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// guarded is the command, with both base URLs at a scripted model.
func guarded(t *testing.T, turns []llmtest.Turn, args ...string) *exec.Cmd {
	server := llmtest.NewServer(llmtest.Script(turns...))
	t.Cleanup(server.Close)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "UPSTREAM", server.URL)
	}
	cmd := exec.CommandContext(t.Context(), "agentfsm", args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "XDG_STATE_HOME=" + t.TempDir(),
		"OPENAI_BASE_URL=" + server.URL + "/v1", "ANTHROPIC_BASE_URL=" + server.URL, "OPENAI_API_KEY=k", "ANTHROPIC_API_KEY=k",
		"GOOGLE_GEMINI_BASE_URL=" + server.URL, "OLLAMA_HOST=" + server.URL,
	}
	return cmd
}

// unguardedAgent is our own agent with its guards off. It is given its base URL by
// the shell, as a client that reads the environment would be.
func unguardedAgent(api, url string) string {
	return `agentfsm run --model ` + api + `:m --base-url "` + url + `" --set nudge.enable=false --set repeated_tool_call_notice.enable=false --set budget.steps=9 Go. 2>/dev/null`
}

func TestWrap(t *testing.T) {
	loop, answer := []llmtest.Turn{llmtest.Call("list_files", "{}")}, []llmtest.Turn{llmtest.Say("Done.")}
	openai, anthropic := unguardedAgent("openai", "$OPENAI_BASE_URL"), unguardedAgent("anthropic", "$ANTHROPIC_BASE_URL")
	for _, c := range []struct {
		name   string
		turns  []llmtest.Turn
		flags  []string
		script string
		code   int
		output string
	}{
		{"a loop", loop, nil, openai, 1, "1 conversation, 6 steps, 6 calls, 4 notices, 0 nudges\nagentfsm: halted: loop"},
		{"a watched loop", loop, []string{"--watch"}, anthropic + "; exit 7", 7, "would have halted: loop"},
		{"a check", answer, []string{"--check", "test -f a || ! touch a"}, anthropic, 0, "2 steps, 0 calls, 0 notices, 1 nudge"},
		{"a check that fails at the end", answer, []string{"--check", "test ! -f a"}, openai + "; touch a", 1, "fails at the end"},
		{"a watched check", answer, []string{"--watch", "--check", "false"}, "true", 0, "fails at the end"},
		{"a notified halt", loop, []string{"--notify", "cat >part; mv part told"}, openai + "; until cat told; do sleep 0.01; done", 1, `"reason":"loop"`},
		{"no request", answer, nil, "kill $$", 143, "no conversation was seen"},
		{"a signal", answer, nil, "trap 'exit 9' TERM; kill $PPID; while :; do sleep 0.01; done", 9, "0 steps"},
		{"a bad policy", answer, []string{"--set", "workflow={start: a}"}, "true", 2, "agentfsm: the policy is refused"},
		{"a bad flag", answer, []string{"--halt", "never"}, "true", 2, "want message or error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cmd := guarded(t, c.turns, append(append([]string{"wrap"}, c.flags...), "--", "sh", "-c", c.script)...)
			out, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(out), c.output) {
				t.Errorf("exit code %d after\n%s", cmd.ProcessState.ExitCode(), out)
			}
		})
	}
}

func TestAWrappedCommandKeepsItsNohup(t *testing.T) {
	cmd := guarded(t, []llmtest.Turn{llmtest.Say("Done.")})
	cmd.Path = "/bin/sh"
	cmd.Args = []string{"sh", "-c", `trap '' HUP; exec agentfsm wrap -- sh -c 'kill -HUP $PPID $$; echo alive'`}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "alive") {
		t.Errorf("got %v after\n%s", err, out)
	}
}

func TestProxyPrintsItsURLAndWritesJournals(t *testing.T) {
	journals := t.TempDir()
	cmd := guarded(t, []llmtest.Turn{llmtest.Call("list_files", "{}")}, "proxy", "--upstream", "UPSTREAM", "--journals", journals, "--halt", "message")
	var report strings.Builder
	cmd.Stderr = &report
	agent := exec.Command("sh", "-c", unguardedAgent("responses", startProxy(t, cmd)+"/v1"))
	agent.Dir, agent.Env = cmd.Dir, cmd.Env
	answer, _ := agent.Output()
	_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()
	if !strings.Contains(string(answer), "agentfsm halted") || !strings.Contains(report.String(), "step 6: loop halt") {
		t.Errorf("the answer is %q after\n%s", answer, &report)
	}
	paths, _ := filepath.Glob(filepath.Join(journals, "*.jsonl"))
	if len(paths) != 1 {
		t.Fatalf("the journals are %q", paths)
	}
	for want, args := range map[string][]string{"loop": {"replay"}, "": {"replay", "--verify"}, "ERRS": {"diagram"}} {
		if out, err := exec.Command("agentfsm", append(args, paths[0])...).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v after\n%s", args, err, out)
		}
	}
}

func TestProxyStopsThoughAWebSocketIsOpen(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}))
	defer upstream.Close()
	cmd := guarded(t, nil, "proxy", "--upstream", upstream.URL)
	req, _ := http.NewRequest(http.MethodGet, startProxy(t, cmd)+"/v1/realtime", nil)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil || resp.StatusCode != http.StatusSwitchingProtocols {
		t.Fatalf("got %v, %v", resp, err)
	}
	defer func() { _ = resp.Body.Close() }()
	killer := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
	_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()
	if !killer.Stop() {
		t.Error("the proxy had to be killed")
	}
}

// startProxy returns the URL that the command prints.
func startProxy(t *testing.T, cmd *exec.Cmd) string {
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(url)
}
