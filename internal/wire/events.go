package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// MaxEvent is the size of the largest event, and of the largest plain reply.
const MaxEvent = 64 << 20

// ErrTooLarge is the error for more than [MaxEvent] bytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxEvent>>20)

// Event is a piece of a stream. Its slices are valid until the next is read.
type Event struct {
	// Raw is all of it as it was sent, so the events together are the stream.
	Raw  []byte
	Name string
	// Data is nil if there is none, as for a comment.
	Data []byte
	// Other holds the lines that belong to no event, such as those of a plain body.
	Other []byte
}

// Events splits a stream into server-sent events or lines of JSON.
type Events struct {
	in    *bufio.Reader
	lines bool
	last  byte
	event Event
}

// NewEvents returns a reader of a codec's stream.
func NewEvents(codec Codec, stream io.Reader) *Events {
	return &Events{in: bufio.NewReader(stream), lines: codec.Manners().Lines}
}

// Rest returns what has not been read.
func (r *Events) Rest() io.WriterTo { return r.in }

// Next returns the next event. It ends as soon as its data is whole, because some
// servers leave the blank line out. With an error, which is [io.EOF] at the end of
// the stream, the event is what had come of one.
func (r *Events) Next() (Event, error) {
	e := &r.event
	*e = Event{Raw: e.Raw[:0], Data: e.Data[:0], Other: e.Other[:0]}
	var err error
	for ended := false; !ended && err == nil; {
		var line []byte
		line, err = r.readLine()
		ended = len(line) == 0 || r.take(line)
	}
	// The blank line, or the second half of a CRLF, belongs to the event if it has arrived.
	// To wait for it would hold up a stream that has none.
	ahead, _ := r.in.Peek(r.in.Buffered())
	for range len(ahead) - len(bytes.TrimLeft(ahead, "\r\n")) {
		_, _ = r.readByte() // it is in the buffer
	}
	whole := *e
	if whole.Data = bytes.TrimSpace(e.Data); len(whole.Data) == 0 {
		whole.Data = nil
	}
	return whole, err
}

// take adds a line to the event, and reports whether that is whole now.
func (r *Events) take(line []byte) bool {
	e := &r.event
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if r.lines && len(e.Other) == 0 && bytes.HasPrefix(line, []byte("{")) && isWhole(line) {
		e.Data = append(e.Data, line...)
		return true
	}
	switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
	case "", "id", "retry":
	case "event":
		e.Name = string(bytes.TrimSpace(value))
	case "error": // older llama.cpp
		e.Name = "error"
		e.Data = append(e.Data[:0], value...)
		return true
	case "data":
		first := len(e.Data) == 0
		e.Data = append(append(e.Data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		return first && isWhole(e.Data)
	default:
		if len(bytes.TrimSpace(line)) > 0 {
			e.Other = append(append(e.Other, line...), '\n')
		}
	}
	return false
}

func isWhole(data []byte) bool {
	data = bytes.TrimSpace(data)
	return string(data) == endMark || len(data) > 0 && len(scan.Of(data).Raw) == len(data)
}

// readLine adds a line to the event's Raw, and returns it without its end. That is LF,
// CR or CRLF, or else the end of the stream.
func (r *Events) readLine() ([]byte, error) {
	e := &r.event
	start := len(e.Raw)
	for len(e.Raw) <= MaxEvent {
		afterCR := r.last == '\r'
		switch c, err := r.readByte(); {
		case errors.Is(err, io.EOF) && len(e.Raw) > start:
			return e.Raw[start:], nil
		case err != nil:
			return nil, err
		case c == '\n' && afterCR:
			start++
		case c == '\n' || c == '\r':
			return e.Raw[start : len(e.Raw)-1], nil
		}
	}
	return nil, ErrTooLarge
}

func (r *Events) readByte() (c byte, err error) {
	if c, err = r.in.ReadByte(); err == nil {
		r.last = c
		r.event.Raw = append(r.event.Raw, c)
	}
	return c, err
}
