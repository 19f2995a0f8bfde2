package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/fsm/journal/postgres"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// A service keeps each run in the database, so that any of its processes can go on
// with it.
func Example() {
	ctx := context.Background()
	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	agent, err := fsm.NewAgent(llmtest.Script(llmtest.Say("Hello."), llmtest.Say("Goodbye.")))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Run(ctx, "Say hello.", fsm.WithJournal(store.Journal("chat-1"))); err != nil {
		log.Fatal(err)
	}
	result, err := agent.Resume(ctx, store.Journal("chat-1"), fsm.WithPrompt("Say goodbye."))
	fmt.Println(result.Answer, err)
}
