package cli

import (
	"strings"
	"testing"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
)

func TestAnAskShowsItsCauseUnlessTheQuestionSaysAll(t *testing.T) {
	for guard, shown := range map[string]bool{"rule": true, "restart": true, "mine": true, "approval": false} {
		var out strings.Builder
		ask := guards.Ruling{Guard: guard, Verdict: guards.Verdict{Action: guards.Ask, Cause: "the cause"}}
		newProgress(&out).record("", fsm.Observation{Record: &fsm.Record{Verdicts: []guards.Ruling{ask}}})
		if strings.Contains(out.String(), "the cause") != shown {
			t.Errorf("%s: got %q", guard, &out)
		}
	}
}
