package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/perform"
	"github.com/agentfsm/agentfsm/llm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// maxRounds bounds the upstream's replies to one request of a client. Only a model
// that keeps making denied calls, with the loop guard off, gets that far.
const maxRounds = 100

// round is a reply of the upstream with what the guards made of it.
type round struct {
	*dialect.Answer
	track.Outcome
	response    string // the server's id for it
	failedCheck bool
}

// settle has the guards judge a reply, and obeys them. It returns all that the client
// has yet to get, and whether that is anything but the upstream's own bytes.
func (e *exchange) settle(answer *dialect.Answer) (rest []byte, changed bool, err error) {
	if e.cursor == nil {
		return answer.Held, false, e.passAside(answer)
	}
	judge := e.judge
	if e.held != nil {
		judge = e.rejoin
	}
	first, err := judge(answer)
	if err != nil {
		return nil, false, err
	}
	if e.held != nil || !e.stands(first) {
		rest, err = e.rework(first)
		return rest, true, err
	}
	d := track.Delivery{Turn: answer.Turn(), Response: first.response, LastResponse: first.response}
	if len(first.Automatic) > 0 && len(answer.Reply.Calls) == 0 {
		e.options.OnWarning(errors.New("a guard wanted to ask the model again, which would have spoilt the answer; the next request tells it"))
		d.After = first.Automatic
	}
	err = e.deliver(d)
	if err == nil && e.cursor.Halt() != nil && !first.CallsSent {
		e.reportHalt()
	}
	return answer.Held, false, err
}

// passAside says whether the reply to a request that is no step may go to the client.
func (e *exchange) passAside(answer *dialect.Answer) error {
	switch {
	case e.strict && len(answer.Reply.Calls) > 0:
		return &refusal{http.StatusBadGateway, refusedCode, "the model made a call in answer to a request that is no step of the run"}
	case e.strict && e.asked.Stored:
		return e.unrecorded(e.aside.Remember(e.request.Context(), answer.ID()))
	}
	return nil
}

// judge also waits for any approval that the reply needs.
func (e *exchange) judge(answer *dialect.Answer) (round, error) {
	ctx, reply := e.request.Context(), answer.Reply
	if e.limitsTokens() && reply.Usage.Tokens() == 0 {
		e.warnOnce(errors.New("budget.tokens and budget.cost cannot count a reply that reports no usage"))
	}
	if answer.Upkeep {
		reply.Stop = llm.Paused // it is no answer, and the client will go on from it
	}
	var checks []guards.Check
	if reply.Final() {
		checks = perform.RunChecks(ctx, e.options.Dir, e.cursor.Checks(), reply)
	}
	if ctx.Err() != nil {
		return round{}, ctx.Err() // a check that was killed has not failed
	}
	r := round{Answer: answer, response: answer.ID()}
	r.failedCheck = slices.ContainsFunc(checks, func(c guards.Check) bool { return !c.Passed })
	start := time.Now()
	var err error
	r.Outcome, err = e.cursor.Reply(ctx, reply, checks)
	e.timeSince(start)
	if err := e.unrecorded(err); err != nil || !r.Waits {
		return r, err
	}
	if err := e.hold(answer); err != nil {
		return round{}, err
	}
	return e.await(r)
}

// stands reports whether the first reply goes to the client as it is.
func (e *exchange) stands(r round) bool {
	switch {
	case e.options.Watch || r.CallsSent:
		return true
	case e.cursor.Halt() != nil:
		return e.asked.Fixed && len(r.Reply.Calls) == 0 && !e.haltsWithError()
	}
	return !e.asksAgain(r) && !slices.Contains(r.Run, false) && len(r.Args) == 0
}

func (e *exchange) asksAgain(r round) bool {
	return e.cursor.Halt() == nil && (len(r.Results) > 0 || len(r.Automatic) > 0 && !e.asked.Fixed)
}

// rework asks the model again for as long as the guards want, and joins its replies.
func (e *exchange) rework(r round) ([]byte, error) {
	joint := dialect.Continue(e.asked, r.Rewritten(r.Args), r.Run)
	for e.asksAgain(r) {
		if err := e.unrecorded(e.cursor.Save(e.request.Context())); err != nil {
			return nil, err
		}
		if e.client != nil {
			if err := e.client.Pass(joint.Flush()); err != nil {
				return nil, err
			}
		}
		before := e.hidden
		e.hidden = slices.Concat(before, r.Items(e.asked), r.Answers(e.asked, r.Results, r.Automatic))
		next, err := e.nextRound(r.RequireCall)
		if err != nil && (r.failedCheck || len(r.Results) > 0 || e.cursor.Phase() != "" || e.cursor.Waits() || e.request.Context().Err() != nil) {
			return nil, err
		}
		if err != nil {
			// A nudge without a check is advice, and must not cost the client its answer.
			e.options.OnWarning(fmt.Errorf("a nudge is dropped: %w", err))
			e.hidden = before
			break
		}
		r = next
		joint.Join(r.Rewritten(r.Args), r.Run)
	}
	d := track.Delivery{Items: slices.Concat(e.hidden, r.Items(e.asked)), Response: joint.ID(), LastResponse: r.response}
	if e.cursor.Halt() != nil {
		return e.endInHalt(joint, r, d)
	}
	if joint.Empty() && !r.Upkeep {
		// Clients leave an empty reply out of their history, and the nudges would go with it.
		joint.Say("agentfsm: the model's reply stayed empty.")
	}
	d.Turn = joint.Turn()
	d.Withheld = r.Withheld(e.asked.API, r.Run)
	return joint.Close(), e.deliver(d)
}

func (e *exchange) nextRound(requireCall bool) (round, error) {
	if e.rounds >= maxRounds {
		return round{}, &refusal{http.StatusBadGateway, refusedCode, fmt.Sprintf("the guards sent %d replies in a row back to the model", maxRounds)}
	}
	answer, err := e.askAgain(e.hidden, requireCall)
	if failed, ok := errors.AsType[*upstreamError](err); ok && requireCall && failed.status < http.StatusInternalServerError {
		answer, err = e.askAgain(e.hidden, false) // not every model can be made to call
	}
	if err != nil {
		return round{}, err
	}
	return e.judge(answer)
}

func (e *exchange) deliver(d track.Delivery) error {
	defer e.timeSince(time.Now())
	if !e.asked.Stored {
		d.Response = ""
		d.LastResponse = ""
		d.Unsent = nil
	}
	return e.unrecorded(e.cursor.Deliver(e.request.Context(), d))
}
