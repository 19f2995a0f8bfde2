package llm_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// A model is one function from a request to a reply.
func ExampleModelFunc() {
	shout := llm.ModelFunc(func(_ context.Context, req llm.Request) (llm.Reply, error) {
		return llm.Reply{Text: strings.ToUpper(req.Messages[len(req.Messages)-1].Text)}, nil
	})
	agent, _ := fsm.NewAgent(shout)
	result, _ := agent.Run(context.Background(), "hello")
	fmt.Println(result.Answer)
	// Output: HELLO
}

func ExampleResult_Content() {
	fmt.Println(llm.Result{Text: "3 rows", Notice: "[SYSTEM NOTICE] ..."}.Content())
	// Output:
	// 3 rows
	//
	// [SYSTEM NOTICE] ...
}

// A wrapped model can change each request, and is still known by its name.
func ExampleWrap() {
	inner := llmtest.Script(llmtest.Say("Hello."))
	brief := llm.Wrap(inner, func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		req.Settings = req.Settings.Or(llm.Settings{MaxTokens: 100})
		return inner.Complete(ctx, req)
	})
	_, err := brief.Complete(context.Background(), llm.Request{})
	fmt.Println(inner.Requests()[0].Settings.MaxTokens, brief.(llm.Describer).Describe().API, err)
	// Output: 100 script <nil>
}
