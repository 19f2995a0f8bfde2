package proxy

import (
	"fmt"
	"io"
	"strings"

	"github.com/agentfsm/agentfsm/proxy/internal/dialect"
	"github.com/agentfsm/agentfsm/proxy/internal/track"
	"github.com/agentfsm/agentfsm/states"
)

// halted answers a request whose run has been halted.
func (e *exchange) halted() error {
	if !e.asked.Stored {
		return e.endInHalt(e.ownJoint(), nil)
	}
	// The client may refer to this response or its item, of which the server knows nothing.
	d := &track.Delivery{Items: e.asked.Said(e.haltMessage()), LastResponse: e.asked.Previous}
	if e.asked.Previous != "" {
		body, err := io.ReadAll(e.body.open())
		if err != nil {
			return err
		}
		d.Unsent = e.asked.API.Items(body)
	}
	return e.endInHalt(e.ownJoint(), d)
}

// endInHalt ends a reply with an error or a message that tells of the run's halt. The
// message is written down as d says, unless that is nil.
func (e *exchange) endInHalt(joint *dialect.Joint, d *track.Delivery) (err error) {
	joint.Say(e.haltMessage())
	if e.haltsWithError() {
		err = e.cursor.Save()
	} else if d != nil {
		d.Turn = joint.Turn()
		d.Response = joint.ID()
		err = e.deliver(*d)
	}
	if err != nil {
		return err
	}
	e.reportHalt()
	if e.haltsWithError() {
		return &dialect.Refusal{Status: e.asked.API.HaltStatus, Code: dialect.HaltCode, Message: e.haltMessage()}
	}
	return e.client.end(joint.Close(), nil)
}

func (e *exchange) reportHalt() {
	if halt := e.cursor.Halt(); halt != nil && halt.Reason != states.Completed {
		e.client.nameHalt(halt.Reason)
		e.options.OnHalt(e.cursor.RunID(), halt)
	}
}

func (e *exchange) haltsWithError() bool {
	return !e.options.HaltWithMessage && e.cursor.Halt().Reason != states.Completed
}

func (e *exchange) haltMessage() string {
	halt := e.cursor.Halt()
	if halt.Reason == states.Completed {
		return "agentfsm ended this run: the model has only repeated itself since its answer above, so that answer stands."
	}
	return fmt.Sprintf("agentfsm halted this run (%s): %s. The work is not finished.", halt.Reason, strings.TrimSuffix(halt.Cause, "."))
}
