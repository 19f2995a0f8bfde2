package temporal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/internal/testkit/devserver"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/temporal"
)

// The worker and the client are usually two programs.
func Example() {
	c, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Take an umbrella.")))
	if err != nil {
		log.Fatal(err)
	}
	w, err := temporal.NewWorker(c, agent, temporal.Options{})
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	defer w.Stop()

	ctx, runs := context.Background(), temporal.Client{Temporal: c}
	id, err := runs.Start(ctx, temporal.Request{Prompt: "Do I need an umbrella in Oslo?"})
	if err != nil {
		log.Fatal(err)
	}
	status, err := runs.Wait(ctx, id)
	fmt.Println(status.State, status.Answer, err)
}

// A run in a store is an ordinary journal, for Inspect, Verify and Fork.
func ExampleFolder() {
	dir, err := os.MkdirTemp("", "runs")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, store := context.Background(), temporal.Folder(dir)

	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Hello.")))
	if err == nil {
		_, err = agent.Run(ctx, "Say hello.", fsm.WithJournal(store.Journal("greeting")))
	}
	if err != nil {
		log.Fatal(err)
	}
	result, err := fsm.Inspect(ctx, store.Journal("greeting"))
	fmt.Println(result.State, result.Answer, err)
	// Output: DONE Hello. <nil>
}

// Example has no Output of its own, since it needs a server.
func TestExample(t *testing.T) {
	state := t.TempDir()
	t.Setenv("TEMPORAL_ADDRESS", devserver.Temporal(t))
	t.Setenv("XDG_STATE_HOME", state)
	Example()
	if journals, err := os.ReadDir(state + "/agentfsm"); len(journals) == 0 {
		t.Errorf("the state folder has no journal: %v", err)
	}
}
