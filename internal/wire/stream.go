package wire

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// Stream puts a streamed response together.
type Stream interface {
	// Event takes an event's data, which it does not keep.
	Event(event scan.Value) (Step, error)
	// Whole returns the response as it would have come in one piece.
	Whole() (JSON, error)
}

// Step is what an event does.
type Step struct {
	// Text is what it adds to the reply's text.
	Text string
	// Calls holds the calls, or the pieces of them, that it brings.
	Calls []llm.Call
	// Closes is set if it says that the reply is whole. Some servers then close the
	// stream without the event that is Last.
	Closes, Last bool
}

const endMark = "[DONE]"

// IsEndMark reports whether an event's data is [DONE], which a [Stream] is given as a string.
func IsEndMark(event scan.Value) bool { return event.Text() == endMark }

// Assembly reads one streamed response.
type Assembly struct {
	codec   Codec
	stream  Stream
	sighted []llm.Call
	half    halfCharacter
	// Closed reports whether an event has said that the reply is whole.
	Closed bool
}

// Assemble starts to read a streamed response.
func Assemble(codec Codec) *Assembly { return &Assembly{codec: codec, stream: codec.Stream()} }

// Take reads an event. It returns its data, which is valid as long as the event is.
func (a *Assembly) Take(e Event) (data scan.Value, step Step, err error) {
	switch {
	case e.Data == nil:
		return data, step, nil
	case e.Name == "error":
		return data, step, ParseFault(e.Data)
	case string(e.Data) == endMark:
		data = scan.Of(Quote(endMark))
	default:
		if data, err = parse(e.Data); err != nil {
			return data, step, err
		}
	}
	step, err = a.stream.Event(a.half.mend(data))
	for _, c := range step.Calls {
		if c.ID != "" || c.Name != "" {
			a.sighted = append(a.sighted, llm.Call{ID: c.ID, Name: c.Name})
		}
	}
	a.Closed = a.Closed || step.Closes
	return data, step, err
}

// Response is [Decode] for a stream that has had its last event, or has ended cleanly
// once it was closed.
func (a *Assembly) Response(limit int) (*Response, error) {
	whole, err := a.stream.Whole()
	if err != nil {
		return nil, err
	}
	r, err := Decode(a.codec, whole, limit)
	if err != nil {
		return nil, err
	}
	r.Sighted = append(r.Sighted, a.sighted...)
	return r, nil
}

var (
	// The backslashes before the escape must pair up, or it is only text.
	endsInHigh  = regexp.MustCompile(`[^\\](?:\\\\)*(\\u[dD][89abAB][[:xdigit:]]{2})"`)
	startsInLow = regexp.MustCompile(`:\s*"(\\u[dD][c-fC-F][[:xdigit:]]{2})`)
)

// halfCharacter is the first escape of a surrogate pair whose second has not come.
// A server that cuts its text by UTF-16 units sends an emoji in two events, and
// each half alone would be read as U+FFFD.
type halfCharacter []byte

// mend moves a first half from the end of one event's text to the start of the next.
func (h *halfCharacter) mend(event scan.Value) scan.Value {
	data := event.Raw
	if !bytes.Contains(data, []byte(`\ud`)) && !bytes.Contains(data, []byte(`\uD`)) {
		return event
	}
	if at := startsInLow.FindSubmatchIndex(data); at != nil {
		data = slices.Concat(data[:at[2]], *h, data[at[2]:])
		*h = nil
	}
	if at := endsInHigh.FindSubmatchIndex(data); at != nil {
		*h = slices.Clone(data[at[2]:at[3]])
		data = slices.Concat(data[:at[2]], data[at[3]:])
	}
	return scan.Of(data)
}
