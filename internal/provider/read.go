package provider

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

const (
	maxEvent = 64 << 20  // also of a plain reply
	maxBody  = 256 << 20 // a stream wraps each token in some hundred bytes
)

var (
	errCut      = errors.New("the reply broke off before its end")
	errTooLarge = fmt.Errorf("the reply is larger than %d MiB, or its stream than %d MiB", maxEvent>>20, maxBody>>20)
)

// readReply reads a stream or plain JSON, whichever comes: servers ignore what
// was asked for, and mislabel what they send. It handles each event that is more
// than a ping inside progress.
func readReply(codec wire.Codec, body io.Reader, limit int, onText func(string), progress func(func())) (llm.Reply, error) {
	bounded := &io.LimitedReader{R: body, N: maxBody}
	events := newEventReader(bounded)
	stream := codec.Stream(limit, onText)
	seen, broken := false, false
	var half halfCharacter
	for name, data := range events.all {
		seen = true
		if name == "error" {
			return llm.Reply{}, wire.ParseFault(data)
		}
		if name == "ping" || name == "keepalive" || len(bytes.TrimSpace(data)) == 0 {
			continue
		}
		var done bool
		var err error
		progress(func() { done, err = stream.Event(half.mend(data)) })
		if done {
			return stream.Reply()
		}
		if err != nil && events.ended && !errors.As(err, new(*wire.Fault)) {
			broken = true // half an event
			break
		}
		if err != nil {
			return llm.Reply{}, err
		}
	}
	switch {
	case bounded.N == 0:
		return llm.Reply{}, errTooLarge
	case events.err != nil:
		return llm.Reply{}, events.err
	case !broken && wire.Blank(string(events.other)) && stream.Finished():
		return stream.Reply()
	}
	return readPlain(codec, events.other, limit, seen)
}

// readPlain reads the part of a body that was no event. After events, that can
// only be an error.
func readPlain(codec wire.Codec, body jsontext.Value, limit int, afterEvents bool) (llm.Reply, error) {
	var list []jsontext.Value
	if body.Kind() == '[' && wire.Unmarshal(body, &list) == nil && len(list) == 1 {
		body = list[0] // Gemini wraps errors so
	}
	if body.Kind() != '{' {
		if afterEvents || wire.Blank(string(body)) {
			return llm.Reply{}, errCut
		}
		return llm.Reply{}, wire.ErrForeign
	}
	reply, err := codec.Decode(body, limit)
	if afterEvents && !errors.As(err, new(*wire.Fault)) {
		return llm.Reply{}, errCut
	}
	return reply, err
}
