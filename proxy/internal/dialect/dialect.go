// Package dialect reads and edits the requests and replies of three APIs: Chat
// Completions, Responses and Messages. The codecs in internal/wire translate
// between an API and our own values, and so drop what they do not know. Here the
// conversation is someone else's, so everything that is not edited stays as it is.
package dialect

import (
	"net/http"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// API is one of the three APIs. An item is an element of a request's history, and
// a part is a piece of a reply, such as a text or a call.
type API interface {
	// Name is the API's name in journals.
	Name() string
	// HaltStatus is an error status that this API's clients do not retry.
	HaltStatus() int
	// ErrorBody returns an error as this API's clients read it, and ErrorEvent one
	// for a stream that has begun.
	ErrorBody(status int, code, message string) []byte
	ErrorEvent(code, message string) []byte
	// StreamType is the content type of a streamed reply.
	StreamType() string

	codec() wire.Codec
	// read fills a request in from its body.
	read(r *Request) error

	replyItems(o Options, parts []part) []jsontext.Value
	userItem(text string) jsontext.Value
	// result answers a call. It is an item, or a block of one: see resultItems.
	result(call part, r llm.Result) jsontext.Value
	resultItems(results []jsontext.Value) []jsontext.Value
	// amend changes one of the client's results.
	amend(result jsontext.Value, a Amendment) jsontext.Value

	// complete fills in the parts of an answer whose Reply and envelope are set.
	complete(a *Answer, o Options)
	// classify says what kind of event this is, and notes in s what is needed later.
	classify(s *stream, event scan.Value, raw []byte) eventKind
	// keepAlive returns an event that says nothing.
	keepAlive(s *stream) []byte
	textPart(text string) part
	// spaced returns a text part with a paragraph break before it.
	spaced(p part) part
	// envelope makes up what stands around the parts of a reply.
	envelope(model string) jsontext.Value

	body(j *Joint) jsontext.Value
	writeOpening(j *Joint)
	writePart(j *Joint, p part)
	writeClosing(j *Joint)
}

// For returns the API whose replies are asked for at a URL's path, or nil.
func For(urlPath string) API {
	clean := strings.ToLower(path.Clean("/" + urlPath))
	switch {
	case strings.HasSuffix(clean, "/chat/completions"):
		return chatAPI{}
	case strings.HasSuffix(clean, "/responses"):
		return responsesAPI{}
	case strings.HasSuffix(clean, "/messages") && !strings.Contains(clean, "/threads/"):
		return messagesAPI{}
	}
	return nil
}

// otherAPIs matches the paths at which other APIs let a model make calls.
var otherAPIs = wire.AnyOf(
	`:(stream)?(generateContent|rawPredict)$`, `BidiGenerateContent`, `/interactions$`, // Google
	`/(converse|converse-stream|invoke|invoke-with-response-stream)$`,                                              // Bedrock
	`/threads/(.*/)?runs(/.*/submit_tool_outputs)?$`, `/realtime(/calls)?$`, `/batches$`, `:batchGenerateContent$`, // OpenAI and others
	`/(api|v\d)/chat$`, `/(agents/completions|conversations/[^/]+/restart)$`, // Ollama, Cohere, Mistral
)

// Unreadable reports whether a POST to a path asks a model that can make calls,
// through an API that has no dialect.
func Unreadable(urlPath string) bool {
	return For(urlPath) == nil && otherAPIs.In(path.Clean("/"+urlPath))
}

// ErrorBody returns an error in a shape that the clients of all three APIs read.
func ErrorBody(code, message string) []byte {
	return jsonf(`{"type":"error","error":{"type":"invalid_request_error","code":%s,"message":%s}}`, wire.Quote(code), wire.Quote(message))
}

// ErrorEvent is [ErrorBody] for a stream that has begun.
func ErrorEvent(code, message string) []byte {
	return appendEvent(nil, "error", ErrorBody(code, message))
}

// openAI holds what the two APIs of OpenAI have in common.
type openAI struct{ typedErrors }

// typedErrors is for the APIs whose clients read [ErrorBody].
type typedErrors struct{}

func (typedErrors) ErrorBody(_ int, code, message string) []byte { return ErrorBody(code, message) }
func (typedErrors) ErrorEvent(code, message string) []byte       { return ErrorEvent(code, message) }
func (typedErrors) StreamType() string                           { return "text/event-stream" }

func (openAI) HaltStatus() int { return http.StatusBadRequest }

func (openAI) resultItems(results []jsontext.Value) []jsontext.Value { return results }
