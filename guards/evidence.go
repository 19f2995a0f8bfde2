package guards

import (
	"cmp"
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/core/builtin"
)

// objection is what the nudge guard has against a stop. The zero value is nothing.
type objection struct {
	grounds builtin.Grounds
	message string // for the model
	cause   string // for people
}

// These bound what a nudge quotes, in characters.
const (
	maxQuotedRequest  = 2000
	maxQuotedSentence = 200
)

// noAnswer objects to a reply whose text cannot be meant for the user.
func (p *Policy) noAnswer(v *View) objection {
	said := spoken(v.Step.Text)
	if said == "" {
		return objection{builtin.Degenerate, p.text("nudge.thinking"), "the reply is only thinking"}
	}
	if tool := text.Name(cmp.Or(writtenCall(said, v), callInReasoning(said, v))); tool != "" {
		return objection{builtin.TextCall, p.text("nudge.text_call", "{tool}", tool), fmt.Sprintf("the reply holds a call to %s as text", tool)}
	}
	if sentence := text.Brief(repeatedSentence(said, v.Prompt), maxQuotedSentence); sentence != "" {
		// To quote the sentence to the model would only set it off again.
		return objection{builtin.Degenerate, p.text("nudge.repetition"), fmt.Sprintf("the reply says %q over and over", sentence)}
	}
	return objection{}
}

// announced objects to a reply that ends by saying what the model will do next.
func (p *Policy) announced(v *View) objection {
	sentence := text.Brief(announcement(v.Step.Text), maxQuotedSentence)
	if sentence == "" || !v.HasTools {
		return objection{}
	}
	return objection{builtin.Announced, p.text("nudge.announced", "{sentence}", sentence), fmt.Sprintf("the reply says %q, and makes no call", sentence)}
}

// quoteRequest gives the model the user's words again.
func (p *Policy) quoteRequest(v *View) string {
	return p.text("nudge.request", "{request}", text.Clip(v.Prompt, maxQuotedRequest))
}
