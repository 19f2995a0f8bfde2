package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestReplayGivesTheScoreThatLearnPrinted(t *testing.T) {
	const input = "../../../fixtures/replay/refunds.jsonl"
	t.Setenv("AGENTFSM_CONFIG", "")
	run := func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "agentfsm", append(args, "--good", "reward=1")...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return string(out)
	}
	config := filepath.Join(t.TempDir(), "rules.yaml")
	printed := regexp.MustCompile(`they flag ([1-9].+)\.\n`).FindStringSubmatch(run("", "learn", input, "-o", config))
	var learned struct {
		Runs []struct{ Index int } `json:"held_out_runs"`
	}
	if err := json.Unmarshal([]byte(run("", "learn", input, "--json")), &learned); err != nil || printed == nil {
		t.Fatal(printed, err)
	}
	all, _ := os.ReadFile(input)
	heldOut := ""
	for _, r := range learned.Runs {
		heldOut += strings.SplitAfter(string(all), "\n")[r.Index]
	}
	if got := run(heldOut, "replay", "-", "--config", config); !strings.Contains(got, "Flagged by a rule: "+printed[1]+"\n") {
		t.Errorf("learn printed %s, and replay:\n%s", printed[1], got)
	}
}
