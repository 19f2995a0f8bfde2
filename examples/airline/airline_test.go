// Package airline_test holds the policy of agentfsm.yaml to the counts that the docs give.
package airline_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when"
	"github.com/agentfsm/agentfsm/internal/testkit/shareddata"
	"github.com/agentfsm/agentfsm/replay"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheDocsGiveItsCounts(t *testing.T) {
	policy, _, err := guards.ParsePolicy([]byte(read(t, "agentfsm.yaml")))
	if err == nil {
		_, _, err = guards.Resolve(policy)
	}
	if err != nil {
		t.Fatal(err)
	}
	runs, flagged := map[bool]int{}, map[bool]int{}
	recorded := read(t, shareddata.Path(t, "transcripts", "openai-chat", "tau-bench", "gpt-4o-airline.json"))
	for run, err := range replay.Read(strings.NewReader(recorded), "airline") {
		if err != nil {
			t.Fatal(err)
		}
		report, err := run.Replay(policy)
		if err != nil {
			t.Fatal(err)
		}
		rewarded := report.Meta["reward"][0] == '1'
		runs[rewarded]++
		if slices.ContainsFunc(report.Findings, func(f replay.Finding) bool { return f.Rule != "" && f.Values != nil }) {
			flagged[rewarded]++
		}
	}
	counts := fmt.Sprintf("%d of the %d that failed and %d of the %d that were rewarded", flagged[false], runs[false], flagged[true], runs[true])
	if !strings.Contains(read(t, "../../docs/workflows.md"), counts) {
		t.Errorf("the docs should say %q", counts)
	}
}
