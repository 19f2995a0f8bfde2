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
	in      *bufio.Reader
	lines   bool
	afterCR bool
	event   Event
}

// NewEvents returns a reader of a codec's stream.
func NewEvents(codec Codec, stream io.Reader) *Events {
	_, lines := codec.(LineStreamer)
	return &Events{in: bufio.NewReader(stream), lines: lines}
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
		if first && isWhole(e.Data) {
			r.takeBlankLine()
			return true
		}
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
		if _, err := r.in.Peek(1); errors.Is(err, io.EOF) && len(e.Raw) > start {
			return e.Raw[start:], nil
		} else if err != nil {
			return nil, err
		}
		if r.takeLF() {
			start++
			continue
		}
		ahead, _ := r.in.Peek(r.in.Buffered()) // it is in the buffer, here and below
		end := bytes.IndexAny(ahead, "\r\n")
		if end < 0 {
			r.consume(len(ahead))
			continue
		}
		r.afterCR = ahead[end] == '\r'
		r.consume(end + 1)
		end = len(e.Raw) - 1
		r.takeLF()
		return e.Raw[start:end], nil
	}
	return nil, ErrTooLarge
}

// takeLF takes the second half of a CRLF, if it has arrived. To wait for it would hold
// up a stream whose lines end in CR alone.
func (r *Events) takeLF() bool {
	if !r.afterCR || r.in.Buffered() == 0 {
		return false
	}
	r.afterCR = false
	if ahead, _ := r.in.Peek(1); ahead[0] != '\n' {
		return false
	}
	r.consume(1)
	return true
}

// takeBlankLine adds a blank line to the event, if one has arrived.
func (r *Events) takeBlankLine() {
	if ahead, _ := r.in.Peek(min(r.in.Buffered(), 1)); len(ahead) == 1 && (ahead[0] == '\n' || ahead[0] == '\r') {
		_, _ = r.readLine()
	}
}

func (r *Events) consume(n int) {
	ahead, _ := r.in.Peek(n)
	r.event.Raw = append(r.event.Raw, ahead...)
	_, _ = r.in.Discard(n)
}
