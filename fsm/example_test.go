package fsm_test

import (
	"context"
	"fmt"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/llm/llmtest"
	"github.com/agentfsm/agentfsm/tools"
)

// A model that never stops calling is warned three times, and then halted.
func Example() {
	status := tools.New("status", "The build's status.", func(context.Context, struct{}) (string, error) { return "red", nil })
	agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Call("status", "{}")), fsm.WithTools(status))

	result, err := agent.Run(context.Background(), "Make the build green.")
	fmt.Println(result.State, result.Calls)
	fmt.Println(err)
	// Output:
	// ERRS 6
	// loop: 5 replies repeated earlier calls to status and got the same results, most recently status({})
}

func ExampleAgent_Resume() {
	deploy := tools.New("deploy", "Deploys.", func(context.Context, struct{}) (string, error) { return "live", nil }, tools.Approval())
	agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Call("deploy", "{}"), llmtest.Say("Deployed.")), fsm.WithTools(deploy))

	paused, _ := agent.Run(context.Background(), "Ship it.")
	call := paused.Waiting[0]
	fmt.Println(paused.State, call.ID, call.Tool)

	result, _ := agent.Resume(context.Background(), paused.Journal, fsm.WithDecision(call.ID, fsm.Approve()))
	fmt.Println(result.State, result.Final)
	// Output:
	// TPRE 1.1 deploy
	// DONE Deployed.
}

func ExampleRunAs() {
	type city struct {
		Name       string `json:"name"`
		Population int    `json:"population"`
	}
	agent, _ := fsm.NewAgent(llmtest.Script(llmtest.Say("Oslo, I think."), llmtest.Say(`{"name":"Oslo","population":720000}`)))

	answer, result, _ := fsm.RunAs[city](context.Background(), agent, "What is Norway's capital?")
	fmt.Printf("%+v after %d nudge\n", answer, result.Nudges)
	// Output: {Name:Oslo Population:720000} after 1 nudge
}

// A host of its own, with nothing to write down.
func ExampleMachine() {
	model := llmtest.Script(llmtest.Call("clock", "{}"), llmtest.Say("It is noon."))
	machine := fsm.NewMachine()
	var conv fsm.Conversation
	feed := func(ev fsm.Event) {
		rec, err := machine.Step(ev)
		if err != nil {
			panic(err)
		}
		conv.Apply(rec)
		for _, t := range rec.Edges {
			fmt.Print(t.Edge, " ")
		}
	}
	feed(fsm.Event{Kind: fsm.EventConfigure, Config: &fsm.Config{Tools: []tools.Spec{{Name: "clock", ReadOnly: true}}}})
	feed(fsm.Event{Kind: fsm.EventPrompt, Text: "What time is it?"})

	for !machine.State().Ended() {
		switch e := machine.Pending()[0]; e.Kind {
		case fsm.EffectRequest:
			reply, _ := model.Complete(context.Background(), conv.Request())
			feed(fsm.Event{Kind: fsm.EventReply, Reply: &reply})
		case fsm.EffectCall:
			feed(fsm.Event{Kind: fsm.EventResult, Step: e.Step, Index: e.Index, Result: &llm.Result{Text: "12:00"}})
		}
	}
	// Output: prompt call run return finish
}
