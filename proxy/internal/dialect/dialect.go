// Package dialect edits the requests and replies of someone else's conversation, so
// everything that is not edited stays as it is. An API's codec in internal/wire reads
// and writes it. Its dialect adds what only a proxy needs: a request's options, and
// replies as a server writes them.
package dialect

import (
	"net/http"
	"path"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// API is a codec with its dialect. An item is an element of a request's history, and
// a part is a piece of a reply, such as a text or a call.
type API interface {
	wire.Codec
	// HaltStatus is an error status that this API's clients do not retry.
	HaltStatus() int
	// ErrorBody returns an error as this API's clients read it, and ErrorEvent one
	// for a stream that has begun.
	ErrorBody(status int, code, message string) []byte
	ErrorEvent(code, message string) []byte
	// StreamType is the content type of a streamed reply.
	StreamType() string

	// read finds a request's history, and fills its options in.
	read(r *Request) error
	// requiringCall returns a body that makes the model call a tool, where the API can
	// and the client has no choice of its own.
	requiringCall(body wire.JSON) wire.JSON

	replyItems(o Options, parts []wire.Part) []wire.JSON
	resultItems(results []wire.JSON) []wire.JSON
	// amend changes a result. Items follow it if it has no place for the text.
	amend(result wire.JSON, a Amendment) []wire.JSON

	// note is given each event, and keeps in s what is needed to go on with the stream.
	note(s *stream, event scan.Value, raw []byte)
	// sent reports whether the client has the part at an index, once it has what it is owed.
	sent(s *stream, parts []wire.Part, i int) bool
	// keepAlive returns an event that says nothing.
	keepAlive(s *stream) []byte

	textPart(text string) wire.Part
	// spaced returns a text part with a paragraph break before it. It follows earlier.
	spaced(p wire.Part, earlier string) wire.Part
	// envelope makes up what stands around the parts of a reply.
	envelope(model string) wire.JSON
	body(j *Joint) wire.JSON
	writeOpening(j *Joint)
	writePart(j *Joint, p wire.Part)
	writeClosing(j *Joint)
}

// For returns the API whose replies are asked for at a URL's path, or nil.
func For(urlPath string) API {
	clean := path.Clean("/" + urlPath)
	if found := geminiPath.FindStringSubmatch(clean); found != nil {
		return geminiAPI{model: found[1], stream: found[2] != ""}
	}
	switch clean = strings.ToLower(clean); {
	case strings.HasSuffix(clean, "/api/chat"):
		return ollamaAPI{}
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
	`/v\d/chat$`, `/(agents/completions|conversations/[^/]+/restart)$`, // Cohere, Mistral
)

// Unreadable reports whether a POST to a path asks a model that can make calls,
// through an API that has no dialect.
func Unreadable(urlPath string) bool {
	return For(urlPath) == nil && otherAPIs.In(path.Clean("/"+urlPath))
}

// ErrorBody returns an error in a shape that the clients of OpenAI and Anthropic read.
func ErrorBody(code, message string) []byte {
	return wire.Format(`{"type":"error","error":{"type":"invalid_request_error","code":%s,"message":%s}}`, wire.Quote(code), wire.Quote(message))
}

// usual is what a dialect does unless it says otherwise.
type usual struct{}

func (usual) HaltStatus() int                              { return http.StatusBadRequest }
func (usual) ErrorBody(_ int, code, message string) []byte { return ErrorBody(code, message) }
func (usual) ErrorEvent(code, message string) []byte {
	return appendEvent(nil, "error", ErrorBody(code, message))
}
func (usual) StreamType() string                          { return "text/event-stream" }
func (usual) resultItems(results []wire.JSON) []wire.JSON { return results }
func (usual) writeOpening(*Joint)                         {}

func (usual) requiringCall(body wire.JSON) wire.JSON {
	if choice := wire.Get(body, "tool_choice"); choice.Given() && choice.Text() != "auto" {
		return body
	}
	return wire.With(body, "tool_choice", wire.Quote("required"))
}

func (usual) amend(result wire.JSON, a Amendment) []wire.JSON {
	return []wire.JSON{amendText(result, "content", "text", a)}
}

func (usual) spaced(p wire.Part, _ string) wire.Part {
	return wire.Part{Raw: spacedText(p.Raw, "text", p.Text, 0), Text: paragraph + p.Text}
}

// sent is for an API whose client is owed all but the calls.
func (usual) sent(_ *stream, parts []wire.Part, i int) bool { return parts[i].Call == nil }
