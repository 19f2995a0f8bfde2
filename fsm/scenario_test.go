package fsm_test

import (
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/testkit/scenario"
)

var update = flag.Bool("update", false, "rewrite the scenarios' traces")

func TestScenarios(t *testing.T) {
	scenarios, err := scenario.Load("../fixtures/scenarios")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			result, err := s.Play(t.Context())
			must(t, err)
			records := recordsOf(t, result.Journal)
			if err := fsm.Verify(records, guards.Policy{}); err != nil {
				t.Error(err)
			}
			if got := scenario.Trace(records); *update {
				must(t, s.Update(got))
			} else if diff := cmp.Diff(s.Want, got); diff != "" {
				t.Errorf("the trace differs (-want +got):\n%s", diff)
			}
		})
	}
}
