package anthropic_test

import (
	"context"
	"fmt"

	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/anthropic"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

func Example() {
	// Without a base URL, the request would go to Anthropic.
	server := llmtest.NewServer(llmtest.Script(llmtest.Call("forecast", `{"city":"Oslo"}`)))
	defer server.Close()

	model := anthropic.New("claude-sonnet-5-5", anthropic.WithBaseURL(server.URL), anthropic.WithReasoningEffort("low"))
	reply, err := model.Complete(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.User, Text: "Do I need an umbrella in Oslo?"}},
		Tools:    []llm.ToolSpec{{Name: "forecast"}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(reply.Calls[0].Name, reply.Calls[0].Args)
	// Output: forecast {"city":"Oslo"}
}
