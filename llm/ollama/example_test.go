package ollama_test

import (
	"context"
	"fmt"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/llm/ollama"
	"github.com/agentfsm/agentfsm/llm/openai"
)

func Example() {
	// This server stands in for Ollama.
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Hello there.")))
	defer server.Close()

	model := ollama.New("qwen3", openai.WithBaseURL(server.URL))
	reply, err := model.Complete(context.Background(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hello."}}})
	fmt.Println(reply.Text, err)
	// Output: Hello there. <nil>
}
