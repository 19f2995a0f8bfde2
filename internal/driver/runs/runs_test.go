package runs_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/journalfile"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/replay"
	"github.com/agentfsm/agentfsm/tools"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// write makes a journal of a prompt and then the events, and leaves it open.
func write(t *testing.T, folder string, config fsm.Config, events ...fsm.Event) *journal.File {
	t.Helper()
	file := must(journal.Create(filepath.Join(folder, config.RunID+".jsonl")))
	t.Cleanup(func() { _ = file.Close() })
	config.Tools = []tools.Spec{{Name: "look", ReadOnly: true}, {Name: "risky", Approval: true}}
	machine := fsm.NewMachine()
	start := []fsm.Event{{Kind: fsm.EventConfigure, Config: &config}, {Kind: fsm.EventPrompt, Text: "Go \"on\"."}}
	for _, ev := range append(start, events...) {
		if err := file.Append(t.Context(), must(machine.Step(ev))); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

func calls(tool string) fsm.Event {
	usage := llm.Usage{Input: 1000, Output: 50, CacheRead: 400, CacheWrite: 100}
	return fsm.Event{Kind: fsm.EventReply, Reply: &llm.Reply{Calls: []llm.Call{{Name: tool, Args: "{}"}}, Usage: usage}}
}

func list(t *testing.T, folder string) []*runs.Run {
	t.Helper()
	all, err := runs.InFolder(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// eventful has two priced models, a fallback, a tool with usage, notices and a halt.
func eventful(t *testing.T) string {
	t.Helper()
	config := fsm.Config{RunID: "eventful", Models: []llm.ModelInfo{{Name: "big"}, {Name: "small"}}}
	config.Policy.Budget.Prices = map[string]guards.Price{"big": {Input: 3, Output: 15, CacheRead: 0.3}, "small": {Input: 1, Output: 2}}
	config.Policy.Retry.Max = guards.None
	config.Policy.Budget.Steps = 4
	var events []fsm.Event
	for step := 1; step <= 4; step++ {
		if step == 3 {
			events = append(events, fsm.Event{Kind: fsm.EventError, Err: &llm.Error{Class: llm.Transient, Message: "busy", Usage: llm.Usage{Input: 9}}})
		}
		result := fsm.Event{Kind: fsm.EventResult, Step: step, Index: 1, Result: &llm.Result{Text: `"kind":"reply"`}, Usage: llm.Usage{Input: 5, Cost: 0.25}}
		events = append(events, calls("look"), result)
	}
	return write(t, t.TempDir(), config, events...).Path()
}

func TestSkimmingAgreesWithAFullReading(t *testing.T) {
	played := must(scenario.WriteJournals(t.Context(), "../../../fixtures/scenarios", t.TempDir()))
	for _, path := range slices.Concat(played, must(filepath.Glob("../../../fixtures/v1/*.jsonl")), must(filepath.Glob("../../../fixtures/edition2/*.jsonl")), []string{eventful(t)}) {
		result := must(fsm.Inspect(t.Context(), &journalfile.Shared{Path: path}))
		var report replay.Report
		for run, err := range replay.Read(bytes.NewReader(must(os.ReadFile(path))), path) {
			report = must(must(run, err).Replay(guards.Policy{}))
		}
		got := runs.SkimFile(path)
		if got.ID != result.RunID || got.State != result.State || got.Reason != result.Reason || got.Steps != result.Steps || got.Phase != result.Phase ||
			got.Tokens != result.Usage.Tokens() || got.Cost != result.Usage.Cost || got.Findings != len(report.Findings) {
			t.Errorf("%s: got %+v, want %s, %d steps, %+v, %d findings", path, got, result.State, result.Steps, result.Usage, len(report.Findings))
		}
	}
}

func TestJournalsAsTheyAreSaved(t *testing.T) {
	path := eventful(t)
	clean := string(must(os.ReadFile(path)))
	want := runs.SkimFile(path)
	var indented bytes.Buffer
	for line := range strings.Lines(clean) {
		_ = json.Indent(&indented, []byte(line), "", "  ")
	}
	for name, saved := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"indented":     indented.String(),
		"torn":         clean + `{"seq":99,"kind":"reply","re`,
	} {
		_ = os.WriteFile(path, []byte(saved), 0o600)
		if got := runs.SkimFile(path); got.Status != runs.Ended || got.Steps != 4 || got.Cost != want.Cost || got.Prompt != `Go "on".` {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for saved, cause := range map[string]string{
		strings.Replace(clean, `{"seq":3`, `{"seq"3`, 1):                       "line 4",
		strings.Replace(clean, `"version":2`, `"version":9`, 1):                "upgrade",
		strings.TrimSuffix(clean, "}\n") + ",}\n":                              "damaged",
		strings.Join(slices.Delete(strings.SplitAfter(clean, "\n"), 1, 2), ""): "lacks its first record",
		`{"messages":[]}`: "no agentfsm journal",
	} {
		_ = os.WriteFile(path, []byte(saved), 0o600)
		if got := runs.SkimFile(path); got.Status != runs.Unreadable || !strings.Contains(got.Problem, cause) {
			t.Errorf("got %v, want %q", got, cause)
		}
	}
}

func TestStatusAndOrder(t *testing.T) {
	folder := t.TempDir()
	cancel := fsm.Event{Kind: fsm.EventCancel}
	gated := guards.Policy{Workflow: guards.Workflow{Start: "ship", Phases: map[string]guards.Phase{"ship": {Approval: new(true)}}}}
	files := []*journal.File{
		write(t, folder, fsm.Config{RunID: "approved", Policy: gated}, fsm.Event{Kind: fsm.EventApproval, Approved: true}),
		write(t, folder, fsm.Config{RunID: "gated", Policy: gated}),
		write(t, folder, fsm.Config{RunID: "parent"}, calls("look")),
		write(t, folder, fsm.Config{RunID: "ended"}, cancel),
		write(t, folder, fsm.Config{RunID: "crashed"}),
		write(t, folder, fsm.Config{RunID: "orphan-1.1", Parent: "orphan"}),
		write(t, folder, fsm.Config{RunID: "parent-1.1", Parent: "parent"}, calls("risky")),
	}
	for _, file := range files {
		_ = file.Close()
	}
	files = append(files, write(t, folder, fsm.Config{RunID: "chat"}, cancel), write(t, folder, fsm.Config{RunID: "busy"}))
	for i, file := range files {
		_ = os.Chtimes(file.Path(), time.Time{}, time.Unix(int64(i+1), 0))
	}
	_ = os.WriteFile(filepath.Join(folder, "new.jsonl"), nil, 0o600)
	var got []string
	all := list(t, folder)
	for _, run := range all {
		line := run.ID + " " + string(run.Status)
		if run.Owned {
			line += ", in use"
		}
		got = append(got, line)
	}
	want := []string{
		"busy running, in use", "chat ended, in use", "parent paused", "orphan-1.1 stopped", "crashed stopped", "ended ended",
		"gated paused", "approved stopped",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFolderThatCannotBeReadHidesNoOtherRun(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, fsm.Config{RunID: "seen"})
	// Its path is too long to open, also for a user who may read everything.
	root := must(os.OpenRoot(folder))
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(strings.Repeat(strings.Repeat("a", 250)+"/", 17), 0o700); err != nil {
		t.Skip(err)
	}
	if all := list(t, folder); len(all) != 2 || all[0].ID != "seen" || all[1].Status != runs.Unreadable {
		t.Errorf("got %+v", all)
	}
}

func TestFind(t *testing.T) {
	all := runs.Families([]*runs.Run{{ID: "abd", Journal: "z"}, {ID: "abc", Journal: "y"}, {ID: "abc-1.1", Parent: "abc"}, {ID: "own", Parent: "abc"}, {ID: "e"}, {ID: "ef"}, {ID: "twin", Journal: "a"}, {ID: "twin", Journal: "b"}})
	for name, want := range map[string]string{
		"last": "abd", "abc": "abc", "abc-1.1": "abc-1.1", "abc-": "abc-1.1", "e": "e", "own": "own", "ow": "own",
		"ab": "2 ids start with that, such as abd and abc", "twin": "both b and a have that id; name the file",
		"x": runs.ErrNoRun.Error(), "": runs.ErrNoRun.Error(),
	} {
		run, err := runs.Find(all, name)
		if err != nil && err.Error() != want || err == nil && run.ID != want {
			t.Errorf("%q: got %v, %v; want %s", name, run, err, want)
		}
	}
}

func TestAnotherUsersRunIsNoPartOfAFamily(t *testing.T) {
	ada, bob := map[string]string{"user": "ada"}, map[string]string{"user": "bob"}
	parent := &runs.Run{ID: "a", Meta: ada}
	listed := runs.Families([]*runs.Run{parent, {ID: "b", Parent: "a", Meta: ada}, {ID: "c", Parent: "a", Meta: bob}})
	if family := runs.Family(parent); len(listed) != 3 || len(family) != 2 || family[1].ID != "b" {
		t.Errorf("%d runs are listed, and the family is %+v", len(listed), family)
	}
}
