package wire_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
)

// split returns the data of a stream's events, and all their bytes.
func split(t *testing.T, stream io.Reader) (data []string, raw string) {
	events := wire.NewEvents(chat.Codec{}, stream)
	for {
		e, err := events.Next()
		raw += string(e.Raw)
		if e.Data != nil {
			data = append(data, e.Name+string(e.Data))
		}
		if errors.Is(err, io.EOF) {
			return data, raw
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestEventsWithAnyLineEnd(t *testing.T) {
	const stream = "\ufeff: comment\n\nevent: a\ndata: {\"n\":\ndata: 1}\n\ndata:{}\ndata: [DONE]\n\n"
	for _, end := range []string{"\n", "\r", "\r\n"} {
		sent := strings.ReplaceAll(stream, "\n", end)
		for _, r := range []io.Reader{strings.NewReader(sent), iotest.OneByteReader(strings.NewReader(sent))} {
			if data, raw := split(t, r); !slices.Equal(data, []string{"a{\"n\":\n1}", "{}", "[DONE]"}) || raw != sent {
				t.Errorf("%q: got %q in %q", end, data, raw)
			}
		}
	}
}

// No byte is lost, and the events do not depend on how the bytes arrive.
func FuzzEvents(f *testing.F) {
	f.Add("event: a\r\ndata: {}\r\rdata: 1\n\n{\"error\":1}\nerror: x")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, raw := split(t, strings.NewReader(stream))
		pieces, _ := split(t, iotest.OneByteReader(strings.NewReader(stream)))
		if raw != stream || !slices.Equal(whole, pieces) {
			t.Errorf("got %q in %q, and %q byte by byte", whole, raw, pieces)
		}
	})
}
