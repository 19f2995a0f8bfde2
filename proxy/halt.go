package proxy

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/fsm"
	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
	"github.com/agentfsm/agentfsm/states"
)

// nameHalt tells a client that a reply is a halt, and why, unless there is no reason.
func nameHalt(header http.Header, reason states.Reason) {
	if reason != "" {
		header.Set("X-Agentfsm-Halt", string(reason))
	}
}

// haltError is the refusal of a request whose run is halted.
type haltError struct {
	*refusal
	reason states.Reason
}

func (h haltError) Unwrap() error { return h.refusal }

// halted answers a request whose run has been halted, without asking the upstream.
func (e *exchange) halted() (*http.Response, error) {
	defer e.end()
	if e.haltsWithError() {
		return nil, e.haltError()
	}
	joint := dialect.NewJoint(e.asked)
	message := e.reportHalt()
	joint.Say(message)
	if e.asked.Stored {
		// The client may refer to this response or its item, of which the server knows nothing.
		d := track.Delivery{Turn: joint.Turn(), Items: new(dialect.Answer).Ended(e.asked, nil, message), Response: joint.ID(), LastResponse: e.asked.Previous}
		body, err := io.ReadAll(e.body.reader())
		if err != nil {
			return nil, err
		}
		if e.asked.Previous != "" {
			d.Unsent = dialect.Input(body)
		}
		if err := e.deliver(d); err != nil {
			return nil, err
		}
	}
	resp := e.responseOf(joint)
	nameHalt(resp.Header, e.halt)
	return resp, nil
}

func (e *exchange) responseOf(joint *dialect.Joint) *http.Response {
	if e.asked.Stream {
		return ownResponse(http.StatusOK, e.asked.API.StreamType(), joint.Close())
	}
	return ownResponse(http.StatusOK, "application/json", joint.Close())
}

// endInHalt ends a reply whose last round r has halted the run.
func (e *exchange) endInHalt(joint *dialect.Joint, r round, d track.Delivery) ([]byte, error) {
	if e.haltsWithError() {
		if err := e.unrecorded(e.cursor.Save(e.request.Context())); err != nil {
			return nil, err
		}
		return nil, e.haltError()
	}
	message := haltMessage(e.cursor.Halt())
	joint.Say(message)
	d.Turn = joint.Turn()
	d.Unsent = r.Answers(e.asked, r.Results, nil)
	d.Items = slices.Concat(e.hidden, r.Ended(e.asked, d.Unsent, message))
	if err := e.deliver(d); err != nil {
		return nil, err
	}
	e.reportHalt()
	return joint.Close(), nil
}

// reportHalt returns what the client is told of the run's halt.
func (e *exchange) reportHalt() string {
	halt := e.cursor.Halt()
	if halt.Reason != states.Completed {
		e.halt = halt.Reason
		e.options.OnHalt(e.cursor.RunID(), halt)
	}
	return haltMessage(halt)
}

func (e *exchange) haltsWithError() bool {
	return !e.options.HaltWithMessage && e.cursor.Halt().Reason != states.Completed
}

func (e *exchange) haltError() error {
	return haltError{&refusal{e.asked.API.HaltStatus(), haltCode, e.reportHalt()}, e.cursor.Halt().Reason}
}

func haltMessage(halt *fsm.Error) string {
	if halt.Reason == states.Completed {
		return "agentfsm ended this run: the model has only repeated itself since its answer above, so that answer stands."
	}
	return fmt.Sprintf("agentfsm halted this run (%s): %s. The work is not finished.", halt.Reason, strings.TrimSuffix(halt.Cause, "."))
}
