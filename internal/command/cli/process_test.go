//go:build unix

package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// folder is where a test runs the real command.
type folder struct {
	*testing.T
	dir string
	env []string
}

func newFolder(t *testing.T, script string) folder {
	f := folder{T: t, dir: t.TempDir()}
	f.check(os.WriteFile(filepath.Join(f.dir, "script.yaml"), []byte(script), 0o600))
	return f
}

func (f folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(data)
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (f folder) start(args ...string) *process {
	p := &process{Cmd: exec.Command("agentfsm", args...)}
	p.Dir, p.Stdout, p.Stderr = f.dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), append([]string{"XDG_STATE_HOME=" + f.dir, "AGENTFSM_CONFIG=", "OPENAI_API_KEY=", "ANTHROPIC_API_KEY="}, f.env...)...)
	f.check(p.Start())
	f.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

func (f folder) wait(p *process, code int) (result fsm.Result) {
	f.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != code {
		f.Fatalf("%v exited with %d, want %d:\n%s%s", p.Args, got, code, &p.stdout, &p.stderr)
	}
	_ = json.Unmarshal(p.stdout.Bytes(), &result)
	return result
}

func (f folder) await(name string) {
	for deadline := time.Now().Add(time.Minute); f.read(name) == ""; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("%s never came", name)
		}
	}
}

// The command holds on until its folder is removed, since it outlives a SIGKILL of ours.
const slowScript = `
- calls: [{name: create_file, args: {path: a.txt, content: "one\n"}}]
- calls:
    - {name: shell, args: {command: "echo ran >> ran.txt; while [ -f ran.txt ]; do sleep 0.05; done"}}
    - {name: list_files}
- calls: [{name: append_file, args: {path: a.txt, content: "two\n"}}]
- Done.
`

func TestKilledInsideAShellCall(t *testing.T) {
	f := newFolder(t, slowScript)
	p := f.start("run", "--model", "script:script.yaml", "--yes", "--journal", "j.jsonl", "go")
	f.await("ran.txt")

	second := f.start("resume", "j.jsonl")
	if f.wait(second, 2); !strings.Contains(second.stderr.String(), "another process is writing") {
		t.Errorf("a second writer: %s", &second.stderr)
	}
	f.check(p.Process.Signal(syscall.SIGKILL))
	f.wait(p, -1)

	result := f.wait(f.start("resume", "j.jsonl", "--json"), 0)
	if result.State != "DONE" || f.read("ran.txt") != "ran\n" || f.read("a.txt") != "one\ntwo\n" || !strings.Contains(f.read("j.jsonl"), "outcome of this call is unknown") {
		t.Errorf("got %+v and the journal\n%s", result, f.read("j.jsonl"))
	}
	f.wait(f.start("replay", "--verify", "j.jsonl"), 0)
}

func TestCtrlC(t *testing.T) {
	f := newFolder(t, slowScript)
	p := f.start("run", "--model", "script:script.yaml", "--yes", "--journal", "j.jsonl", "--json", "go")
	f.await("ran.txt")
	f.check(p.Process.Signal(os.Interrupt))
	if result := f.wait(p, 130); result.Reason != "cancelled" {
		t.Errorf("got %+v", result)
	}
	if f.wait(f.start("resume", "j.jsonl"), 0); f.read("ran.txt") != "ran\n" || f.read("a.txt") != "one\ntwo\n" {
		t.Errorf("the journal is\n%s", f.read("j.jsonl"))
	}
}

func TestAClosedTerminalCancelsTheRun(t *testing.T) {
	f := newFolder(t, slowScript)
	// This process catches hangups for a moment, or else the child would inherit a nohup.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
	reader, output, err := os.Pipe()
	f.check(err)
	p := &process{Cmd: exec.Command("agentfsm", "run", "--model", "script:script.yaml", "--yes", "--journal", "j.jsonl", "go")}
	p.Dir, p.Stdout, p.Stderr = f.dir, output, output
	p.Env = append(os.Environ(), "XDG_STATE_HOME="+f.dir, "AGENTFSM_CONFIG=")
	f.check(p.Start())
	f.Cleanup(func() { _ = p.Process.Kill() })
	f.await("ran.txt")
	f.check(errors.Join(reader.Close(), output.Close(), p.Process.Signal(syscall.SIGHUP)))
	_ = p.Process.Signal(syscall.SIGHUP) // the shell's, which may come too late
	if f.wait(p, 130); !strings.Contains(f.read("j.jsonl"), `"kind":"cancel"`) {
		t.Errorf("the journal is\n%s", f.read("j.jsonl"))
	}
}

func TestADeletedJournalIsSavedAndResumed(t *testing.T) {
	f := newFolder(t, `[{calls: [{name: shell, args: {command: "rm j.jsonl; echo ran >> ran.txt"}}]}, Done., Done., Done.]`)
	p := f.start("run", "--model", "script:script.yaml", "--yes", "--journal", "j.jsonl", "go")
	f.wait(p, 1)
	_, saved, _ := strings.Cut(p.stderr.String(), "agentfsm resume ")
	if f.wait(f.start("resume", strings.Trim(saved, "'\n")), 0); f.read("ran.txt") != "ran\n" {
		t.Errorf("the command wrote %q", f.read("ran.txt"))
	}
}

const fileScript = `
- calls: [{name: create_file, args: {path: a.txt, content: "one\n"}}]
- calls: [{name: read_file, args: {path: a.txt}}, {name: grep, args: {pattern: one, path: a.txt}}, {name: nothing}]
- calls: [{name: append_file, args: {path: a.txt, content: "two\n"}}]
- Done.
`

func TestTheSameScriptGivesTheSameJournal(t *testing.T) {
	f := newFolder(t, fileScript)
	var journals []string
	for _, name := range []string{"1.jsonl", "2.jsonl"} {
		_ = os.Remove(filepath.Join(f.dir, "a.txt"))
		result := f.wait(f.start("run", "--model", "script:script.yaml", "--journal", name, "--json", "go"), 0)
		journals = append(journals, regexp.MustCompile(`"time":"20[^"]*"|`+result.RunID).ReplaceAllString(f.read(name), ""))
	}
	if journals[0] != journals[1] {
		t.Errorf("they differ:\n%s\n%s", journals[0], journals[1])
	}
}

func TestCrashBetweenAWriteAndItsRecord(t *testing.T) {
	f := newFolder(t, "- calls: [{name: create_file, args: {path: a.txt, content: one}}]\n- Done.")
	f.wait(f.start("run", "--model", "script:script.yaml", "--journal", "j.jsonl", "go"), 0)
	whole := f.read("j.jsonl")
	f.check(os.WriteFile(filepath.Join(f.dir, "j.jsonl"), []byte(whole[:strings.Index(whole, `"kind":"result"`)]), 0o600))
	f.check(os.WriteFile(filepath.Join(f.dir, "script.yaml"), []byte("- Skipped.\n- calls: [{name: append_file, args: {path: a.txt, content: two}}]\n- Done."), 0o600))

	p := f.start("resume", "j.jsonl")
	if f.wait(p, 0); f.read("a.txt") != "one\ntwo" || !strings.Contains(p.stderr.String(), "is torn") {
		t.Errorf("a.txt is %q after\n%s", f.read("a.txt"), &p.stderr)
	}
}

// A limit on the size of files stands in for a full disk.
func TestFullDisk(t *testing.T) {
	f := newFolder(t, "- calls: [{name: shell, args: {command: 'echo ran >> ran.txt # "+strings.Repeat("x", 40_000)+"'}}]\n- Done.")
	limited := exec.Command("sh", "-c", `trap '' XFSZ; ulimit -f 32; exec agentfsm run --model script:script.yaml --yes --journal j.jsonl go`)
	limited.Dir = f.dir
	out, _ := limited.CombinedOutput()
	if limited.ProcessState.ExitCode() != 1 || !bytes.Contains(out, []byte("the journal cannot be written")) || f.read("ran.txt") != "" {
		t.Fatalf("got %s", out)
	}
	if f.wait(f.start("resume", "j.jsonl"), 0); f.read("ran.txt") != "ran\n" {
		t.Errorf("ran.txt is %q", f.read("ran.txt"))
	}
}

func TestFallbackToAnotherAPI(t *testing.T) {
	down := llmtest.NewServer(llmtest.Script(llmtest.Call("list_files", "{}"), llmtest.Fail(llm.Transient, "overloaded")))
	up := llmtest.NewServer(llmtest.Script(llmtest.Say("Done.")))
	defer down.Close()
	defer up.Close()
	f := newFolder(t, "")
	f.env = []string{"OPENAI_API_KEY=sk-first-key", "OTHER=sk-second-key"}
	p := f.start("run", "--model", "responses:a", "--base-url", down.URL+"/v1", "--set", "retry.max=0", "--set", "model.reasoning_effort=low",
		"--set", `fallbacks=[{name: "anthropic:b", key_env: OTHER, base_url: "`+up.URL+`"}]`, "--journal", "j.jsonl", "-v", "go")
	f.wait(p, 0)
	f.check(up.Err())
	if all := f.read("j.jsonl") + p.stderr.String(); len(up.Requests()) != 1 || strings.Contains(all, "sk-first") || strings.Contains(all, "sk-second") {
		t.Errorf("%d requests to the fallback, and\n%s", len(up.Requests()), all)
	}
}

func TestFirstUseGivesCauseAndHint(t *testing.T) {
	for class, code := range map[llm.Class]string{llm.BadKey: "OPENAI_API_KEY", llm.UnknownModel: "model", "": "running"} {
		server := llmtest.NewServer(llmtest.Script(llmtest.Fail(class, "no")))
		if class == "" {
			server.Close()
		}
		f := newFolder(t, "")
		p := f.start("run", "--model", "openai:m", "--base-url", server.URL+"/v1", "--set", "retry.max=0", "--json", "go")
		f.wait(p, 1)
		server.Close()
		if !regexp.MustCompile(`^journal: .*\nagentfsm: .+\nhint: .*` + code + `.*\n$`).Match(p.stderr.Bytes()) {
			t.Errorf("for %q:\n%s", class, &p.stderr)
		}
	}
}

// The recordings call tools that we lack, which the model is told, and the run goes on.
func TestRunCompletesRecordedConversations(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "cassettes"), "*", "*.json"))
	for _, path := range paths {
		var cassette struct {
			Exchanges []struct {
				Response struct {
					ContentType string `json:"content_type"`
					Body        string
				}
			}
		}
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &cassette) != nil {
			t.Fatalf("%s cannot be read", path)
		}
		api := map[string]string{"openai-chat": "openai", "openai-responses": "responses", "anthropic": "anthropic"}[filepath.Base(filepath.Dir(path))]
		if strings.HasPrefix(filepath.Base(path), "error") {
			continue
		}
		t.Run(api+"/"+filepath.Base(path), func(t *testing.T) {
			var served atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				response := cassette.Exchanges[min(int(served.Add(1)), len(cassette.Exchanges))-1].Response
				w.Header().Set("Content-Type", response.ContentType)
				_, _ = w.Write([]byte(response.Body))
			}))
			defer server.Close()
			f := newFolder(t, "")
			args := []string{"run", "--model", api + ":m", "--base-url", server.URL, "--json", "--set", "nudge.on_finish=false", "go"}
			if !strings.Contains(cassette.Exchanges[0].Response.ContentType, "event-stream") {
				args = append(args, "--no-stream")
			}
			if result := f.wait(f.start(args...), 0); result.Calls == 0 || result.Answer == "" {
				t.Errorf("got %+v", result)
			}
		})
	}
}
