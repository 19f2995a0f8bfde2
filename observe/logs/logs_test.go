package logs_test

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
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

func TestTextsAreLoggedOnlyIfAskedFor(t *testing.T) {
	var plain, asked strings.Builder
	model := llmtest.Script(llmtest.Call("PRIVATE", `{"a":"PRIVATE"}`), llmtest.Fail(llm.BadSetup, "PRIVATE"))
	agent, err := fsm.NewAgent(model, fsm.WithObserver(logs.Observer(zerolog.New(&plain))), fsm.WithObserver(logs.ObserverWithTexts(zerolog.New(&asked))))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = agent.Run(t.Context(), "PRIVATE")
	if strings.Contains(plain.String(), "PRIVATE") || strings.Count(asked.String(), "PRIVATE") < 3 {
		t.Errorf("got\n%s\nand\n%s", &plain, &asked)
	}
}
