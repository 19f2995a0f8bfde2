package dialect

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/gemini"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// geminiAPI is Google's generateContent, which names the model and streaming in the URL.
type geminiAPI struct {
	gemini.Codec
	usual
	model  string
	stream bool
}

var geminiPath = regexp.MustCompile(`(?i)/(?:models|tunedModels|endpoints)/(.+):(stream)?generateContent$`)

func (geminiAPI) ErrorBody(status int, code, message string) []byte {
	return wire.Format(`{"error":{"code":%s,"status":%s,"message":%s}}`, wire.Number(status), wire.Quote(strings.ToUpper(code)), wire.Quote(message))
}

// ErrorEvent is no event, since Google's SDKs look for an error outside them.
func (api geminiAPI) ErrorEvent(code, message string) []byte {
	return append(api.ErrorBody(http.StatusBadRequest, code, message), '\n')
}

func (api geminiAPI) read(r *Request) error {
	config := r.body.Either("generationConfig", "generation_config")
	if config.Either("candidateCount", "candidate_count").Count() > 1 {
		return errSeveral
	}
	r.Model = api.model
	r.Stream = api.stream
	r.optionalIDs = true
	r.Fixed = !slices.Contains([]string{"", "text/plain"}, config.Either("responseMimeType", "response_mime_type").Text())
	// A cache holds the tools of the requests that name it.
	r.MayCall = (r.MayCall || r.body.Either("cachedContent", "cached_content").Given()) && callingMode(r.body) != "NONE"
	return r.findHistory("contents")
}

func callingMode(body scan.Value) string {
	config := body.Either("toolConfig", "tool_config").Either("functionCallingConfig", "function_calling_config")
	return strings.ToUpper(config.Get("mode").Text())
}

func (geminiAPI) requiringCall(body wire.JSON) wire.JSON {
	request := scan.Of(body)
	if mode := callingMode(request); mode != "" && mode != "AUTO" {
		return body
	}
	config := wire.ObjectOf(request.Either("toolConfig", "tool_config"), "function_calling_config")
	config.Set("functionCallingConfig", wire.JSON(`{"mode":"ANY"}`))
	return wire.With(wire.With(body, "tool_config", nil), "toolConfig", config.JSON())
}

func (geminiAPI) replyItems(_ Options, parts []wire.Part) []wire.JSON {
	return []wire.JSON{gemini.Content("model", raws(parts))}
}

func (geminiAPI) resultItems(results []wire.JSON) []wire.JSON {
	return []wire.JSON{gemini.Content("user", results)}
}

// amend puts a notice at the end of the response's text, or beside a response that is more than a text.
func (geminiAPI) amend(result wire.JSON, a Amendment) []wire.JSON {
	answer := scan.Of(result).Either("functionResponse", "function_response")
	response := answer.Get("response")
	said := response.Either("error", "output", "result", "content")
	member, kept := cmp.Or(string(said.Key), "output"), response.Raw
	if a.Text != nil {
		kept = nil
	} else if said.Kind() != '"' {
		member = "notice"
	}
	return []wire.JSON{wire.With(result, string(answer.Key), wire.With(answer.Raw, "response", amendText(kept, member, "", a)))}
}

// note owes the client each event that is held back, but for its calls and its ending.
func (geminiAPI) note(s *stream, event scan.Value, _ []byte) {
	if !s.holding {
		return
	}
	candidate, _ := wire.Choose(event.Get("candidates"), gemini.PartsOf)
	var parts []wire.JSON
	for _, p := range gemini.PartsOf(candidate) {
		if p.Kind != part.Call {
			parts = append(parts, p.Raw)
		}
	}
	if parts != nil {
		s.owed = appendEvent(s.owed, "", geminiChunk(event.Raw, parts))
	}
}

// geminiChunk returns an event of a response that holds nothing but parts.
func geminiChunk(response wire.JSON, parts []wire.JSON) wire.JSON {
	chunk := wire.ObjectOf(scan.Of(response), "usageMetadata")
	chunk.Set("candidates", wire.Format(`[{"index":0,"content":%s}]`, gemini.Content("model", parts)))
	return chunk.JSON()
}

// keepAlive is no comment, which Google's SDK for Python would take for the start of an error.
func (geminiAPI) keepAlive(*stream) []byte { return []byte("\n") }

func (geminiAPI) textPart(text string) wire.Part {
	return wire.Part{Raw: gemini.TextPart(text), Text: text}
}

func (geminiAPI) envelope(model string) wire.JSON {
	return wire.Format(`{"responseId":%s,"modelVersion":%s}`, wire.Quote(runid.New()), wire.Quote(model))
}

// geminiEnding returns a response or an event that ends j with these parts.
func geminiEnding(j *Joint, parts []wire.JSON) wire.JSON {
	last, _ := wire.Choose(wire.Get(j.last, "candidates"), gemini.PartsOf)
	candidate := wire.ObjectOf(last)
	// Clients look the offsets in these up in the whole text of the reply.
	for _, name := range []string{"groundingMetadata", "citationMetadata"} {
		candidate.Set(name, shifted(last.Get(name), j.earlierText))
	}
	candidate.Set("content", gemini.Content("model", parts))
	candidate.Set("finishReason", j.reason("STOP", "STOP"))
	response := j.response("usageMetadata", "candidatesTokenCount", "totalTokenCount")
	response.Set("candidates", wire.Array(candidate.JSON()))
	return response.JSON()
}

// body is a list for a client that has asked for a stream, but not for events.
func (api geminiAPI) body(j *Joint) wire.JSON {
	body := geminiEnding(j, raws(j.parts))
	// Offsets can count within a part, so the texts of several answers become one, as those of a stream do.
	if joined, err := wire.Decode(api, wire.Array(body), 0); err == nil && j.earlierText > 0 {
		body = joined.Body
	}
	if api.stream {
		return wire.Array(body)
	}
	return body
}

func (geminiAPI) writePart(j *Joint, p wire.Part) {
	j.events = appendEvent(j.events, "", geminiChunk(j.first, []wire.JSON{p.Raw}))
}

// writeClosing sends an empty text, as the server does. Google's SDKs drop a whole reply
// from their history if one of its events has no part.
func (geminiAPI) writeClosing(j *Joint) {
	j.events = appendEvent(j.events, "", geminiEnding(j, []wire.JSON{gemini.TextPart("")}))
}
