package hook_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/states"
)

// realClient is a coding agent with a scratch home, a scripted model and its
// telemetry off.
type realClient struct {
	t          *testing.T
	name       string
	home, work string
	program    string
	prompt     string
	flags      []string // for Claude Code
}

const codexConfig = `model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
model_providers.mock = {name = "mock", base_url = "URL/v1", env_key = "OPENAI_API_KEY", wire_api = "responses"}
analytics.enabled = false
feedback.enabled = false
otel = {exporter = "none", metrics_exporter = "none", trace_exporter = "none"}
features = {apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, api_key_model_discovery = false}
projects."WORK".trust_level = "trusted"
`

// Gemini CLI's own loop detection would end the session before ours does.
const geminiSettings = `{"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}, "tools": {"useRipgrep": false},
  "model": {"disableLoopDetection": true}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`

func newRealClient(t *testing.T, name, program string, installFlags ...string) *realClient {
	// Codex refuses a home in the usual temporary folder.
	dir, err := os.MkdirTemp("/var/tmp", "agentfsm-client-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := &realClient{t: t, name: name, program: program, prompt: "Do the job.", home: filepath.Join(dir, "home"), work: filepath.Join(dir, "work")}
	writeFile(t, filepath.Join(c.home, ".gemini", "settings.json"), geminiSettings)
	writeFile(t, filepath.Join(c.work, "old.txt"), "old")
	c.exec(nil, append([]string{program, "hook", "install", name}, installFlags...)...)
	return c
}

func (c *realClient) exec(env []string, words ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.WaitDelay = c.work, time.Second
	cmd.Env = append(env, "PATH="+filepath.Dir(c.program)+":"+os.Getenv("PATH"), "HOME="+c.home, "SHELL=/bin/bash", "LANG=C.UTF-8", "NO_COLOR=1", "DO_NOT_TRACK=1")
	out, err := cmd.CombinedOutput()
	c.t.Logf("%s:\n%s", filepath.Base(words[0]), out)
	if err != nil {
		c.t.Fatal(err)
	}
}

// session runs the client on one prompt, and returns the requests that the model got.
func (c *realClient) session(script func(n int, body string) modelTurn) []string {
	c.t.Helper()
	model := &mockModel{script: script}
	server := httptest.NewServer(model)
	defer server.Close()
	bin := func(name string) string { return filepath.Join(os.Getenv("AGENTFSM_TEST_CODING_AGENTS"), name) }
	prompt := c.prompt
	switch c.name {
	case claude:
		c.exec([]string{
			"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1",
			"DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
		}, append([]string{bin("claude"), "-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Write,Edit,Agent"}, c.flags...)...)
	case codex:
		writeFile(c.t, filepath.Join(c.home, ".codex", "config.toml"), strings.NewReplacer("URL", server.URL, "WORK", c.work).Replace(codexConfig))
		c.exec([]string{"OPENAI_API_KEY=dummy"},
			bin("codex"), "exec", "--skip-git-repo-check", "-s", "workspace-write", "--dangerously-bypass-hook-trust", prompt)
	case gemini:
		c.exec([]string{"GOOGLE_GEMINI_BASE_URL=" + server.URL, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
			bin("gemini"), "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", prompt)
	}
	return model.bodies
}

func (c *realClient) shell(command string) modelTurn {
	return map[string]modelTurn{
		claude: {tool: "Bash", args: fields{"command": command}},
		codex:  {tool: "exec_command", args: fields{"cmd": command}},
		gemini: {tool: "run_shell_command", args: fields{"command": command}},
	}[c.name]
}

// end returns the last record of the session's one journal.
func (c *realClient) end() fsm.Record {
	c.t.Helper()
	a := agent{t: c.t}
	a.hook.Journals = filepath.Join(c.home, ".local", "state", "agentfsm")
	records := a.records()
	return records[len(records)-1]
}

// inTurn is a script that answers once its turns are used up.
func inTurn(turns ...modelTurn) func(int, string) modelTurn {
	return func(n int, _ string) modelTurn {
		if n > len(turns) {
			return modelTurn{text: "Done."}
		}
		return turns[n-1]
	}
}

// firstWith returns the number of the first request that holds the text, or 0.
func firstWith(requests []string, text string) int {
	return 1 + slices.IndexFunc(requests, func(body string) bool { return strings.Contains(body, text) })
}

// TestRealClients runs itself again in a network namespace that has only loopback.
func TestRealClients(t *testing.T) {
	if os.Getenv("AGENTFSM_TEST_CODING_AGENTS") == "" {
		t.Skip("set AGENTFSM_TEST_CODING_AGENTS to the folder that holds claude, codex and gemini")
	}
	program := os.Getenv("AGENTFSM_TEST_ISOLATED_PROGRAM")
	if program == "" {
		cmd := exec.Command("unshare", "--net", "--map-root-user", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
			os.Args[0], "-test.v", "-test.run", cmp.Or(flag.Lookup("test.run").Value.String(), t.Name()))
		cmd.Env = append(os.Environ(), "AGENTFSM_TEST_ISOLATED_PROGRAM="+buildProgram(t))
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		if err != nil {
			t.Fatal(err)
		}
		return
	}

	eachClient(t, func(t *testing.T, client string) {
		t.Run("loop", func(t *testing.T) {
			c := newRealClient(t, client, program)
			requests := c.session(inTurn(slices.Repeat([]modelTurn{c.shell("echo x >> count; echo same")}, 8)...))
			want(t, "the first request with a notice", firstWith(requests, "3 times in a row"), 4)
			want(t, "calls that ran", strings.Count(readFile(t, filepath.Join(c.work, "count")), "x"), 6)
			want(t, "the end", c.end().Reason, states.Loop)
			if client == codex {
				want(t, "the first request with the halt", firstWith(requests, "halted the run (loop)"), 7)
			} else {
				want(t, "requests", len(requests), 6)
			}
		})
		t.Run("check", func(t *testing.T) {
			c := newRealClient(t, client, program, "--project", "--check", "cat 'it is made'")
			requests := c.session(inTurn(c.shell("touch other"), modelTurn{text: "Done."}, c.shell("touch 'it is made'")))
			want(t, "the first request with the nudge", firstWith(requests, "No such file or directory"), 3)
			want(t, "requests", len(requests), 4)
			want(t, "the end", c.end().Reason, states.Completed)
		})
		t.Run("hopeless check", func(t *testing.T) {
			c := newRealClient(t, client, program, "--project", "--check", "false")
			want(t, "requests", len(c.session(inTurn(c.shell("touch other")))), 4)
			want(t, "the end", c.end().Reason, states.CheckFailed)
		})
		t.Run("budget", func(t *testing.T) {
			c := newRealClient(t, client, program, "--set", "budget.tokens=3000")
			var turns []modelTurn
			for i := range 8 {
				turns = append(turns, c.shell(fmt.Sprintf("echo x >> count; echo %d", i)))
			}
			c.session(inTurn(turns...))
			// Each reply takes 1,001 tokens, and a client may log one only after its calls.
			if ran := strings.Count(readFile(t, filepath.Join(c.work, "count")), "x"); ran != 2 && ran != 3 {
				t.Errorf("%d calls ran", ran)
			}
			want(t, "the end", c.end().Reason, states.Budget)
		})
		t.Run("approval", func(t *testing.T) {
			c := newRealClient(t, client, program, "--set", "tools.Bash.approval=true", "--set", "tools.run_shell_command.approval=true")
			requests := c.session(inTurn(c.shell("echo new > old.txt")))
			want(t, "the first request with the denial", firstWith(requests, "needs approval"), 2)
			want(t, "the file", readFile(t, filepath.Join(c.work, "old.txt")), "old")
		})
		t.Run("phases and rules", func(t *testing.T) {
			c := newRealClient(t, client, program,
				"--set", "workflow={start: plan, phases: {plan: {prompt: Think first., tools: [none], next: edit}, edit: {prompt: Change it now.}}}",
				"--set", "rules=[{tool: '*', args: {command: old.txt}, action: halt}]")
			requests := c.session(inTurn(c.shell("echo a >> new.txt"), modelTurn{text: "A plan."}, c.shell("echo b >> new.txt"), c.shell("echo c > old.txt")))
			want(t, "the first request with the first phase", firstWith(requests, "Think first."), 1)
			want(t, "the first request with the second", firstWith(requests, "Change it now."), 3)
			want(t, "the files", readFile(t, filepath.Join(c.work, "new.txt"))+readFile(t, filepath.Join(c.work, "old.txt")), "b\nold")
			want(t, "the end", c.end().Reason, states.Guard)
		})
		if client == claude {
			t.Run("a working day", func(t *testing.T) { workingDay(t, program) })
		}
		if client == codex {
			t.Run("failing patch", func(t *testing.T) {
				c := newRealClient(t, client, program)
				patch := modelTurn{tool: "apply_patch", text: "*** Begin Patch\n*** Update File: old.txt\n@@\n-absent\n+new\n*** End Patch"}
				requests := c.session(inTurn(slices.Repeat([]modelTurn{patch}, 8)...))
				want(t, "warned", firstWith(requests, "3 times in a row") > 0, true)
				want(t, "the end", c.end().Reason, states.Loop)
			})
			return
		}
		t.Run("files", func(t *testing.T) {
			c := newRealClient(t, client, program)
			path := filepath.Join(c.work, "old.txt")
			names := map[string][2]string{claude: {"Read", "Write"}, gemini: {"read_file", "write_file"}}[client]
			read := modelTurn{tool: names[0], args: fields{"file_path": path}}
			write := modelTurn{tool: names[1], args: fields{"file_path": path, "content": "new"}}
			requests := c.session(inTurn(write, read, write))
			want(t, "the first request with the denial", firstWith(requests, "you have not read it"), 2)
			want(t, "the file", readFile(t, path), "new")
		})
		t.Run("mention", func(t *testing.T) {
			c := newRealClient(t, client, program)
			c.prompt = "Replace @old.txt now."
			path := filepath.Join(c.work, "old.txt")
			c.session(inTurn(modelTurn{tool: map[string]string{claude: "Write", gemini: "write_file"}[client], args: fields{"file_path": path, "content": "new"}}))
			want(t, "the file", readFile(t, path), "new")
		})
	})
}

// workingDay is one session of Claude Code, in which the hooks speak only once.
func workingDay(t *testing.T, program string) {
	c := newRealClient(t, claude, program, "--project", "--check", "echo ran >> checks; cat built")
	path := filepath.Join(c.work, "calc.py")
	writeFile(t, path, "def add(a,b): return a-b\ndef mul(a,b): return a*b\n")
	writeFile(t, filepath.Join(c.work, ".claude", "settings.local.json"),
		`{"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "sleep 1; sed -i 's/a,b/a, b/' calc.py"}]}]}}`)
	checks := func() int {
		data, _ := os.ReadFile(filepath.Join(c.work, "checks"))
		return strings.Count(string(data), "ran")
	}
	edit := func(old, new string) modelTurn {
		return modelTurn{tool: "Edit", args: fields{"file_path": path, "old_string": old, "new_string": new}}
	}
	read := modelTurn{tool: "Read", args: fields{"file_path": path}}

	c.prompt = "What does add do?"
	want(t, "requests for a question", len(c.session(inTurn(read, c.shell("ls"), modelTurn{text: "It subtracts."}))), 3)
	want(t, "checks of a question", checks(), 0)

	c.prompt, c.flags = "Mend it.", []string{"--continue"}
	turns := []modelTurn{edit("a-b", "a+b"), edit("def mul", "# Multiplies.\ndef mul")}
	turns = append(turns, slices.Repeat([]modelTurn{c.shell("sleep 1; echo x >> polls; echo CI is pending")}, 8)...)
	turns = append(turns,
		modelTurn{tool: "Agent", args: fields{"description": "build", "prompt": "Errand: build it.", "subagent_type": "general-purpose", "run_in_background": true}},
		modelTurn{text: "I will now wait for the sub-agent."}, modelTurn{text: "It is built."}, c.shell("touch built"))
	parent, sub, parentTurns, subTurns := inTurn(turns...), inTurn(c.shell("sleep 6; touch half")), 0, 0
	requests := c.session(func(_ int, body string) modelTurn {
		if strings.Contains(body, "Mend it.") {
			parentTurns++
			return parent(parentTurns, body)
		}
		subTurns++
		return sub(subTurns, body)
	})
	want(t, "the file", readFile(t, path), "def add(a, b): return a+b\n# Multiplies.\ndef mul(a, b): return a*b\n")
	want(t, "polls", strings.Count(readFile(t, filepath.Join(c.work, "polls")), "x"), 8)
	want(t, "the first request with the nudge", firstWith(requests, "No such file or directory"), len(requests)-1)
	want(t, "the sub-agent's requests", subTurns, 2)
	want(t, "checks", checks(), 2)
}
