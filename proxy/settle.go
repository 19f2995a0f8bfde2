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

// settle has the guards judge the first reply, obeys them, and ends the client's reply.
func (e *exchange) settle(answer *dialect.Answer) (err error) {
	switch {
	case e.isStep:
		var r round
		if r, err = e.judge(answer); err != nil {
			return err
		}
		if !e.stands(r) {
			kept, _ := r.Clear(r.Cleared)
			return e.rework(dialect.Continue(kept), r)
		}
		err = e.letStand(r)
	case e.strict && len(answer.Reply.Calls) > 0:
		err = dialect.Refuse(http.StatusBadGateway, "the model made a call in answer to a request that is no step of the run")
	case e.strict && e.asked.Stored:
		err = e.cursor.Remember(answer.ID())
	}
	if err != nil {
		return err
	}
	return e.client.end(answer.Held, answer.Rest)
}

// judge also waits for any approval that the reply needs.
func (e *exchange) judge(answer *dialect.Answer) (r round, err error) {
	ctx, reply := e.request.Context(), answer.Reply
	if e.limitsTokens() && reply.Usage.Tokens() == 0 {
		e.warnOnce(errors.New("budget.tokens and budget.cost cannot count a reply that reports no usage"))
	}
	if answer.Upkeep {
		reply.Stop = llm.Paused // It is no answer, and the client will go on from it.
	}
	var checks []guards.Check
	if reply.Final() {
		checks = perform.RunChecks(ctx, e.options.Dir, e.cursor.Checks(), reply)
	}
	if ctx.Err() != nil {
		return r, ctx.Err() // A check that was killed has not failed.
	}
	r = round{Answer: answer, response: answer.ID(), failedCheck: track.AnyFailed(checks)}
	start := time.Now()
	r.Outcome, err = e.cursor.Reply(reply, checks)
	e.timeSince(start)
	if err == nil && e.cursor.Waits() {
		if err = e.hold(answer, r.response); err == nil {
			r.Outcome, err = e.cursor.Await(reply.Calls)
		}
	}
	return r, err
}

// stands reports whether the first reply goes to the client as it is.
func (e *exchange) stands(r round) bool {
	switch {
	case e.options.Watch || r.CallsSent:
		return true
	case e.cursor.Halt() != nil:
		return e.asked.Fixed && len(r.Reply.Calls) == 0 && !e.haltsWithError()
	}
	return !e.asksAgain(r) && !r.Changed
}

func (e *exchange) letStand(r round) error {
	d := track.Delivery{Turn: r.Turn(), Response: r.response, LastResponse: r.response}
	if len(r.Automatic) > 0 && len(r.Reply.Calls) == 0 {
		e.options.OnWarning(errors.New("a guard wanted to ask the model again, which would have spoilt the answer; the next request tells it"))
		d.After = r.Automatic
	}
	err := e.deliver(d)
	if err == nil && e.cursor.Halt() != nil && !r.CallsSent {
		e.reportHalt()
	}
	return err
}

func (e *exchange) asksAgain(r round) bool {
	return e.cursor.Halt() == nil && (len(r.Results) > 0 || len(r.Automatic) > 0 && !e.asked.Fixed)
}

// rework asks the model again for as long as the guards want, and joins its replies to a
// joint that holds r already.
func (e *exchange) rework(joint *dialect.Joint, r round) error {
	for e.asksAgain(r) {
		if err := e.cursor.Save(); err != nil {
			return err
		}
		if events := joint.Flush(); len(events) > 0 {
			_, _ = e.client.Write(events) // If the client has gone, the next round fails.
		}
		before := e.hidden
		e.hidden = slices.Concat(before, r.Items(), r.Answers(r.Results, r.Automatic))
		next, err := e.nextRound(r.RequireCall)
		if err != nil && (r.failedCheck || len(r.Results) > 0 || e.cursor.Phase() != "" || e.cursor.Waits() || e.request.Context().Err() != nil) {
			return err
		}
		if err != nil {
			// A nudge without a check is advice, and must not cost the client its answer.
			e.options.OnWarning(fmt.Errorf("a nudge is dropped: %w", err))
			e.hidden = before
			break
		}
		r = next
		kept, _ := r.Clear(r.Cleared)
		joint.Join(kept)
	}
	if e.cursor.Halt() != nil {
		answers := r.Answers(r.Results, nil)
		items := slices.Concat(e.hidden, r.Ended(answers, e.haltMessage()))
		return e.endInHalt(joint, &track.Delivery{Items: items, LastResponse: r.response, Unsent: answers})
	}
	if joint.Empty() && !r.Upkeep {
		// Clients leave an empty reply out of their history, and the nudges would go with it.
		joint.Say("agentfsm: the model's reply stayed empty.")
	}
	d := track.Delivery{Turn: joint.Turn(), Items: slices.Concat(e.hidden, r.Items()), Response: joint.ID(), LastResponse: r.response}
	_, d.Withheld = r.Clear(r.Cleared)
	if err := e.deliver(d); err != nil {
		return err
	}
	return e.client.end(joint.Close(), nil)
}

// nextRound reads its reply whole, since that has to be fitted to what the client has got so far.
func (e *exchange) nextRound(requireCall bool) (round, error) {
	if e.rounds >= maxRounds {
		return round{}, dialect.Refuse(http.StatusBadGateway, fmt.Sprintf("the guards sent %d replies in a row back to the model", maxRounds))
	}
	resp, err := e.send(requireCall)
	if failed, ok := errors.AsType[*upstreamError](err); ok && requireCall && failed.status < http.StatusInternalServerError {
		return e.nextRound(false) // Not every model can be made to call.
	} else if err != nil {
		return round{}, err
	}
	answer, err := e.read(resp, nil)
	_ = resp.Body.Close() // All that matters has been read.
	if err != nil {
		return round{}, err
	}
	return e.judge(answer)
}

func (e *exchange) deliver(d track.Delivery) error {
	defer e.timeSince(time.Now())
	return e.cursor.Deliver(d)
}

// ownJoint starts a reply for which the upstream has not been asked.
func (e *exchange) ownJoint() *dialect.Joint {
	e.client.answerAs(http.StatusOK, "application/json")
	if e.asked.Stream {
		e.client.answerAs(http.StatusOK, e.asked.API.StreamType)
	}
	return dialect.NewJoint(e.asked)
}
