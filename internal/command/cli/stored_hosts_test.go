//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/proxy"
)

var settingsFiles = map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"}

// eachStoredHost gives test a copy of each version's project, with its settings in place.
func eachStoredHost(t *testing.T, test func(f folder, version string)) {
	for _, version := range []string{"v1", "v2"} {
		t.Run(version, func(t *testing.T) {
			f := stored(t, "hosts/"+version)
			moved := strings.NewReplacer("/project/bin/", "", "/project/", f.dir+"/")
			for client, name := range settingsFiles {
				f.check(os.Mkdir(filepath.Join(f.dir, filepath.Dir(name)), 0o700))
				f.check(os.WriteFile(filepath.Join(f.dir, name), []byte(moved.Replace(f.read(client+".json"))), 0o600))
			}
			test(f, version)
		})
	}
}

// askHook runs the command in a client's settings about a call, and returns its answer.
func (f folder) askHook(client, event, tool string) string {
	var command string
	quoted := regexp.MustCompile(`"command": (".*")`).FindStringSubmatch(f.read(settingsFiles[client]))[1]
	f.check(json.Unmarshal([]byte(quoted), &command))
	cmd := exec.CommandContext(f.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "XDG_STATE_HOME="+f.dir, "AGENTFSM_CONFIG=", "CLAUDE_PROJECT_DIR="+f.dir)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"s1","cwd":%q,"hook_event_name":%q,"tool_name":%q,"tool_input":{},"tool_use_id":%[3]q}`, f.dir, event, tool))
	answer, err := cmd.Output()
	f.check(err)
	return string(answer)
}

func TestStoredHooksGoOn(t *testing.T) {
	eachStoredHost(t, func(f folder, version string) {
		for _, c := range []struct{ client, event, tool, want string }{
			{"claude-code", "PreToolUse", "WebSearch", `cannot be used in the phase \"act\"`},
			{"codex", "PreToolUse", "Bash", `cannot be used in the phase \"look\"`},
			{"gemini-cli", "BeforeTool", "replace", `cannot be used in the phase \"look\"`},
		} {
			if answer := f.askHook(c.client, c.event, c.tool); !strings.Contains(answer, c.want) {
				f.Errorf("%s: %s", c.client, answer)
			}
		}
		if answer := f.askHook("claude-code", "PreToolUse", "Grep"); strings.Contains(answer, "a rule forbids it") != (version == "v2") {
			f.Errorf("a second search: %s", answer)
		}
		for client, name := range settingsFiles {
			if f.wait(f.start("hook", "uninstall", client, "--project"), 0); strings.Contains(f.read(name), "agentfsm") {
				f.Errorf("%s keeps its hooks: %s", name, f.read(name))
			}
		}
	})
}

func TestStoredProxyRunsGoOn(t *testing.T) {
	eachStoredHost(t, func(f folder, _ string) {
		upstream := llmtest.NewServer(llmtest.Script(llmtest.Call("Glob", "{}"), llmtest.Call("Glob", "{}")))
		defer upstream.Close()
		policy, _, err := guards.ParsePolicy([]byte(f.read("policy.yaml")))
		f.check(err)
		store, err := proxy.Folder(filepath.Join(f.dir, "proxy"))
		f.check(err)
		handler, err := proxy.New(proxy.Options{Upstream: upstream.URL, Store: store, Policy: policy, Key: []byte("the key of the stored runs")})
		f.check(err)
		request := httptest.NewRequestWithContext(f.Context(), http.MethodPost, "/v1/chat/completions", strings.NewReader(f.read("next-request.json")))
		request.Host = "127.0.0.1"
		request.Header.Set("Authorization", "Bearer none")
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		f.check(handler.Close())
		journals, _ := filepath.Glob(filepath.Join(f.dir, "proxy", "*.jsonl"))
		if answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), `"Glob"`) || len(journals) != 1 {
			f.Errorf("status %d, with the journals %q: %s", answer.Code, journals, answer.Body)
		}
	})
}
