package dialect

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// MaxBody is the size of the largest request or reply that is read.
const MaxBody = 64 << 20

// ErrTooLarge is the error for a body of more than [MaxBody] bytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxBody>>20)

// BrokenError is the error for a stream that ended before its reply did.
type BrokenError struct{ Err error }

func (e *BrokenError) Error() string { return "the stream broke off: " + e.Err.Error() }

// Unwrap returns the error of reading, which is [io.EOF] if the server closed the stream.
func (e *BrokenError) Unwrap() error { return e.Err }

type eventKind int

const (
	plainEvent   eventKind = iota
	callEvent              // it belongs to a call
	closingEvent           // it tells the client that the reply is over
	unaskedEvent           // only the proxy asked for it
)

// stream is what is known of a streamed reply while it is read.
type stream struct {
	options   Options
	holdCalls bool
	holding   bool // events are no longer passed on
	callsSent bool
	held      []byte
	fault     []byte
	reply     llm.Reply
	sighted   []string // as in [Answer]

	envelope jsontext.Value
	// started counts the blocks or items whose start the client has been sent,
	// and sequence is the number of its latest event, where events have numbers.
	started  int
	sequence int
	// owed holds the held events that finish what the client has seen begin, and
	// owedText the held text. The client gets them even if the reply is changed.
	owed     []byte
	owedText string
	// items holds the finished items of a response, by their index.
	items map[int]jsontext.Value
}

// holds reports whether an event of this kind is held back.
func (s *stream) holds(kind eventKind) bool {
	return s.holding || kind == closingEvent || kind == callEvent && s.holdCalls
}

// sight notes a call. One that will get a new id has to be held back.
func (s *stream) sight(c llm.Call) {
	s.sighted = append(s.sighted, c.ID)
	s.holdCalls = s.holdCalls || !s.callsSent && s.options.renames(c)
}

// Sink takes a stream's events as they come.
type Sink interface {
	// Pass sends events on to the client.
	Pass(events []byte) error
	// Holding says that events are held back from now on. keepAlive is an event
	// that the client can be sent meanwhile.
	Holding(keepAlive []byte)
}

// ReadStream reads a streamed reply. It gives each event to sink at once, up to the
// first one that closes the reply or, with holdCalls, that belongs to a call. The
// answer's Held, Rest and Fault are set even if there is an error. sink may be nil.
func ReadStream(o Options, body io.Reader, sink Sink, holdCalls bool) (*Answer, error) {
	s := &stream{options: o, holdCalls: holdCalls}
	events := &eventReader{lines: bufio.NewReader(body)}
	err := s.read(o, events, sink, o.API.codec().Stream(0, func(string) {}))
	a := &Answer{Held: s.held, Fault: s.fault, Rest: events.lines, CallsSent: s.callsSent, envelope: s.envelope, stream: s}
	if err != nil {
		return a, err
	}
	a.Reply = s.reply
	a.sighted = s.sighted
	return a, a.complete(o)
}

func (s *stream) read(o Options, events *eventReader, sink Sink, decoder wire.Stream) error {
	for done := false; !done; {
		raw, data, err := events.next()
		if errors.Is(err, io.EOF) && decoder.Finished() && len(raw) == 0 {
			break // some servers of Chat Completions send no [DONE]
		}
		if err == nil && data != nil {
			done, err = decoder.Event(data)
		} else if err != nil && !errors.Is(err, ErrTooLarge) {
			err = &BrokenError{err}
		}
		if err != nil {
			s.held = append(s.held, raw...)
			s.fault = slices.Concat(bytes.TrimSpace(raw), []byte("\n\n"))
			return err
		}
		kind := plainEvent
		if data != nil {
			kind = o.API.classify(s, parse(data), raw)
		}
		if done {
			kind = closingEvent
		}
		if err := s.route(o, kind, raw, sink); err != nil {
			return err
		}
	}
	var err error
	s.reply, err = decoder.Reply()
	return err
}

func (s *stream) route(o Options, kind eventKind, raw []byte, sink Sink) error {
	if sink == nil || kind == unaskedEvent {
		return nil
	}
	if !s.holds(kind) {
		s.callsSent = s.callsSent || kind == callEvent
		return sink.Pass(raw)
	}
	if !s.holding {
		s.holding = true
		sink.Holding(o.API.keepAlive(s))
	}
	s.held = append(s.held, raw...)
	return nil
}

// eventReader splits server-sent events without changing a byte of them.
type eventReader struct {
	lines *bufio.Reader
	size  int // of all that was read
	raw   []byte
	data  []byte
}

// next returns the next event as it was sent and its data, if it has any. Both are
// valid until the next call. An event ends as soon as its data is whole, because
// some servers leave the blank line out.
func (r *eventReader) next() (raw, data []byte, err error) {
	r.raw = r.raw[:0]
	r.data = r.data[:0]
	for dataLines := 0; ; {
		line, err := r.readLine()
		if err != nil {
			return r.raw, nil, err
		}
		value, isData := bytes.CutPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("data:"))
		if isData {
			dataLines++
			r.data = append(r.data, value...)
		}
		whole := isData && dataLines == 1 && isWhole(r.data)
		if whole {
			r.takeBlankLine()
		}
		if !whole && len(bytes.TrimSpace(line)) > 0 {
			continue
		}
		if data = bytes.TrimSpace(r.data); len(data) == 0 {
			return r.raw, nil, nil
		}
		return r.raw, data, nil
	}
}

func isWhole(data []byte) bool {
	data = bytes.TrimSpace(data)
	return string(data) == "[DONE]" || len(data) > 0 && len(parse(data).Raw) == len(data)
}

// readLine adds a line to raw and returns it. The last line may lack its line break.
func (r *eventReader) readLine() ([]byte, error) {
	start := len(r.raw)
	for {
		piece, err := r.lines.ReadSlice('\n')
		r.raw = append(r.raw, piece...)
		r.size += len(piece)
		switch {
		case r.size > MaxBody:
			return nil, ErrTooLarge
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(r.raw) > start:
			return r.raw[start:], nil
		default:
			return r.raw[start:], err
		}
	}
}

// takeBlankLine adds a blank line to raw if one has already arrived.
func (r *eventReader) takeBlankLine() {
	ahead, _ := r.lines.Peek(min(r.lines.Buffered(), 2))
	if bytes.HasPrefix(ahead, []byte("\n")) || string(ahead) == "\r\n" {
		_, _ = r.readLine() // it is in the buffer
	}
}

// appendEvent adds an event, which has no name in Chat Completions.
func appendEvent(out []byte, name string, data []byte) []byte {
	if name != "" {
		out = fmt.Appendf(out, "event: %s\n", name)
	}
	// In JSON, a line break can only be white space.
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r"), nil), []byte("\n"), nil)
	return fmt.Appendf(out, "data: %s\n\n", data)
}
