package logs_test

import (
	"context"
	"os"

	"github.com/rs/zerolog"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/observe/logs"
)

func Example() {
	logger := zerolog.New(os.Stdout).Level(zerolog.InfoLevel)
	agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Say(""), llmtest.Say("Hello.")), fsm.WithObserver(logs.Observer(logger)))
	_, _ = agent.Run(context.Background(), "Say hello.", fsm.WithRunID("r1"))
	// Output:
	// {"level":"info","run":"r1","step":0,"edge":"prompt","from":"WAIT","to":"WAIT","message":"transition"}
	// {"level":"warn","run":"r1","step":1,"guard":"nudge","action":"nudge","message":"verdict"}
	// {"level":"info","run":"r1","step":1,"edge":"nudge","from":"WAIT","to":"WAIT","message":"transition"}
	// {"level":"info","run":"r1","step":2,"edge":"finish","from":"WAIT","to":"DONE","message":"transition"}
	// {"level":"info","run":"r1","step":2,"state":"DONE","reason":"completed","calls":0,"input_tokens":0,"output_tokens":0,"message":"end"}
}
