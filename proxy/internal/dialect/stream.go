package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// MaxBody is the size of the largest request or reply that is read.
const MaxBody = wire.MaxEvent

// ErrTooLarge is the error for a body of more than [MaxBody] bytes.
var ErrTooLarge = wire.ErrTooLarge

// BrokenError is the error for a stream that ended before its reply did.
type BrokenError struct{ Err error }

func (e *BrokenError) Error() string { return "the stream broke off: " + e.Err.Error() }

// Unwrap returns the error of reading, which is [io.EOF] if the server closed the stream.
func (e *BrokenError) Unwrap() error { return e.Err }

// Sink takes a stream's events as they come.
type Sink interface {
	// Pass sends events on to the client.
	Pass(events []byte) error
	// Holding says that events are held back from now on. keepAlive is an event
	// that the client can be sent meanwhile.
	Holding(keepAlive []byte)
}

// stream is what is known of a streamed reply while it is read.
type stream struct {
	Options
	sink      Sink
	answer    *Answer
	holdCalls bool
	holding   bool // events are no longer passed on

	// latest is the server's latest word on the whole response.
	latest wire.JSON
	// started counts the blocks or items whose start the client has been sent,
	// and sequence is the number of its latest event, where events have numbers.
	started  int
	sequence int
	// owed holds what is held back, and what the client gets even if the reply is changed.
	owed []byte
}

// ReadStream reads a streamed reply. It gives each event to sink at once, up to the
// first one that closes the reply or, with holdCalls, that belongs to a call. The
// answer's Held, Rest and Fault are set even if there is an error. sink may be nil.
func ReadStream(o Options, body io.Reader, sink Sink, holdCalls bool) (*Answer, error) {
	events, assembly := wire.NewEvents(o.API, body), wire.Assemble(o.API)
	a := &Answer{Rest: events.Rest()}
	a.stream = &stream{Options: o, sink: sink, answer: a, holdCalls: holdCalls}
	if err := a.stream.read(events, assembly); err != nil {
		return a, err
	}
	response, err := assembly.Response(0)
	if err != nil {
		return a, err
	}
	return a, a.complete(o, response)
}

func (s *stream) read(events *wire.Events, assembly *wire.Assembly) error {
	for size := 0; ; {
		e, err := events.Next()
		size += len(e.Raw)
		ended := errors.Is(err, io.EOF)
		var data scan.Value
		var step wire.Step
		switch {
		case size > MaxBody:
			err = ErrTooLarge
		case ended && assembly.Closed && e.Data == nil && len(e.Other) == 0:
			// Gemini sends no last event, and neither do some servers of Chat Completions.
			return s.route(e.Raw, data, step)
		case err != nil:
			err = &BrokenError{err}
		case bytes.ContainsAny(e.Other, "{["):
			// It is no event, but some clients would read it.
			err = cmp.Or(wire.FaultIn(scan.Of(e.Other)), wire.Malformed(errors.New("it holds JSON outside its events")))
		default:
			data, step, err = assembly.Take(e)
		}
		if err != nil {
			s.answer.Held = append(s.answer.Held, e.Raw...)
			s.answer.Fault = slices.Concat(bytes.TrimSpace(e.Raw), []byte("\n\n"))
			return err
		}
		if err := s.route(e.Raw, data, step); err != nil || step.Last {
			return err
		}
	}
}

// route passes an event on, or holds it back.
func (s *stream) route(raw []byte, data scan.Value, step wire.Step) error {
	a := s.answer
	onlyUsage := data.Get("usage").Given() && len(data.Get("choices").Elements()) == 0
	if s.sink == nil || s.addsUsage && onlyUsage {
		return nil
	}
	// A call that will get a new id has to be held back too.
	holdsCall := len(step.Calls) > 0 && (s.holdCalls || !a.CallsSent && slices.ContainsFunc(step.Calls, s.renames))
	begins := !s.holding && (step.Closes || step.Last || holdsCall)
	s.holding = s.holding || begins
	if data.Kind() == '{' {
		s.API.note(s, data, raw)
	}
	if begins {
		s.sink.Holding(s.API.keepAlive(s))
	}
	if s.holding {
		a.Held = append(a.Held, raw...)
		return nil
	}
	a.CallsSent = a.CallsSent || len(step.Calls) > 0
	return s.sink.Pass(raw)
}
