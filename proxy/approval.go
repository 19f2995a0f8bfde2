package proxy

import (
	"context"
	"errors"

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

// hold writes down a reply that needs approval, so that any proxy can release it. response
// is the server's id for it.
func (e *exchange) hold(answer *dialect.Answer, response string) error {
	err := e.cursor.Hold(track.Held{Body: string(answer.Plain()), Response: response, Hidden: e.hidden})
	if err == nil {
		e.options.OnPause(e.cursor.RunID(), e.cursor.Waiting())
	}
	return err
}

// wait answers a request whose run waits for approval, with the reply that is held. That
// is empty if a phase needs approval before the model has been asked.
func (e *exchange) wait() error {
	if e.cursor.Held() == nil {
		if err := e.hold(dialect.NoAnswer(e.asked), ""); err != nil {
			return err
		}
	}
	held, asHeld := e.cursor.Held(), e.asked
	asHeld.Recurs = nil // Its calls have their ids already.
	answer, err := dialect.Decode(asHeld, []byte(held.Body))
	if err != nil {
		return err
	}
	joint := e.ownJoint()
	if e.asked.Stream {
		_, _ = e.client.Write(joint.Flush()) // If the client has gone, the wait ends.
		e.client.Holding(joint.KeepAlive())
	}
	r := round{Answer: answer, response: held.Response}
	if r.Outcome, err = e.cursor.Await(answer.Reply.Calls); err != nil {
		return err
	}
	e.hidden = held.Hidden
	kept, _ := r.Clear(r.Cleared)
	joint.Join(kept)
	return e.rework(joint, r)
}
