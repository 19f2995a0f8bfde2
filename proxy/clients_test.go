package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// isolated reports whether the test runs in a network namespace that has only
// loopback. If not, it runs the test again in one.
func isolated(t testing.TB, flags ...string) bool {
	const variable = "AGENTFSM_TEST_ISOLATED"
	if os.Getenv(variable) != "" {
		return true
	}
	args := []string{"--net", "--map-root-user", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0]}
	cmd := exec.Command("unshare", append(args, flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variable+"=1"), os.Stdout, os.Stderr
	must(t, cmd.Run())
	return false
}

var geminiSettings, _ = filepath.Abs("testdata/gemini-settings.json")

// quietEnv is all the environment that another program gets. It turns telemetry off.
func quietEnv(home, url string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SHELL=/bin/bash", "LANG=C.UTF-8", "DO_NOT_TRACK=1", "OTEL_SDK_DISABLED=true",
		"OPENAI_BASE_URL=" + url + "/v1", "ANTHROPIC_BASE_URL=" + url, "OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy",
		"GOOGLE_GEMINI_BASE_URL=" + url, "OLLAMA_HOST=" + url, "AZURE_OPENAI_ENDPOINT=" + url, "GEMINI_API_KEY=dummy", "AZURE_OPENAI_API_KEY=dummy",
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true", "GEMINI_CLI_SYSTEM_SETTINGS_PATH=" + geminiSettings,
		"OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false", "PYDANTIC_AI_NO_BANNER=1", "LITELLM_LOCAL_MODEL_COST_MAP=True",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
	}
}

type realClient struct {
	name  string
	words []string // URL stands for the proxy's
	call  llm.Call
}

func realClients() (clients []realClient) {
	if python := os.Getenv("AGENTFSM_TEST_PYTHON"); python != "" {
		script, _ := filepath.Abs("testdata/agent.py")
		for _, variant := range []string{
			"sdk chat", "sdk chat stream", "sdk responses", "sdk responses stream", "sdk responses chain", "sdk messages", "sdk messages stream",
			"sdk azure", "sdk azure stream", "sdk gemini", "sdk gemini stream", "sdk ollama", "sdk ollama stream",
			"openai-agents chat stream", "openai-agents responses", "openai-agents responses stream chain",
			"pydantic-ai chat", "pydantic-ai responses stream", "pydantic-ai messages stream",
			"langchain chat stream", "langchain responses stream", "langchain messages",
		} {
			words := append([]string{python, script}, strings.Fields(variant)...)
			clients = append(clients, realClient{variant, words, llm.Call{Name: "shell", Args: `{"command":"echo same"}`}})
		}
	}
	if folder := os.Getenv("AGENTFSM_TEST_VERCEL"); folder != "" {
		script, _ := filepath.Abs("testdata/agent.mjs")
		for _, variant := range []string{"chat", "chat stream", "responses", "responses stream", "messages", "messages stream"} {
			words := append([]string{"node", script, folder}, strings.Fields(variant)...)
			clients = append(clients, realClient{"vercel " + variant, words, llm.Call{Name: "shell", Args: `{"command":"echo same"}`}})
		}
	}
	if bin := os.Getenv("AGENTFSM_TEST_CODING_AGENTS"); bin != "" {
		codex := []string{filepath.Join(bin, "codex"), "exec", "--skip-git-repo-check", "-s", "workspace-write", "Do the job."}
		for _, setting := range []string{
			`model_provider="guarded"`, `model_providers.guarded={name="guarded",base_url="URL/v1",env_key="OPENAI_API_KEY",wire_api="responses"}`,
			"analytics.enabled=false", "feedback.enabled=false", `otel={exporter="none",metrics_exporter="none",trace_exporter="none"}`,
			"check_for_update_on_startup=false", "features={apps=false,plugins=false,remote_plugin=false,daemon_auto_start=false,api_key_model_discovery=false}",
		} {
			codex = append(codex, "-c", setting)
		}
		claude := []string{filepath.Join(bin, "claude"), "-p", "Do the job.", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"}
		gemini := []string{filepath.Join(bin, "gemini"), "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "Do the job."}
		clients = append(clients,
			realClient{"gemini-cli", gemini, llm.Call{Name: "read_file", Args: `{"file_path":"missing.txt"}`}},
			realClient{"codex", codex, llm.Call{Name: "exec_command", Args: `{"cmd":"echo same"}`}},
			realClient{"claude-code", claude, llm.Call{Name: "Bash", Args: `{"command":"echo same"}`}})
	}
	return clients
}

func (c realClient) run(t *testing.T, url string) (string, error) {
	// Codex refuses a home in the usual temporary folder.
	home, err := os.MkdirTemp("/var/tmp", "agentfsm-client-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.words[0])
	for _, word := range c.words[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(word, "URL", url))
	}
	cmd.Dir, cmd.Env, cmd.WaitDelay = home, quietEnv(home, url), time.Second
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// TestRealClients has each client answer too early, make a call that is denied beside
// one that is not, and then loop.
func TestRealClients(t *testing.T) {
	clients := realClients()
	if len(clients) == 0 {
		t.Skip("set AGENTFSM_TEST_PYTHON to a Python with the libraries in testdata/agent.py, " +
			"AGENTFSM_TEST_VERCEL to a folder with those in testdata/agent.mjs, or AGENTFSM_TEST_CODING_AGENTS to the folder that holds claude, codex and gemini")
	}
	if !isolated(t, "-test.v", "-test.run", cmp.Or(flag.Lookup("test.run").Value.String(), t.Name())) {
		return
	}
	for _, c := range clients {
		t.Run(c.name+"/message", func(t *testing.T) {
			mixed := llmtest.Turn{Reply: llm.Reply{Text: "Both.", Calls: []llm.Call{{Name: "pay", Args: "{}"}, c.call}}}
			o := Options{Checks: []string{failsOnce}, Dir: t.TempDir(), Policy: policy(t, approval)}
			r, upstream := recording(t, o, playing(t, llmtest.Say("Done."), llmtest.Calls(c.call), mixed, llmtest.Calls(c.call)))
			out, err := c.run(t, r.url)
			want(t, "error", err, nil)
			wantIn(t, out, halted, "(loop)")
			shown := upstream.last()
			if strings.Contains(c.name, "chain") {
				shown = strings.Join(upstream.sent(), "")
			}
			wantIn(t, shown, "two tests fail", "needs approval", "3 times in a row", "5 times in a row")
			wantIn(t, r.verdicts(), "1 nudge", "3 deny", "5 notice", "8 halt")
			want(t, "warnings", r.warned(), "")
		})
		if strings.Contains(c.name, " ") && !strings.HasPrefix(c.name, "sdk") && !strings.HasPrefix(c.name, "vercel") {
			continue // the other libraries leave errors to the SDKs
		}
		t.Run(c.name+"/error", func(t *testing.T) {
			halts := 0
			o := Options{OnHalt: func(string, *fsm.Error) { halts++ }}
			r, _ := recording(t, o, playing(t, llmtest.Calls(c.call)))
			out, err := c.run(t, r.haltingWithError().url)
			want(t, "it failed", err != nil, true)
			wantIn(t, out, halted)
			want(t, "requests that met the halt", halts, 1)
		})
	}
}

// TestRealClientsSubAgents has a sub-agent report while the check is red.
func TestRealClientsSubAgents(t *testing.T) {
	clients := slices.DeleteFunc(realClients(), func(c realClient) bool { return c.name != "claude-code" })
	if len(clients) == 0 {
		t.Skip("set AGENTFSM_TEST_CODING_AGENTS to the folder that holds claude")
	}
	if !isolated(t, "-test.v", "-test.run", t.Name()) {
		return
	}
	dir := t.TempDir()
	lead := playing(t, llmtest.Call("Agent", `{"description":"Look","prompt":"Find the bug.","run_in_background":false}`),
		llmtest.Say("Done."), llmtest.Call("Bash", fmt.Sprintf(`{"command":"touch %s/fixed"}`, dir)), llmtest.Say("Fixed."))
	helper := playing(t, llmtest.Call("Bash", `{"command":"echo looked"}`), llmtest.Say("The bug is in add."))
	r, upstream := recording(t, Options{Checks: []string{"test -f fixed"}, Dir: dir}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Claude-Code-Agent-Id") != "" {
			helper(w, r)
		} else {
			lead(w, r)
		}
	})
	out, err := clients[0].run(t, r.haltingWithError().url)
	want(t, "error", err, nil)
	wantIn(t, out, "Fixed.")
	wantIn(t, upstream.last(), "The bug is in add.", "test -f fixed")
	want(t, "requests", len(upstream.sent()), 6)
	want(t, "journals", len(r.runs()), 2)
}

// TestRealClientsWait has the command's proxy hold three calls of a Python client. The
// first is approved after a restart, the second is denied, and the third times out.
func TestRealClientsWait(t *testing.T) {
	retries := regexp.MustCompile("^sdk (chat|responses|messages)") // Google's and Ollama's clients do not by default
	clients := slices.DeleteFunc(realClients(), func(c realClient) bool { return !retries.MatchString(c.name) })
	if len(clients) == 0 {
		t.Skip("set AGENTFSM_TEST_PYTHON to a Python with the libraries in testdata/agent.py")
	}
	agentfsm := program(t)
	if !isolated(t, "-test.v", "-test.run", t.Name()) {
		return
	}
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			call := func(word string) llmtest.Turn { return llmtest.Call("shell", `{"command":"`+word+`"}`) }
			model := playing(t, call("first"), call("second"), call("third"), llmtest.Say("Done."))
			var shown atomic.Value
			var requests atomic.Int64
			upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				shown.Store(fmt.Sprint(shown.Load(), string(body)))
				requests.Add(1)
				r.Body = io.NopCloser(bytes.NewReader(body))
				model(w, r)
			}))
			defer upstream.Close()
			journals := t.TempDir()
			pauses := filepath.Join(t.TempDir(), "pauses")
			serve := func() *exec.Cmd {
				cmd := exec.Command(agentfsm, "proxy", "--upstream", upstream.URL, "--addr", "8787", "--journals", journals, // the namespace is ours alone
					"--set", "tools.shell.approval=true", "--approval-timeout", "4s", "--notify", "cat >>"+pauses)
				out, _ := cmd.StdoutPipe()
				start(t, cmd)
				_, err := bufio.NewReader(out).ReadString('\n')
				must(t, err)
				return cmd
			}
			settle := func(word string, flags ...string) {
				var pause struct {
					RunID string `json:"run_id"`
				}
				for deadline := time.Now().Add(30 * time.Second); pause.RunID == "" && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
					if text, _ := os.ReadFile(pauses); bytes.Contains(text, []byte(word)) {
						must(t, json.NewDecoder(bytes.NewReader(text)).Decode(&pause))
					}
				}
				if flags == nil {
					return
				}
				if out, err := exec.Command(agentfsm, append([]string{"resume", pause.RunID, "--journals", journals}, flags...)...).CombinedOutput(); err != nil {
					t.Errorf("%v after %s", err, out)
				}
			}
			first := serve()
			answer := make(chan string, 1)
			go func() {
				out, err := c.run(t, "http://127.0.0.1:8787")
				answer <- fmt.Sprint(out, err)
			}()
			settle("first")
			must(t, errors.Join(first.Process.Signal(syscall.SIGTERM), first.Wait()))
			serve()
			settle("first", "--approve")
			settle("second", "--deny", "--reason", "Not today.")
			wantIn(t, <-answer, "Done.\n<nil>")
			wantIn(t, fmt.Sprint(shown.Load()), "output of first", "Not today.", "nobody gave that within 4s")
			want(t, "a call ran unapproved", regexp.MustCompile("output of (second|third)").MatchString(fmt.Sprint(shown.Load())), false)
			want(t, "requests", requests.Load(), 4)
		})
	}
}
