package main

import (
	"testing"

	"github.com/agentfsm/agentfsm/fsm/explore"
	"github.com/agentfsm/agentfsm/llm"
)

func TestNoModelCanRefundUnasked(t *testing.T) {
	agent, err := newAgent(llm.ModelFunc(standIn), nil)
	if err != nil {
		t.Fatal(err)
	}
	explore.Test(t, agent, explore.World{
		Tools:    map[string]explore.Tool{"refund": {Args: []string{`{"number":7}`}}},
		Never:    map[string]func(explore.Run) bool{"unasked": func(r explore.Run) bool { return r.Call.Tool == "refund" && !r.Call.Approved }},
		Possible: map[string]func(explore.Run) bool{"a refund": func(r explore.Run) bool { return r.Call.Tool == "refund" }},
	})
}
