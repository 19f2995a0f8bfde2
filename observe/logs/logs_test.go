package logs_test

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/observe/logs"
)

func TestAWorkflowThatGoesWellWarnsOfNothing(t *testing.T) {
	var out strings.Builder
	workflow := guards.Workflow{Start: "a", Phases: map[string]guards.Phase{"a": {Next: "b"}, "b": {}}}
	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Done.")),
		fsm.WithPolicy(guards.Policy{Workflow: workflow}), fsm.WithObserver(logs.Observer(zerolog.New(&out))))
	if err == nil {
		_, err = agent.Run(t.Context(), "Go.")
	}
	if got := out.String(); err != nil || strings.Count(got, `"action":"enter"`) != 2 || strings.Contains(got, `"warn"`) {
		t.Errorf("got %v and\n%s", err, got)
	}
}
