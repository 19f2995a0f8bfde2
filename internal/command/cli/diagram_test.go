package cli_test

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var updateReadme = flag.Bool("update", false, "rewrite the README's diagram")

func TestReadmeDiagram(t *testing.T) {
	const path, fence = "../../../README.md", "```mermaid\n"
	t.Setenv("AGENTFSM_CONFIG", "")
	want, err := exec.CommandContext(t.Context(), "agentfsm", "diagram").Output()
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	readme := strings.ReplaceAll(string(data), "\r\n", "\n")
	if n := strings.Count(readme, fence); n != 1 {
		t.Fatalf("the README has %d Mermaid blocks, want 1", n)
	}
	before, rest, _ := strings.Cut(readme, fence)
	got, after, _ := strings.Cut(rest, "```")
	if *updateReadme {
		if err := os.WriteFile(path, []byte(before+fence+string(want)+"```"+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("run go test ./internal/command/cli -run TestReadmeDiagram -update (-table +README):\n%s", diff)
	}
}
