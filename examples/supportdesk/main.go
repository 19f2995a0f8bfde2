// Supportdesk is an agent that gives no refund before the customer is verified, and
// none above a limit. A script stands in for the model.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/guards"
	_ "github.com/agentfsm/agentfsm/guards/when" // The workflow has a condition.
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

const refundLimit = 100

type identity struct {
	Code string `json:"code"`
}

type verification struct {
	Verified bool `json:"verified"`
}

type refund struct {
	Amount int `json:"amount"`
}

// workflow has the prerequisite. The model cannot get past it by saying so, because
// only a result of verify that says so leads to the phase with the refund tool.
var workflow = guards.Workflow{
	Start: "identify",
	Phases: map[string]guards.Phase{
		"identify": {
			Prompt: "Verify the customer.", Tools: []string{"verify"},
			AfterWhen: map[string][]guards.Branch{"verify": {{When: "result.verified", To: "serve"}}},
		},
		"serve": {Prompt: "Help the customer.", Tools: []string{"refund"}},
	},
}

// clamp lowers a refund to the limit.
var clamp = guards.OnCallOf("clamp", "refund", func(_ *guards.View, r refund) guards.Verdict {
	if r.Amount <= refundLimit {
		return guards.Verdict{}
	}
	return guards.Verdict{Action: guards.Rewrite, Args: fmt.Sprintf(`{"amount":%d}`, refundLimit), Cause: "the refund is over the limit"}
})

func verifyCustomer(_ context.Context, in identity) (verification, error) {
	return verification{Verified: in.Code == "4711"}, nil
}

func payRefund(_ context.Context, in refund) (string, error) {
	fmt.Println("refunding", in.Amount)
	return fmt.Sprintf("refunded %d", in.Amount), nil
}

func newAgent(model llm.Model) (*fsm.Agent, error) {
	return fsm.NewAgent(model,
		fsm.WithTools(tools.New("verify", "Verifies the customer.", verifyCustomer), tools.New("refund", "Pays a refund.", payRefund)),
		fsm.WithPolicy(guards.Policy{Workflow: workflow}),
		fsm.WithGuards(clamp))
}

func main() {
	model := llmtest.Script(
		llmtest.Call("refund", `{"amount":250}`),
		llmtest.Call("verify", `{"code":"0000"}`),
		llmtest.Call("refund", `{"amount":50}`),
		llmtest.Say("What is your code?"),
		llmtest.Call("verify", `{"code":"4711"}`),
		llmtest.Call("refund", `{"amount":250}`),
		llmtest.Say("I have refunded 100, which is the most that I can."),
	)
	agent, err := newAgent(model)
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
