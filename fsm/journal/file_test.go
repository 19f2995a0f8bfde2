package journal_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// agentOf makes that many calls, and answers.
func agentOf(t testing.TB, calls int, opts ...tools.Option) *fsm.Agent {
	var turns []llmtest.Turn
	for n := range calls {
		turns = append(turns, llmtest.Call("work", fmt.Sprintf(`{"n":%d}`, n)))
	}
	work := tools.New("work", "", func(context.Context, map[string]int) (string, error) { return "<é>", nil }, opts...)
	agent, err := fsm.NewAgent(llmtest.Script(append(turns, llmtest.Say("done"))...), fsm.WithTools(work),
		fsm.WithPolicy(guards.Policy{Nudge: guards.NudgePolicy{Enable: new(false)}, Budget: guards.Budget{Steps: guards.NoLimit}}))
	must(t, err)
	return agent
}

func written(t testing.TB, calls int) (path, content string) {
	path = filepath.Join(t.TempDir(), "run.jsonl")
	j, err := journal.Create(path)
	must(t, err)
	_, err = agentOf(t, calls).Run(t.Context(), "go", fsm.WithJournal(j))
	must(t, errors.Join(err, j.Close()))
	return path, contentOf(t, path)
}

func contentOf(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestOneWriterAtATime(t *testing.T) {
	path, _ := written(t, 1)
	if _, err := journal.Create(path); !errors.Is(err, os.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
	first, err := journal.Open(path)
	must(t, err)
	if _, err := journal.Open(path); !errors.Is(err, journal.ErrLocked) {
		t.Errorf("a second writer: %v", err)
	}
	if records, err := journal.Folder(filepath.Dir(path)).Journal("run").Records(t.Context()); len(records) == 0 {
		t.Errorf("a reader: %v", err)
	}
	must(t, first.Close())
	second, err := journal.Open(path)
	must(t, err)
	must(t, second.Close())
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestItGrowsLinearly(t *testing.T) {
	_, short := written(t, 20)
	_, long := written(t, 200)
	if len(long) > 10*len(short) {
		t.Errorf("20 steps take %d bytes, and 200 take %d", len(short), len(long))
	}
}

func TestSavedAgainItGoesOn(t *testing.T) {
	path, clean := written(t, 1)
	var pretty bytes.Buffer
	for line := range strings.Lines(clean) {
		must(t, json.Indent(&pretty, []byte(line), "", "  "))
	}
	for name, content := range map[string]string{
		"BOM and CRLF":          "\xef\xbb\xbf" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":           "\n" + strings.ReplaceAll(clean, "\n", "\n\n"),
		"no last line break":    strings.TrimSpace(clean),
		"through jq":            pretty.String(),
		"unknown fields":        strings.ReplaceAll(clean, `{"seq"`, `{"later":[1],"seq"`),
		"torn":                  clean + `{"seq":7,"kind":"prompt","text":"` + strings.Repeat("long ", 500),
		"torn, with a new line": clean + `{"seq":7,"ki` + "\n",
		"torn into zeros":       clean + "\x00\x00\x00\x00",
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		j, err := journal.Open(path)
		must(t, err)
		if torn := strings.HasPrefix(name, "torn"); torn != slices.Equal(j.Warnings(), []string{"line 8 is torn, and was dropped"}) || contentOf(t, path) != content {
			t.Errorf("%s: opening changed it, or the warnings are %q", name, j.Warnings())
		}
		_, err = agentOf(t, 0).Resume(t.Context(), j, fsm.WithPrompt("more"))
		must(t, errors.Join(err, j.Close()))
		records, warnings, err := journal.Read(strings.NewReader(contentOf(t, path)))
		if err != nil || len(warnings) > 0 || len(records) != 8 || records[4].Result.Text != "<é>" {
			t.Errorf("%s: %d records, %q, %v", name, len(records), warnings, err)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	path, clean := written(t, 1)
	lines := strings.SplitAfter(clean, "\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if records, _, err := journal.Read(strings.NewReader(utf16)); len(records) != 6 {
		t.Errorf("UTF-16 cannot be read: %v", err)
	}
	for want, content := range map[string]string{
		"line 1: this is no agentfsm journal":                    "hello",
		"line 1: the journal has format version 3":               strings.Replace(clean, `"version":2`, `"version":3`, 1),
		"line 7: the record is damaged: invalid character":       strings.TrimSuffix(clean, "}\n") + ",}\n",
		"line 1: the journal was saved as UTF-16":                utf16,
		"line 4: the record is damaged: invalid character":       strings.Replace(clean, lines[3], lines[3][:30]+"\n", 1),
		"line 5: the record is damaged: the event \"result\"":    strings.Replace(clean, lines[4], "", 1),
		"line 4: the record is damaged: the event \"reply\"":     strings.Replace(clean, `"edge":"run"`, `"edge":"finish"`, 1),
		"line 2: the record is damaged: the event \"configure\"": lines[0] + `{"seq":1,"kind":"configure"}`,
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := journal.Open(path); err == nil || !strings.HasPrefix(err.Error(), path+": "+want) || contentOf(t, path) != content {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	_, clean := written(f, 2)
	f.Add(clean)
	f.Fuzz(func(t *testing.T, content string) {
		records, _, err := journal.Read(strings.NewReader(content))
		if err != nil || len(records) == 0 {
			return
		}
		j := new(fsm.MemoryJournal)
		for _, rec := range records {
			must(t, j.Append(t.Context(), rec))
		}
		_, err = fsm.Inspect(t.Context(), j)
		must(t, err)
	})
}

// BenchmarkStep reports what a file adds to a step. A side effect waits for the disk.
func BenchmarkStep(b *testing.B) {
	const steps = 100
	for _, name := range []string{"memory", "file/read-only", "file/side-effect"} {
		b.Run(name, func(b *testing.B) {
			var opts []tools.Option
			if name == "file/read-only" {
				opts = append(opts, tools.ReadOnly())
			}
			path := filepath.Join(b.TempDir(), "run.jsonl")
			for b.Loop() {
				b.StopTimer()
				_ = os.Remove(path)
				file, err := journal.Create(path)
				must(b, err)
				agent, j := agentOf(b, steps-1, opts...), fsm.Journal(file)
				if name == "memory" {
					j = nil
				}
				b.StartTimer()
				_, err = agent.Run(b.Context(), "go", fsm.WithJournal(j))
				must(b, errors.Join(err, file.Close()))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
			b.ReportMetric(float64(len(contentOf(b, path)))/steps, "file-B/step")
		})
	}
}
