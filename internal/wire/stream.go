package wire

import (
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
	// Closed reports whether an event has said that the reply is whole.
	Closed bool
}

// Assemble starts to read a streamed response, and gives its text to onText.
func Assemble(codec Codec, onText func(string)) *Assembly {
	return &Assembly{codec: codec, stream: codec.Stream(onText)}
}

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
	step, err = a.stream.Event(data)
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
