// Package wire holds what the codecs beneath it share. Each API has one codec, which
// the adapters and the proxy both use. A codec reads a response into its parts, which
// keep every field, and a stream into the response that it would have been.
package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec reads and writes one API. It does no I/O. An item is an element of a request's
// history.
type Codec interface {
	// Name is the API's name in journals and payloads.
	Name() string
	Manners() Manners

	// Tools returns a list of tools, whose schemas have been checked.
	Tools(specs []llm.ToolSpec) JSON
	// UserItem returns a user's turn.
	UserItem(text string, attachments []llm.Attachment) JSON
	// Result answers a call. It is an item, or a block of one.
	Result(call Part, r llm.Result) JSON
	// Reply returns the items of a reply, without its results. It is called once for each
	// turn of h, in order.
	Reply(h *History, t Turn) []JSON
	// Request returns a request for h, with the settings that [Settings.For] gives.
	Request(h *History, s Settings) Body

	// Read reads a whole response. It may leave its Body and Calls to [Decode].
	Read(body scan.Value) (*Response, error)
	// Stream starts to read a streamed response.
	Stream() Stream
}

// Manners are what sets an API's histories and streams apart from the others'.
type Manners struct {
	// Alternates makes user and assistant take turns, which Mistral's API and many local
	// models' templates insist on.
	Alternates bool
	// TextOnly is set if a result can hold only text, so that the user has to bring
	// its attachments.
	TextOnly bool
	// Pauses is set if the server can pause amid its own tools, in a reply that goes back
	// even if it has no text.
	Pauses bool
	// Lines is set if a stream is lines of JSON, and no server-sent events.
	Lines bool
	// ValidID reports whether a call may have an id. It is nil if calls need none.
	ValidID func(id string, q Quirks) bool
	// ResultsIn is the template of the item that holds a reply's results, unless each is an item.
	ResultsIn string
	// Join, if it is set, makes one item of two neighbours, or returns nil if they stay apart.
	Join func(a, b JSON) JSON
}

// Body is a request in compact JSON. One of its fields holds [ItemsHere].
type Body struct {
	Fields Object
	Items  []JSON
}

// ItemsHere stands for the list of items among a body's fields. No JSON holds its byte.
var ItemsHere = JSON("[\x00]")

// Parts returns the body in parts, so that its items are never copied.
func (b Body) Parts() [][]byte {
	before, after, found := bytes.Cut(b.Fields.JSON(), []byte{0})
	parts := [][]byte{before}
	if !found {
		return parts
	}
	for _, item := range b.Items {
		parts = append(parts, item, []byte(","))
	}
	parts[len(parts)-1] = after
	return parts
}

// Response is a server's whole answer to a request.
type Response struct {
	llm.Reply
	Body  JSON
	Parts []Part
	// Reason is why the reply ended, in the server's own word.
	Reason string
	// Written is the part of the output that counts against the request's limit, if
	// that is not all of it.
	Written int
	// Sighted holds calls that a client can find in the server's bytes. A server that
	// breaks its API's rules can put one where it is no part of the reply.
	Sighted []llm.Call
}

// Part is a piece of a reply, as its API spells it.
type Part struct {
	Raw  JSON
	Text string
	Call *llm.Call
	// Answered is set for a call that the server has run itself.
	Answered bool
}

// IsCall reports whether p is a call that the client has to run.
func (p Part) IsCall() bool { return p.Call != nil && !p.Answered }

// CallOf converts a call.
func CallOf(p *part.Part) llm.Call { return llm.Call{ID: p.ID, Name: p.Name, Args: p.String()} }

// CallsIn returns the calls among parts.
func CallsIn(parts []part.Part) (calls []llm.Call) {
	for i := range parts {
		if parts[i].Kind == part.Call {
			calls = append(calls, CallOf(&parts[i]))
		}
	}
	return calls
}

// Choose returns the one among a response's choices that is the reply, and the calls in
// the others. Some gateways give calls a choice of their own.
func Choose(choices scan.Value, partsOf func(choice scan.Value) []part.Part) (first scan.Value, others []llm.Call) {
	for _, choice := range choices.Elements() {
		if choice.Get("index").Count() == 0 && !first.Given() {
			first = choice
		} else {
			others = append(others, CallsIn(partsOf(choice))...)
		}
	}
	return first, others
}

// ErrForeign says that a response is well-formed, but not this API's.
var ErrForeign = errors.New("the answer is not a reply of this API")

// Malformed wraps an error from decoding a response.
func Malformed(err error) error { return fmt.Errorf("the reply is damaged: %w", err) }

// Decode reads a plain response. limit is the request's limit on output tokens, or 0.
// An error that the server reports is a [*Fault].
func Decode(codec Codec, body []byte, limit int) (*Response, error) {
	v, err := parse(body)
	if err != nil {
		return nil, err
	}
	r, err := codec.Read(v)
	if err != nil {
		return nil, err
	}
	if class := factOf(r.Reason).class; class != "" {
		return nil, &Fault{Message: "the reply ended with " + r.Reason, Class: class, Usage: r.Usage}
	}
	if r.Body != nil {
		return r, nil // it was a stream, and is complete
	}
	r.Body = v.Raw
	r.Stop = cmp.Or(r.Stop, Stop(r.Reason))
	for _, p := range r.Parts {
		if !p.IsCall() {
			continue
		}
		if Blank(p.Call.Args) {
			p.Call.Args = "{}"
		}
		r.Calls = append(r.Calls, *p.Call)
	}
	// vLLM reports a call that ran into the limit as an ordinary end.
	if r.Stop == "" && len(r.Calls) > 0 && limit > 0 && cmp.Or(r.Written, r.Usage.Output) >= limit {
		r.Stop = llm.CutOff
	}
	return r, nil
}

// parse checks a response or an event, and returns the error that it reports, if any.
func parse(data JSON) (scan.Value, error) {
	if !data.IsValid(lenient) {
		_, err := Compact(data)
		return scan.Value{}, Malformed(cmp.Or(err, io.ErrUnexpectedEOF))
	}
	v := scan.Of(data)
	if list := v.Elements(); len(list) == 1 && list[0].Has("error") {
		v = list[0] // Gemini wraps its errors so
	}
	switch {
	case v.Kind() != '{' && v.Kind() != '[':
		return v, Malformed(errors.New("it is no JSON object, or is nested too deeply"))
	case v.Get("type").Text() == "error" || v.Get("object").Text() == "error":
		return v, ParseFault(data)
	}
	return v, FaultIn(v)
}

// NewPayload returns what an API wants back with a reply or call, or nil if that is nothing.
func NewPayload(api string, data JSON) *llm.Payload {
	compact, err := Compact(data)
	if err != nil || string(compact) == "{}" {
		return nil // the only invalid data is none, since its response has been checked
	}
	return &llm.Payload{API: api, Data: []byte(compact)}
}
