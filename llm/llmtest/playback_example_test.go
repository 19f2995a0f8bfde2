package llmtest_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

func ExamplePlayback() {
	run := func(model llm.Model, system, description, output string, opts ...fsm.Option) {
		forecast := tools.New("forecast", description, func(context.Context, struct{}) (string, error) { return output, nil })
		agent, err := fsm.NewAgent(model, fsm.WithSystem(system), fsm.WithTools(forecast))
		if err != nil {
			log.Fatal(err)
		}
		result, _ := agent.Run(context.Background(), "Umbrella?", opts...)
		fmt.Println(strings.TrimSpace(fmt.Sprint(result.State, " ", result.Cause)))
	}

	// Record once. A real test does this with a real model, and keeps the journal in a file.
	recording := new(fsm.MemoryJournal)
	run(llmtest.Script(llmtest.Call("forecast", "{}"), llmtest.Say("Yes.")), "Be brief.", "Weather.", "rain", fsm.WithJournal(recording))

	model, err := llmtest.Playback(recording)
	if err != nil {
		log.Fatal(err)
	}
	run(model, "Be brief.", "Weather.", "rain")
	run(model, "Be kind.", "Weather.", "rain")
	run(model, "Be brief.", "Climate.", "rain")
	run(model, "Be brief.", "Weather.", "sun")
	// Output:
	// DONE
	// DONE
	// ERRS playback: the request for step 1 differs in the system prompt: recorded "Be brief.", now "Be kind."
	// ERRS playback: the request for step 1 differs in the description of forecast: recorded "Weather.", now "Climate."
	// ERRS playback: the request for step 2 differs in the result of forecast({}): recorded "rain", now "sun"
}
