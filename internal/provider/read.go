package provider

import (
	"errors"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/internal/wire"
)

// maxStream is large because a stream wraps each token in some hundred bytes.
const maxStream = 256 << 20

var (
	errCut      = errors.New("the reply broke off before its end")
	errTooLarge = fmt.Errorf("the reply is larger than %d MiB, or its stream than %d MiB", wire.MaxEvent>>20, maxStream>>20)
)

// readReply reads a stream or plain JSON, whichever comes: servers ignore what
// was asked for, and mislabel what they send. It gives onEvent the text, which may
// be empty, of each event that is more than a ping.
func readReply(codec wire.Codec, body io.Reader, limit int, onEvent func(text string)) (*wire.Response, error) {
	bounded := &io.LimitedReader{R: body, N: maxStream}
	events, assembly := wire.NewEvents(codec, bounded), wire.Assemble(codec)
	var other []byte
	streamed := false
	for ended := false; !ended; {
		e, err := events.Next()
		other = append(other, e.Other...)
		ended = errors.Is(err, io.EOF)
		switch {
		case bounded.N == 0 || errors.Is(err, wire.ErrTooLarge) || len(other) > wire.MaxEvent:
			return nil, errTooLarge
		case err != nil && !ended:
			return nil, err
		case e.Data == nil || e.Name == "ping" || e.Name == "keepalive":
			continue
		}
		streamed = true
		_, step, err := assembly.Take(e)
		onEvent(step.Text)
		switch {
		case err != nil && ended && !errors.As(err, new(*wire.Fault)):
			return nil, errCut // it is half an event
		case err != nil:
			return nil, err
		case step.Last:
			return assembly.Response(limit)
		}
	}
	if wire.Blank(string(other)) && assembly.Closed {
		return assembly.Response(limit)
	}
	return readPlain(codec, other, limit, streamed)
}

// readPlain reads the part of a body that was no event. After events, that can
// only be an error.
func readPlain(codec wire.Codec, body wire.JSON, limit int, afterEvents bool) (*wire.Response, error) {
	response, err := wire.Decode(codec, body, limit)
	switch {
	case errors.As(err, new(*wire.Fault)):
	case afterEvents || wire.Blank(string(body)):
		return nil, errCut
	case body.Kind() != '{' && err != nil:
		return nil, wire.ErrForeign
	}
	return response, err
}
