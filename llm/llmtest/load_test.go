package llmtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "script.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string) *llmtest.Model {
	t.Helper()
	model, err := llmtest.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestLoadReadsFilesAsTheyAreSaved(t *testing.T) {
	const asYAML = `---
# a comment
- text: é/😀
  stop: cut_off
  usage: {input_tokens: 3, output_tokens: 4}
  calls:
    - &first {name: t, id: 7, args: {z: 12345678901234567890123, a: [true, ~, 0x10, "1", 2026-01-02]}}
    - {name: t, args: '{"cut'}
    - *first
---
`
	const asJSON = "[\n\t{\"text\":\t\"\\u00e9\\/\\ud83d\\ude00\", \"stop\": \"cut_off\", \"error\": null,\n" + `
	"usage": {"input_tokens": 3, "output_tokens": 4}, "calls": [
	{"name":"t","id":"7","args":{"z":12345678901234567890123,"a":[true,null,16,"1","2026-01-02"]}},
	{"name":"t","args":"{\"cut"},
	{"name":"t","id":"7","args":{"z":12345678901234567890123,"a":[true,null,16,"1","2026-01-02"]}}]}]`
	first := llm.Call{ID: "7", Name: "t", Args: `{"z":12345678901234567890123,"a":[true,null,16,"1","2026-01-02"]}`}
	want := llm.Reply{Text: "é/😀", Stop: llm.CutOff, Usage: llm.Usage{Input: 3, Output: 4}, Calls: []llm.Call{first, {Name: "t", Args: `{"cut`}, first}}
	for _, content := range []string{asYAML, asJSON} {
		crlf := strings.ReplaceAll(content, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for _, saved := range []string{content, "\ufeff" + crlf, utf16} {
			got, err := load(t, write(t, saved)).Complete(t.Context(), llm.Request{})
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Errorf("%.20q: %v\n%s", saved, err, diff)
			}
		}
	}
}

func TestLoadNamesFileLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                                        "holds no turns",
		"[]":                                      "holds no turns",
		"text: Hi":                                "line 1: want a list",
		"- Hi\n- txt: Hi":                         "line 2: 1.txt: unknown key",
		"- text: a\n  text: b":                    "line 2: 0.text: the key stands twice",
		"- text: {a: b}":                          "line 1: 0.text: want text",
		"- Hi\n- calls: [{args: {}}]":             "turn 2: a call needs a name",
		"- stop: length":                          "line 1: 0.stop: want cut_off or refusal or paused, found",
		"- delay: 5":                              "line 1: 0.delay: want a duration",
		"- usage: {input_tokens: -1}":             "line 1: 0.usage.input_tokens: want 0 or more",
		"- error: {class: fatal}":                 `found "fatal"`,
		"- {error: x, calls: [{name: t}]}":        "both an error and calls",
		"- calls: [{name: t, args: {a: .nan}}]":   "want a JSON value",
		"- calls: [{name: t, args: &a [*a]}]":     "line 1: 0.calls.0.args: want a JSON value",
		"- a\n- b: c: d":                          "line 2: mapping values",
		"- Hi\n- text:\u00a0Hi":                   "line 2: there is a no-break space",
		"- calls: [{name: t, args: {a:\u00a01}}]": "line 1: there is a no-break space",
		"-\u00a0Hi":                               "line 1: there is a no-break space",
		"- a\n---\n- b":                           "line 2: a second document",
	} {
		path := write(t, content)
		if _, err := llmtest.Load(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	if _, err := llmtest.Load(filepath.Join(t.TempDir(), "none")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

const hostile = `
- error: {class: transient, message: busy}
- error: {class: rejected_call, message: rejected}
- {}
- {text: one, calls: [{name: t}]}
- error: {class: transient, message: busy}
- error: {class: context_full, message: full}
- {text: two, stop: paused}
- error: odd
- three
- " "
- four
`

// runner reacts to each turn as a run would, and notes what it got.
type runner struct {
	history []llm.Message
	got     []string
}

func (r *runner) step(t *testing.T, model llm.Model) {
	reply, err := model.Complete(t.Context(), llm.Request{Messages: r.history})
	e, failed := errors.AsType[*llm.Error](err)
	if r.got = append(r.got, reply.Text); failed {
		r.got[len(r.got)-1] = e.Message
	}
	if strings.TrimSpace(reply.Text) != "" {
		r.history = append(r.history, llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls})
	}
	switch {
	case reply.Calls != nil:
		r.history = append(r.history, llm.Message{Role: llm.Tool, Results: []llm.Result{{Text: "ok"}}})
	case reply.Stop == llm.Paused, failed && (e.Class == llm.Transient || e.Class == llm.ContextFull):
	default:
		r.history = append(r.history, llm.Message{Role: llm.User, Text: "Go on."})
	}
}

func TestLoadedScriptFindsItsPlace(t *testing.T) {
	const want = "busy,rejected,,one,busy,full,two,odd,three, ,four,four"
	path := write(t, hostile)
	shared := load(t, path)
	for _, resumeAt := range []int{-1, -1, 2, 3, 4, 7, 8, 9, 10, 11} {
		model := shared
		var runs [2]runner
		for i := range runs {
			runs[i].history = []llm.Message{{Role: llm.User, Text: fmt.Sprint("Task ", i)}}
		}
		for step := range 12 {
			if step == resumeAt {
				model = load(t, path)
			}
			runs[0].step(t, model)
			runs[1].step(t, model)
		}
		for _, r := range runs {
			if got := strings.Join(r.got, ","); got != want {
				t.Errorf("resumed at %d: got %s, want %s", resumeAt, got, want)
			}
		}
	}
}

func TestLoadedScriptIsNamedByItsAbsolutePath(t *testing.T) {
	t.Chdir(filepath.Dir(write(t, "- Hi")))
	want, _ := filepath.Abs("script.yaml")
	if got := load(t, "script.yaml").Describe(); got != (llm.ModelInfo{API: "script", Name: want}) {
		t.Errorf("got %+v", got)
	}
}

func TestDelayEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := load(t, write(t, "- {text: Hi, delay: 1h}")).Complete(ctx, llm.Request{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
