// Package wire holds what the codecs beneath it share. Each API has one codec, which
// the adapters and the proxy both use. A codec reads a response into its parts, which
// keep every field, and a stream into the response that it would have been.
package wire

import (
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
	// Encoder starts the requests of one conversation. Of the settings it keeps only the quirks.
	Encoder(s Settings, system string, tools []llm.ToolSpec) (Encoder, error)
	// UserItem returns a user's turn.
	UserItem(text string, attachments []llm.Attachment) JSON
	// Result answers a call. It is an item, or a block of one.
	Result(call Part, r llm.Result) JSON

	// Read reads a whole response. It may leave its Body and Calls to [Decode].
	Read(body scan.Value) (*Response, error)
	// Stream starts to read a streamed response, and gives its text to onText.
	Stream(onText func(string)) Stream
}

// Encoder encodes each turn of a conversation once, for all the requests that hold it.
type Encoder interface {
	// ValidID reports whether the API accepts id for a call.
	ValidID(id string) bool
	// Add encodes the turns that follow those that it has been given. It reports
	// whether more may follow, which they may not if they could change these.
	Add(turns []Turn) (extensible bool, err error)
	// Body returns a request for the turns so far. The settings are those that
	// [Settings.For] gives.
	Body(Settings) Body
}

// Body is a request. Its history is kept in parts, so that it is never copied.
type Body struct {
	// Fields hold compact JSON. One of them holds [HistoryHere].
	Fields  Object
	History [][]byte
}

// HistoryHere stands for the history among a body's fields.
var HistoryHere = JSON(`["history"]`)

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
			first = choice.Open()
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
		v = list[0].Open() // Gemini wraps its errors so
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
