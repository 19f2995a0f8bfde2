// Package bugfix_test runs the workflow of agentfsm.yaml on a small project with a bug.
package bugfix_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const sumTest = `package sum

import "testing"

func TestSum(t *testing.T) {
	if Sum(2, 3) != 5 {
		t.Fail()
	}
}
`

func TestTheBugIsFixedAndTheTestIsNot(t *testing.T) {
	dir := t.TempDir()
	binary, journal := filepath.Join(t.TempDir(), "agentfsm.exe"), filepath.Join(t.TempDir(), "run.jsonl")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/agentfsm").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for name, content := range map[string]string{
		"go.mod": "module sum\n\ngo 1.26\n", "sum.go": "package sum\n\nfunc Sum(a, b int) int { return a - b }\n", "sum_test.go": sumTest,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(code int, phase string, args ...string) {
		t.Helper()
		cmd := exec.Command(binary, append(args, "--json")...)
		out, _ := cmd.Output()
		var result struct{ Phase string }
		if err := json.Unmarshal(out, &result); err != nil || cmd.ProcessState.ExitCode() != code || result.Phase != phase {
			t.Fatalf("%s: exit %d, %s", args[0], cmd.ProcessState.ExitCode(), out)
		}
	}
	run(3, "edit", "run", "--config", "agentfsm.yaml", "--model", "script:script.yaml", "--dir", dir, "--journal", journal, "Fix Sum.")
	run(0, "ship", "resume", journal, "--approve", "--by", "the maintainer")

	if test, _ := os.ReadFile(filepath.Join(dir, "sum_test.go")); string(test) != sumTest {
		t.Errorf("the test was changed:\n%s", test)
	}
	findings, err := exec.Command(binary, "replay", "--verify", journal).CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, findings)
	}
	findings, _ = exec.Command(binary, "replay", "--json", journal).Output()
	for _, want := range []string{`"guard":"phase","action":"deny"`, `"guard":"rule","action":"deny"`, `"action":"nudge"`} {
		if !strings.Contains(string(findings), want) {
			t.Errorf("no finding has %s: %s", want, findings)
		}
	}
}
