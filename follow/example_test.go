package follow_test

import (
	"context"
	"fmt"

	"github.com/agentfsm/agentfsm/follow"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
)

// loop is an agent's loop with every built-in guard around it.
func loop(ctx context.Context, model llm.Model, policy guards.Policy, task string) error {
	run := follow.Start(policy)
	history := []llm.Message{{Role: llm.User, Text: task}}
	for run.Prompt(task); run.Next(); {
		history = append(history, run.Owed()...) // results, notices and nudges
		reply, err := model.Complete(ctx, llm.Request{Messages: history})
		if err != nil {
			return err
		}
		history = append(history, llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls, Payload: reply.Payload})
		for _, call := range run.Reply(reply) { // only the calls that may run
			run.Result(call.Index, execute(call.Name, call.Args))
		}
	}
	return run.Err()
}

func execute(tool, args string) llm.Result {
	fmt.Println("ran", tool, args)
	return llm.Result{Text: "ok"}
}

func Example() {
	policy := guards.Policy{Rules: []guards.Rule{{Tool: "delete", Action: guards.RuleDeny}, {Tool: "pay", Action: guards.RuleHalt}}}
	model := llmtest.Script(llmtest.Call("delete", "{}"), llmtest.Call("list", "{}"), llmtest.Call("pay", "{}"))
	fmt.Println(loop(context.Background(), model, policy, "Tidy up."))
	// Output:
	// ran list {}
	// guard: rules.1 matches this call of pay
}
