package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// ErrBroken is wrapped by the error for a stream that ended before its reply did.
var ErrBroken = errors.New("the stream broke off")

// Sink takes a stream's events as they come.
type Sink interface {
	io.Writer
	// Holding says that events are held back from now on. keepAlive is an event
	// that the client can be sent meanwhile.
	Holding(keepAlive []byte)
}

// ReadStream reads a streamed reply. It gives each event to sink at once, up to the
// first one that closes the reply or, with holdCalls, that belongs to a call. The
// answer's Held, Rest and Fault are set even if there is an error. sink may be nil.
func ReadStream(o Options, body io.Reader, sink Sink, holdCalls bool) (*Answer, error) {
	events, assembly := wire.NewEvents(o.API.Codec, body), wire.Assemble(o.API.Codec)
	a := &Answer{Rest: events.Rest(), options: o, relayed: Joint{options: o, streamed: true, first: o.envelope()}}
	for size, last := 0, false; !last; {
		e, err := events.Next()
		size += len(e.Raw)
		var data scan.Value
		var step wire.Step
		switch {
		case size > wire.MaxEvent:
			err = wire.ErrTooLarge
		case errors.Is(err, io.EOF) && assembly.Closed && e.Data == nil && len(e.Other) == 0:
			// Gemini sends no last event, and neither do some servers of Chat Completions.
			step.Last, err = true, nil
		case err != nil:
			err = fmt.Errorf("%w: %w", ErrBroken, err)
		case bytes.ContainsAny(e.Other, "{["):
			// It is no event, but some clients would read it.
			err = cmp.Or(wire.FaultIn(scan.Of(e.Other)), wire.Malformed(errors.New("it holds JSON outside its events")))
		default:
			data, step, err = assembly.Take(e)
		}
		if err != nil {
			a.Held = append(a.Held, e.Raw...)
			a.Fault = slices.Concat(bytes.TrimSpace(e.Raw), []byte("\n\n"))
			return a, err
		}
		if err := a.route(sink, holdCalls, e.Raw, data, step); err != nil {
			return a, err
		}
		last = step.Last
	}
	return a, a.complete(assembly.Response(0))
}

// route passes an event on, or holds it back.
func (a *Answer) route(sink Sink, holdCalls bool, raw []byte, data scan.Value, step wire.Step) error {
	o, j := a.options, &a.relayed
	onlyUsage := data.Get("usage").Given() && len(data.Get("choices").Elements()) == 0
	if sink == nil || o.addsUsage && onlyUsage {
		return nil
	}
	// A call that will get a new id has to be held back too.
	holdsCall := len(step.Calls) > 0 && (holdCalls || !a.CallsSent && slices.ContainsFunc(step.Calls, o.renames))
	begins := !j.holding && (step.Closes || step.Last || holdsCall)
	j.holding = j.holding || begins
	if data.Kind() == '{' {
		o.API.note(j, data)
	}
	if begins {
		sink.Holding(j.KeepAlive())
	}
	if j.holding {
		a.Held = append(a.Held, raw...)
		return nil
	}
	a.CallsSent = a.CallsSent || len(step.Calls) > 0
	_, err := sink.Write(raw)
	return err
}

const eventStream = "text/event-stream"

// event returns a server-sent event, which has its data's type for a name.
func event(data []byte) (out []byte) {
	if name := wire.TypeOf(data); name != "" {
		out = fmt.Appendf(out, "event: %s", line([]byte(name)))
	}
	return fmt.Appendf(out, "data: %s\n", line(data))
}

// line drops the line breaks in JSON, where they can only be white space, and ends it with one.
func line(data []byte) []byte {
	return append(bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r"), nil), []byte("\n"), nil), '\n')
}
