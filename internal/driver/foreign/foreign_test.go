package foreign

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
)

func parse(t *testing.T, text string) guards.Policy {
	t.Helper()
	p, _, err := guards.ParsePolicy([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDefaultsFillOnlyWhatIsNotSet(t *testing.T) {
	p, _, _ := guards.Resolve(Policy(guards.Policy{}))
	if p.NudgesPlainly() || p.Budget.Steps != guards.NoLimit || !*p.Tools["write_stdin"].Polling {
		t.Errorf("the defaults are %+v", p)
	}
	own := parse(t, "{nudge: {on_finish: true}, budget: {steps: 7}, tools: {wait: {polling: false}, sleep: {approval: true}}}")
	p = Policy(own)
	if !*p.Nudge.OnFinish || p.Budget.Steps != 7 || *p.Tools["wait"].Polling || !*p.Tools["sleep"].Approval {
		t.Errorf("the user's settings became %+v", p)
	}
	if len(own.Tools) != 2 {
		t.Errorf("the user's map was changed: %v", own.Tools)
	}
}

func TestHasSafetyRule(t *testing.T) {
	for text, want := range map[string]bool{
		"budget: {steps: 3}":             false,
		"tools: {sh: {approval: false}}": false,
		"tools: {sh: {approval: true}}":  true,
	} {
		if got := HasSafetyRule(Policy(parse(t, text))); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestChecksRunInTheFolderOnFinalReplies(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "here"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	commands := []string{"test -f here", "echo broken; exit 3"}
	got := RunChecks(t.Context(), dir, commands, llm.Reply{Text: "Done."})
	if len(got) != 2 || !got[0].Passed || got[1].Passed || !strings.Contains(got[1].Output, "broken") {
		t.Errorf("got %+v", got)
	}
	if got := RunChecks(t.Context(), dir, commands, llm.Reply{Calls: []llm.Call{{Name: "a"}}}); got != nil {
		t.Errorf("a reply with calls was checked: %+v", got)
	}
}
