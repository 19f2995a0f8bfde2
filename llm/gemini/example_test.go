package gemini_test

import (
	"context"
	"fmt"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/gemini"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func Example() {
	// This server stands in for Google's server.
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Hello there.")))
	defer server.Close()

	model := gemini.New("gemini-3-flash", openai.WithBaseURL(server.URL), openai.WithKey("test"))
	reply, err := model.Complete(context.Background(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hello."}}})
	fmt.Println(reply.Text, err)
	// Output: Hello there. <nil>
}
