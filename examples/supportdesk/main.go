// Supportdesk is an agent that gives no refund before the customer is verified, and
// none above a limit. A script stands in for the model.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

const refundLimit = 100

type identity struct {
	Code string `json:"code"`
}

type refund struct {
	Amount int `json:"amount"`
}

// workflow has the prerequisite. The model cannot get past it by saying so, because
// only a call of verify that succeeds leads to the phase with the refund tool.
var workflow = guards.Workflow{
	Start: "identify",
	Phases: map[string]guards.Phase{
		"identify": {Prompt: "Verify the customer.", Tools: []string{"verify"}, After: map[string]string{"verify": "serve"}},
		"serve":    {Prompt: "Help the customer.", Tools: []string{"refund"}},
	},
}

// clamp lowers a refund to the limit.
var clamp = guards.OnCallOf("clamp", "refund", func(_ *guards.View, r refund) guards.Verdict {
	if r.Amount <= refundLimit {
		return guards.Verdict{}
	}
	return guards.Verdict{Action: guards.Rewrite, Args: fmt.Sprintf(`{"amount":%d}`, refundLimit), Cause: "the refund is over the limit"}
})

func verifyCustomer(_ context.Context, in identity) (string, error) {
	if in.Code != "4711" {
		return "", errors.New("the code is wrong")
	}
	return "verified", nil
}

func payRefund(_ context.Context, in refund) (string, error) {
	fmt.Println("refunding", in.Amount)
	return fmt.Sprintf("refunded %d", in.Amount), nil
}

func main() {
	model := llmtest.Script(
		llmtest.Call("refund", `{"amount":250}`),
		llmtest.Call("verify", `{"code":"0000"}`),
		llmtest.Say("What is your code?"),
		llmtest.Call("verify", `{"code":"4711"}`),
		llmtest.Call("refund", `{"amount":250}`),
		llmtest.Say("I have refunded 100, which is the most that I can."),
	)
	agent, err := fsm.NewAgent(model,
		fsm.WithTools(tools.New("verify", "Verifies the customer.", verifyCustomer), tools.New("refund", "Pays a refund.", payRefund)),
		fsm.WithPolicy(guards.Policy{Workflow: workflow}),
		fsm.WithGuards(clamp))
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	first := show(agent.Run(ctx, "Refund my 250."))
	show(agent.Resume(ctx, first.Journal, fsm.WithPrompt("It is 4711.")))
}

func show(result fsm.Result, err error) fsm.Result {
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", result.Phase, result.Answer)
	return result
}
