package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/tools"
)

type order struct {
	Number int `json:"number"`
}

func newAgent(model llm.Model, pay func(order int), opts ...fsm.Option) (*fsm.Agent, error) {
	refund := tools.New("refund", "Refunds an order.",
		func(_ context.Context, in order) (string, error) {
			pay(in.Number)
			return fmt.Sprintf("Order %d is refunded.", in.Number), nil
		},
		tools.Approval())
	return fsm.NewAgent(model, append(opts, fsm.WithSystem("You help the customers of a shop."), fsm.WithTools(refund))...)
}

// standIn is a model that needs no key. It says what it has read since its last reply,
// and asks for a refund if that is what the customer wants.
func standIn(_ context.Context, req llm.Request) (llm.Reply, error) {
	unread := len(req.Messages)
	for unread > 0 && req.Messages[unread-1].Role != llm.Assistant {
		unread--
	}
	var reply llm.Reply
	var sentences []string
	for _, msg := range req.Messages[unread:] {
		for _, a := range msg.Attachments {
			sentences = append(sentences, "I see "+a.Name+".")
		}
		var number int
		_, noRefund := fmt.Sscanf(msg.Text, "Refund order %d", &number)
		switch {
		case msg.Role == llm.Tool:
			sentences = append(sentences, msg.Results[0].Text)
		case noRefund == nil:
			sentences = append(sentences, "One moment.")
			reply.Calls = []llm.Call{{Name: "refund", Args: fmt.Sprintf(`{"number":%d}`, number)}}
		default:
			sentences = append(sentences, "Noted: "+msg.Text)
		}
	}
	reply.Text = strings.Join(sentences, " ")
	if req.OnText != nil {
		for word := range strings.SplitAfterSeq(reply.Text, " ") {
			req.OnText(word)
		}
	}
	return reply, nil
}
