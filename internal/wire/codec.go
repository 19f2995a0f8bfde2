package wire

import (
	"errors"
	"fmt"

	"github.com/agentfsm/agentfsm/llm"
)

// Codec translates between llm's values and one API. It does no I/O.
type Codec interface {
	// Encoder starts the requests of one conversation. Of the settings it keeps
	// only the quirks.
	Encoder(s Settings, system string, tools []llm.ToolSpec) (Encoder, error)
	// Decode reads a whole response. limit is the request's limit on output
	// tokens, or 0. An error that the server reports is a [*Fault].
	Decode(body []byte, limit int) (llm.Reply, error)
	// Stream starts to read a streamed response, and gives its text to onText.
	Stream(limit int, onText func(string)) Stream
}

// Encoder encodes each turn of a conversation once, for all the requests that
// hold it.
type Encoder interface {
	// ValidID reports whether the API accepts id for a call.
	ValidID(id string) bool
	// Add encodes the turns that follow those that it has been given. It reports
	// whether more may follow, which they may not if they could change these.
	Add(turns []Turn) (extensible bool, err error)
	// Body returns a request for the turns so far. The settings are those that
	// [Settings.For] gives.
	Body(Settings) (Body, error)
}

// Body is a request. Its history is kept in parts, so that it is never copied.
type Body struct {
	// Fields hold compact JSON. The one without a value is the history.
	Fields  Object
	History [][]byte
}

// Stream builds one reply from server-sent events.
type Stream interface {
	// Event takes the data of one event, which it does not keep, and reports
	// whether that was the terminal one.
	Event(data []byte) (done bool, err error)
	// Finished reports whether the reply has said that it is whole. Some servers
	// then close the stream without its terminal event.
	Finished() bool
	// Reply may be called once the terminal event has come, or a finished stream
	// has closed cleanly.
	Reply() (llm.Reply, error)
}

// ErrForeign says that a response is well-formed, but not this API's.
var ErrForeign = errors.New("the answer is not a reply of this API")

// Malformed wraps an error from decoding a response.
func Malformed(err error) error { return fmt.Errorf("the reply is damaged: %w", err) }

// Complete fills in what servers leave out of a reply: the arguments of a call
// that takes none, and that the last call ran into the limit, which vLLM reports
// as an ordinary end.
func Complete(reply llm.Reply, output, limit int) llm.Reply {
	for i := range reply.Calls {
		if Blank(reply.Calls[i].Args) {
			reply.Calls[i].Args = "{}"
		}
	}
	if reply.Stop == "" && len(reply.Calls) > 0 && limit > 0 && output >= limit {
		reply.Stop = llm.CutOff
	}
	return reply
}
