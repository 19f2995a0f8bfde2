package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/agentfsm/agentfsm/guards"
	"github.com/agentfsm/agentfsm/internal/driver/foreign"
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
	failedCheck bool
}

// settle has the guards judge a reply, and obeys them. It returns all that the client
// has yet to get, and whether that is anything but the upstream's own bytes.
func (e *exchange) settle(answer *dialect.Answer) (rest []byte, changed bool, err error) {
	if e.cursor == nil {
		if e.strict && len(answer.Reply.Calls) > 0 {
			return nil, false, &refusal{http.StatusBadGateway, refusedCode, "the model made a call in answer to a request that is no step of the run"}
		}
		return answer.Held, false, nil
	}
	first, err := e.judge(answer)
	if err != nil {
		return nil, false, err
	}
	if !e.stands(first) {
		rest, err = e.rework(first)
		return rest, true, err
	}
	d := track.Delivery{Turn: answer.Turn(), Response: answer.ID(), LastResponse: answer.ID()}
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

func (e *exchange) judge(answer *dialect.Answer) (round, error) {
	e.checkUsage(answer.Reply.Usage)
	ctx := e.request.Context()
	checks := foreign.RunChecks(ctx, e.options.Dir, e.cursor.Request().Checks, answer.Reply)
	if ctx.Err() != nil {
		return round{}, ctx.Err() // a check that was killed has not failed
	}
	outcome, err := e.cursor.Reply(answer.Reply, checks)
	failed := slices.ContainsFunc(checks, func(c guards.Check) bool { return !c.Passed })
	return round{answer, outcome, failed}, e.unrecorded(err)
}

// checkUsage keeps a limit on tokens or cost from failing open in silence.
func (h *Handler) checkUsage(usage llm.Usage) {
	budget := h.options.Policy.Budget
	if (budget.Tokens > 0 || budget.Cost > 0) && usage.Tokens() == 0 && !h.warnedOfUsage.Swap(true) {
		h.options.OnWarning(errors.New("budget.tokens and budget.cost cannot count a reply that reports no usage; " +
			"a stream of Chat Completions reports it only if the client sets stream_options.include_usage"))
	}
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
	var hidden []string // the rounds before r, as the model saw them
	for e.asksAgain(r) {
		if e.client != nil {
			if err := e.client.Pass(joint.Flush()); err != nil {
				return nil, e.abandon(err)
			}
		}
		items := slices.Concat(hidden, r.Items(e.asked), r.Answers(e.asked, r.Results, r.Automatic))
		next, err := e.nextRound(items, r.RequireCall)
		if err != nil && (r.failedCheck || len(r.Results) > 0 || e.cursor.Phase() != "" || e.request.Context().Err() != nil) {
			return nil, e.abandon(err)
		}
		if err != nil {
			// A nudge without a check is advice, and must not cost the client its answer.
			e.options.OnWarning(fmt.Errorf("a nudge is dropped: %w", err))
			break
		}
		hidden = items
		r = next
		joint.Join(r.Rewritten(r.Args), r.Run)
	}
	d := track.Delivery{Items: slices.Concat(hidden, r.Items(e.asked)), Response: joint.ID(), LastResponse: r.ID()}
	if e.cursor.Halt() != nil {
		return e.endInHalt(joint, r, hidden, d)
	}
	if joint.Empty() {
		// Clients leave an empty reply out of their history, and the nudges would go with it.
		joint.Say("agentfsm: the model's reply stayed empty.")
	}
	d.Turn = joint.Turn()
	d.Withheld = r.Withheld(e.asked.API, r.Run)
	return joint.Close(), e.deliver(d)
}

func (e *exchange) nextRound(items []string, requireCall bool) (round, error) {
	if e.rounds >= maxRounds {
		return round{}, &refusal{http.StatusBadGateway, refusedCode, fmt.Sprintf("the guards sent %d replies in a row back to the model", maxRounds)}
	}
	answer, err := e.askAgain(items, requireCall)
	if failed, ok := errors.AsType[*upstreamError](err); ok && requireCall && failed.status < http.StatusInternalServerError {
		answer, err = e.askAgain(items, false) // not every model can be made to call
	}
	if err != nil {
		return round{}, err
	}
	return e.judge(answer)
}

// endInHalt ends a reply whose last round r has halted the run.
func (e *exchange) endInHalt(joint *dialect.Joint, r round, hidden []string, d track.Delivery) ([]byte, error) {
	if e.haltsWithError() {
		if err := e.unrecorded(e.cursor.Withhold(e.request.Context())); err != nil {
			return nil, err
		}
		return nil, e.haltError(e.reportHalt())
	}
	message := haltMessage(e.cursor.Halt())
	joint.Say(message)
	d.Turn = joint.Turn()
	d.Unsent = r.Answers(e.asked, r.Results, nil)
	d.Items = slices.Concat(hidden, r.Ended(e.asked, d.Unsent, message))
	if err := e.deliver(d); err != nil {
		return nil, err
	}
	e.reportHalt()
	return joint.Close(), nil
}

func (e *exchange) deliver(d track.Delivery) error {
	d.Chained = e.asked.Previous != ""
	if !e.asked.Stored {
		d.Response = ""
		d.LastResponse = ""
		d.Unsent = nil
	}
	return e.unrecorded(e.cursor.Deliver(e.request.Context(), d))
}

func (e *exchange) abandon(cause error) error {
	return errors.Join(cause, e.unrecorded(e.cursor.Abandon(e.request.Context())))
}
