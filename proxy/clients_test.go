package proxy

import (
	"cmp"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// quietEnv is all the environment that another program gets. It turns telemetry off.
func quietEnv(home, url string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SHELL=/bin/bash", "LANG=C.UTF-8", "DO_NOT_TRACK=1", "OTEL_SDK_DISABLED=true",
		"OPENAI_BASE_URL=" + url + "/v1", "ANTHROPIC_BASE_URL=" + url, "OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy",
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
			"openai-agents chat stream", "openai-agents responses", "openai-agents responses stream chain",
			"pydantic-ai chat", "pydantic-ai responses stream", "pydantic-ai messages stream",
			"langchain chat stream", "langchain responses stream", "langchain messages",
		} {
			words := append([]string{python, script}, strings.Fields(variant)...)
			clients = append(clients, realClient{variant, words, llm.Call{Name: "shell", Args: `{"command":"echo same"}`}})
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
		clients = append(clients,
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
			"or AGENTFSM_TEST_CODING_AGENTS to the folder that holds claude and codex")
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
		if strings.Contains(c.name, " ") && !strings.HasPrefix(c.name, "sdk") {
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
