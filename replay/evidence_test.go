package replay_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/replay"
)

func TestEvidenceIsRareInSuccessfulRecordings(t *testing.T) {
	runs, nudged := map[string]int{}, map[string]int{}
	// The plain nudge is on so that announced actions count too.
	policy := guards.Policy{Nudge: guards.NudgePolicy{OnFinish: new(true)}}
	onEvidence := func(f replay.Finding) bool {
		return f.Action == guards.Nudge && (strings.Contains(f.Cause, "made good") || strings.HasPrefix(f.Cause, "the reply ") && !strings.HasPrefix(f.Cause, "the reply was"))
	}
	for _, run := range publicRuns(t) {
		report, err := run.Replay(policy)
		if err != nil {
			t.Fatal(err)
		}
		runs[run.label]++
		if slices.ContainsFunc(report.Findings, onEvidence) {
			nudged[run.label]++
		}
	}
	t.Logf("evidence nudges %d of %d successful and %d of %d failed runs", nudged["success"], runs["success"], nudged["failure"], runs["failure"])
	if nudged["success"]*20 > runs["success"] || nudged["failure"] == 0 {
		t.Error("want at most 5% of the successful runs nudged, and some of the failed ones")
	}
}
