package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/agentfsm/agentfsm/fsm/journal"
	"github.com/agentfsm/agentfsm/internal/driver/runs"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
)

// KeepDeadlines has the waits for approval that earlier proxies left in the store end in
// time, though no client sends its request again. It lists the store, so call it once.
func (h *Handler) KeepDeadlines(ctx context.Context, store journal.Store) error {
	paused, err := store.List(ctx, journal.Query{Status: string(runs.Paused)})
	for _, run := range paused {
		for _, member := range runs.Family(run) {
			err = errors.Join(err, h.tracker.KeepDeadline(ctx, member.ID))
		}
	}
	return err
}

// hold writes down a reply that needs approval, so that any proxy can release it. With a
// nil answer, a phase needs approval before the model has been asked.
func (e *exchange) hold(answer *dialect.Answer) error {
	plain := e.asked
	plain.Stream = false
	held := track.Held{Body: string(jointOf(plain, answer).Close()), Hidden: e.hidden}
	if answer != nil {
		held.Response = answer.ID()
	}
	if err := e.unrecorded(e.cursor.Hold(e.request.Context(), held)); err != nil {
		return err
	}
	e.options.OnPause(e.cursor.RunID(), e.cursor.Waiting())
	return nil
}

// jointOf writes an answer, which may be nil, in the form that a request asks for.
func jointOf(asked dialect.Options, answer *dialect.Answer) *dialect.Joint {
	joint := dialect.NewJoint(asked)
	if answer != nil {
		joint.Join(answer, slices.Repeat([]bool{true}, len(answer.Reply.Calls)))
	}
	return joint
}

// wait answers a request whose run waits for approval. The held reply takes the place of
// the upstream's first, so that a stream begins, and is kept alive, as any other is.
func (e *exchange) wait() (*http.Response, error) {
	if e.cursor.Held() == nil {
		if err := e.hold(nil); err != nil {
			return e.respond(nil, err)
		}
	}
	e.held = e.cursor.Held()
	e.hidden = e.held.Hidden
	e.asked.NewIDs = false // its calls have theirs already
	answer, err := dialect.Decode(e.asked, []byte(e.held.Body))
	if err != nil {
		return e.respond(nil, err)
	}
	return e.respond(e.responseOf(jointOf(e.asked, answer)), nil)
}

// rejoin is [exchange.judge] for the held reply.
func (e *exchange) rejoin(answer *dialect.Answer) (round, error) {
	e.asked.NewIDs = true
	return e.await(round{Answer: answer, response: e.held.Response})
}

func (e *exchange) await(r round) (round, error) {
	outcome, err := e.cursor.Await(e.request.Context(), r.Reply.Calls)
	if e.request.Context().Err() != nil {
		return round{}, e.request.Context().Err()
	}
	r.Outcome = outcome
	return r, e.unrecorded(err)
}
