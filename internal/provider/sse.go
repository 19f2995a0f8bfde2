package provider

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// eventReader reads server-sent events, and keeps the lines that are none.
type eventReader struct {
	lines *bufio.Scanner
	name  string
	data  []byte
	count int // of the lines in data

	other []byte // such as a plain JSON body
	ended bool   // the input is at its end
	err   error
}

func newEventReader(r io.Reader) *eventReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 16<<10), maxEvent)
	lines.Split(splitLines())
	return &eventReader{lines: lines}
}

// all yields each event's name and data, which is valid until the next.
func (r *eventReader) all(yield func(string, []byte) bool) {
	for first := true; r.lines.Scan(); first = false {
		line := r.lines.Bytes()
		if first {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if !r.take(line, yield) {
			return
		}
		if len(r.data) > maxEvent || len(r.other) > maxEvent {
			r.err = errTooLarge
			return
		}
	}
	r.err = r.lines.Err()
	if errors.Is(r.err, bufio.ErrTooLong) {
		r.err = errTooLarge
	}
	r.ended = true
	r.flush(yield)
}

func (r *eventReader) take(line []byte, yield func(string, []byte) bool) bool {
	if len(line) == 0 {
		ok := r.flush(yield)
		r.name = ""
		return ok
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "", "id", "retry":
	case "error": // older llama.cpp
		return r.flush(yield) && yield("error", value)
	case "event", "data":
		// Some servers leave out the blank line between events.
		if r.count == 1 && string(field) == "data" && jsontext.Value(r.data).IsValid(wire.Lenient) || r.name != "" && string(field) == "event" {
			if !r.flush(yield) {
				return false
			}
		}
		if string(field) == "event" {
			r.name = string(bytes.TrimSpace(value))
			break
		}
		r.count++
		if r.count > 1 {
			r.data = append(r.data, '\n')
		}
		r.data = append(r.data, value...)
	default:
		r.other = append(append(r.other, line...), '\n')
	}
	return true
}

func (r *eventReader) flush(yield func(string, []byte) bool) bool {
	if r.count == 0 {
		return true
	}
	name, data := r.name, r.data
	r.name = ""
	r.data = r.data[:0]
	r.count = 0
	return yield(name, data)
}

// splitLines ends a line at LF, CR or CRLF. It never searches a byte twice, since
// a line can be megabytes that come in small reads.
func splitLines() bufio.SplitFunc {
	searched, afterCR := 0, false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
			searched, afterCR = 0, data[from+i] == '\r'
			return from + i + 1, data[start : from+i], nil
		}
		if atEOF && len(data) > start {
			searched, afterCR = 0, false
			return len(data), data[start:], nil
		}
		searched = len(data)
		return 0, nil, nil
	}
}
