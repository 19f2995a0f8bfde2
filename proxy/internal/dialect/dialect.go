// Package dialect edits the requests and replies of someone else's conversation, so
// everything that is not edited stays as it is. An API's codec in internal/wire reads
// and writes it. Its dialect adds what only a proxy needs: a request's options, and
// replies as a server writes them.
package dialect

import (
	"path"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
)

// API is a codec with its dialect. An item is an element of a request's history, and
// a part is a piece of a reply, such as a text or a call.
type API struct {
	wire.Codec
	// HaltStatus is an error status that this API's clients do not retry.
	HaltStatus int
	// StreamType is the content type of a streamed reply.
	StreamType string

	// history names the member of a request that lists its items.
	history string
	// alternates is set if many servers want the user and the assistant to take turns.
	alternates bool
	// optionalIDs is set if the server's calls need no ids.
	optionalIDs bool
	// numbersParts is set if a stream sends one part after another, each with its index.
	numbersParts bool

	// read fills in those options of a request that each API spells in its own way.
	read func(*Request) error
	// requiringCall returns a body that makes the model call a tool, unless the client has
	// a choice of its own. It is nil if the API cannot say that.
	requiringCall func(body wire.JSON) wire.JSON
	replyItems    func(Options, []wire.Part) []wire.JSON
	// resultsItem is a template of the item that holds a list of results, or "" if each is an item.
	resultsItem string
	// amend changes a result. Items follow it if it has no place for the text.
	amend func(result wire.JSON, a Amendment) []wire.JSON

	text func(string) wire.JSON
	// spaced returns a text part with a paragraph break before it. It follows earlier.
	spaced func(p wire.Part, earlier string) wire.JSON
	// envelope is a template of what stands around the parts of a reply. It is given a
	// new id, the model, and the time as a number and as a text.
	envelope string
	// errorBody is a template that is given a status, a code, that in capitals, and a message.
	errorBody string
	body      func(*Joint) wire.JSON

	// note is given each event of the upstream's stream. It keeps what is needed to go on
	// with that, and writes what the client is owed of an event that is held back.
	note func(j *Joint, event scan.Value)
	// keepAlive returns an event that says nothing.
	keepAlive    func(*Joint) []byte
	writeOpening func(*Joint) // nil if a stream has no opening
	writePart    func(*Joint, wire.Part)
	writeClosing func(*Joint)
}

// For returns the API whose replies are asked for at a URL's path, or nil.
func For(urlPath string) *API {
	switch clean := strings.ToLower(path.Clean("/" + urlPath)); {
	case geminiPath.MatchString(clean):
		return geminiAPI
	case strings.HasSuffix(clean, "/api/chat"):
		return ollamaAPI
	case strings.HasSuffix(clean, "/chat/completions"):
		return chatAPI
	case strings.HasSuffix(clean, "/responses"):
		return responsesAPI
	case strings.HasSuffix(clean, "/messages") && !strings.Contains(clean, "/threads/"):
		return messagesAPI
	}
	return nil
}

func (api *API) textPart(text string) wire.Part { return wire.Part{Raw: api.text(text), Text: text} }
