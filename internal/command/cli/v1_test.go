//go:build unix

package cli_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
	"github.com/agentfsm/agentfsm/tools"
)

// version1 returns a copy of the first release's files.
func version1(t *testing.T) folder { return stored(t, "v1") }

// stored returns a copy of a folder of fixtures that must never change.
func stored(t *testing.T, name string) folder {
	f := folder{T: t, dir: t.TempDir()}
	f.check(os.CopyFS(f.dir, os.DirFS("../../../fixtures/"+name)))
	for line := range strings.Lines(f.read("SHA256SUMS")) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if fmt.Sprintf("%x", sha256.Sum256([]byte(f.read(name)))) != sum {
			t.Fatalf("%s has changed, and these files never may", name)
		}
	}
	return f
}

// holds reports whether got has everything that want has. It may have more fields.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		for key := range want {
			ok = ok && holds(got[key], want[key])
		}
		return ok
	case []any:
		got, ok := got.([]any)
		ok = ok && len(got) == len(want)
		for i := range want {
			ok = ok && holds(got[i], want[i])
		}
		return ok
	}
	return reflect.DeepEqual(got, want)
}

func (f folder) wantJSON(name string, data []byte) {
	f.Helper()
	var got, want any
	f.check(json.Unmarshal(data, &got))
	f.check(json.Unmarshal([]byte(f.read(name)), &want))
	if !holds(got, want) {
		f.Errorf("not as in %s:\n%s", name, data)
	}
}

// wantConfig holds a stored config to what it must read as, with no warning.
func (f folder) wantConfig(name string, flags ...string) {
	f.Helper()
	p := f.start(append([]string{"config", "show", "--json", "--config", name}, flags...)...)
	if f.wait(p, 0); p.stderr.Len() > 0 {
		f.Errorf("%s: %s", name, &p.stderr)
	}
	f.wantJSON(name+".want.json", p.stdout.Bytes())
}

func TestVersion1Configs(t *testing.T) {
	f := version1(t)
	f.wantConfig("config.yaml")
	f.wantConfig("config.json", "--set", "nudge.on_finish=true") // It leaves that to the default, which has changed.
}

func TestVersion1JournalOfTheCommand(t *testing.T) {
	f := version1(t)
	f.check(os.WriteFile(filepath.Join(f.dir, "a.txt"), []byte("one\n"), 0o600))
	result := f.wait(f.start("resume", "command.jsonl", "--approve", "--call", "3.1/1.1", "--json"), 0)
	if result.Steps != 5 || result.Nudges != 0 || f.read("a.txt") != "one\ntwo\n" || f.read("b.txt") != "ran\n" {
		t.Errorf("got %+v", result)
	}
	f.wait(f.start("replay", "command.jsonl", "library.jsonl"), 0)
}

func saying(name string) tools.Tool {
	return tools.New(name, "", func(context.Context, map[string]string) (string, error) { return "sent", nil }, tools.Approval())
}

func TestVersion1JournalOfTheLibrary(t *testing.T) {
	f := version1(t)
	j, err := journal.Open(filepath.Join(f.dir, "library.jsonl"))
	f.check(err)
	defer func() { f.check(j.Close()) }()
	result, err := fsm.Inspect(t.Context(), j)
	f.check(err)
	data, _ := json.Marshal(struct {
		fsm.Result
		History []llm.Message `json:"history"`
	}{result, result.Messages})
	f.wantJSON("library.want.json", data)

	allow := func(*guards.View) guards.Verdict { return guards.Verdict{} }
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Done.")), fsm.WithTools(saying("read"), saying("send")),
		fsm.WithGuards(guards.OnStop("cache", allow), guards.OnStop("redact", allow)),
		fsm.WithCheck("tests", func(context.Context, string) error { return nil }))
	f.check(err)
	if after, err := agent.Resume(t.Context(), j, fsm.WithPrompt("Stop there.")); err != nil || len(after.Messages) != len(result.Messages)+2 {
		t.Errorf("got %+v, %v", after, err)
	}
}

func TestVersion1Reasoning(t *testing.T) {
	f := version1(t)
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Done.")))
	defer server.Close()
	opts := []openai.Option{openai.WithBaseURL(server.URL), openai.WithKey(""), openai.WithReasoningEffort("low")}
	for api, c := range map[string]struct {
		model llm.Model
		field string
	}{
		"openai":    {openai.New("m", opts...), `"reasoning_content"`},
		"responses": {openai.NewResponses("m", opts...), `"encrypted_content":`},
		"anthropic": {anthropic.New("m", opts...), `"signature"`},
	} {
		j := new(fsm.MemoryJournal)
		f.check(json.Unmarshal([]byte(f.read("memory-"+api+".json")), j))
		agent, err := fsm.NewAgent(c.model, fsm.WithTools(saying("send")))
		f.check(err)
		first := len(server.Requests())
		_, err = agent.Resume(t.Context(), j, fsm.WithDecision("1.1", fsm.Approve()))
		f.check(err)
		if body := string(server.Requests()[first].Body); !strings.Contains(body, c.field) {
			t.Errorf("%s: the request lacks its reasoning: %s", api, body)
		}
	}
	f.check(server.Err())
}
