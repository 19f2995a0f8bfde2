package guards

import (
	"cmp"
	"fmt"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Grounds says why a guard objects to a reply, and so whether that reply is part of the
// run's answer.
type Grounds string

// The grounds.
const (
	Plain       Grounds = "plain"        // nothing shows whether the job is done
	FailedCheck Grounds = "failed_check" // a check rejected the reply
	Rejected    Grounds = "rejected"     // a guard or a rule of the user's did
	FailedCall  Grounds = "failed_call"  // a call that is safe to try again failed, and was not made good
	Announced   Grounds = "announced"    // the reply announces an action, and makes no call
	TextCall    Grounds = "text_call"    // the reply holds a call written as text
	Degenerate  Grounds = "degenerate"   // the reply is only thinking, or one sentence over and over
	Invalid     Grounds = "invalid"      // for a denial: the call cannot be run as it stands
)

func (g Grounds) noAnswer() bool { return g == TextCall || g == Degenerate }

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
	if tool := text.Name(cmp.Or(writtenCall(said, v), callInReasoning(said, v))); tool != "" {
		return objection{TextCall, p.text("nudge.text_call", "{tool}", tool), fmt.Sprintf("the reply holds a call to %s as text", tool)}
	}
	if sentence := text.Brief(repeatedSentence(said, v.Prompt), maxQuotedSentence); sentence != "" {
		// To quote the sentence to the model would only set it off again.
		return objection{Degenerate, p.text("nudge.repetition"), fmt.Sprintf("the reply says %q over and over", sentence)}
	}
	return objection{}
}

// announced objects to a reply that ends by saying what the model will do next.
func (p *Policy) announced(v *View) objection {
	sentence := text.Brief(announcement(v.Step.Text), maxQuotedSentence)
	if sentence == "" || !v.HasTools {
		return objection{}
	}
	return objection{Announced, p.text("nudge.announced", "{sentence}", sentence), fmt.Sprintf("the reply says %q, and makes no call", sentence)}
}

// quoteRequest gives the model the user's words again.
func (p *Policy) quoteRequest(v *View) string {
	return p.text("nudge.request", "{request}", text.Clip(v.Prompt, maxQuotedRequest))
}
