package guards

import (
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Grounds says why the nudge guard objects to a reply.
type Grounds string

// The grounds for a nudge. All but the first two are evidence that the model has
// stopped early.
const (
	Plain       Grounds = "plain"        // nothing shows whether the job is done
	FailedCheck Grounds = "failed_check" // a check rejected the reply
	FailedCall  Grounds = "failed_call"  // a call with side effects failed, and was not made good
	Announced   Grounds = "announced"    // the reply announces an action, and makes no call
	TextCall    Grounds = "text_call"    // the reply holds a call written as text
	Degenerate  Grounds = "degenerate"   // the reply is only thinking, or one sentence over and over
)

// objection is what the nudge guard has against a stop. The zero value is nothing.
type objection struct {
	grounds Grounds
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
		return objection{Degenerate, p.text("nudge.thinking"), "the reply is only thinking"}
	}
	if tool := text.Name(writtenCall(said, v)); tool != "" {
		return objection{TextCall, p.text("nudge.text_call", "{tool}", tool), fmt.Sprintf("the reply holds a call to %s as text", tool)}
	}
	if sentence := text.Brief(repeatedSentence(said, v.Prompt), maxQuotedSentence); sentence != "" {
		// To quote the sentence to the model would only set it off again.
		return objection{Degenerate, p.text("nudge.repetition"), fmt.Sprintf("the reply says %q over and over", sentence)}
	}
	return objection{}
}

// failedCall objects to a stop after a failure that still stands.
func (p *Policy) failedCall(v *View) objection {
	if len(v.Ledger.Work.Failed) == 0 {
		return objection{}
	}
	deed := v.Ledger.Work.Failed[len(v.Ledger.Work.Failed)-1]
	return objection{
		FailedCall, p.text("nudge.failed_call", "{call}", deed.Call, "{error}", deed.Error),
		fmt.Sprintf("%s failed, and was not made good: %s", deed.Tool, text.Brief(deed.Error, maxQuotedSentence)),
	}
}

// announced objects to a reply that ends by saying what the model will do next.
func (p *Policy) announced(v *View) objection {
	sentence := text.Brief(announcement(v.Step.Text), maxQuotedSentence)
	if sentence == "" {
		return objection{}
	}
	return objection{Announced, p.text("nudge.announced", "{sentence}", sentence), fmt.Sprintf("the reply says %q, and makes no call", sentence)}
}

// quoteRequest gives the model the user's words again.
func (p *Policy) quoteRequest(v *View) string {
	return p.text("nudge.request", "{request}", text.Clip(v.Prompt, maxQuotedRequest))
}
