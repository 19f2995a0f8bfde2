package dialect

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/gemini"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// geminiAPI is Google's generateContent.
var geminiAPI = &API{
	Codec: gemini.Codec{}, HaltStatus: http.StatusBadRequest, StreamType: eventStream, history: "contents", optionalIDs: true,
	read: readGemini, requiringCall: requiringMode, resultsItem: `{"role":"user","parts":%s}`, amend: amendResponse,
	replyItems: func(_ Options, parts []wire.Part) []wire.JSON {
		return []wire.JSON{gemini.Content("model", raws(parts))}
	},
	text: gemini.TextPart, spaced: spacedBlock, body: geminiBody,
	errorBody: `{"error":{"code":%s,"status":%[3]s,"message":%[4]s}}`, envelope: `{"responseId":"%s","modelVersion":%[2]s}`,

	note: noteGeminiEvent,
	// Google's SDK for Python would take a comment for the start of an error.
	keepAlive: func(*Joint) []byte { return []byte("\n") },
	writePart: func(j *Joint, p wire.Part) { writeGeminiEvent(j, j.first, p.Raw) },
	// The server too ends with an empty text. Google's SDKs drop a whole reply from their
	// history if one of its events has no part.
	writeClosing: func(j *Joint) { j.write(geminiEnding(j, gemini.TextPart(""))) },
}

// geminiPath names the model, and says whether the reply is streamed.
var geminiPath = regexp.MustCompile(`(?i)/(?:models|tunedModels|endpoints)/(.+):(stream)?generateContent$`)

func readGemini(r *Request) error {
	config := r.body.Either("generationConfig", "generation_config")
	if config.Either("candidateCount", "candidate_count").Count() > 1 {
		return errSeveral
	}
	if named := geminiPath.FindStringSubmatch(r.path); named != nil {
		r.Model = named[1]
		r.Stream = named[2] != ""
	}
	r.Fixed = !slices.Contains([]string{"", "text/plain"}, config.Either("responseMimeType", "response_mime_type").Text())
	// A cache holds the tools of the requests that name it.
	r.MayCall = (r.MayCall || r.body.Either("cachedContent", "cached_content").Given()) && callingMode(r.body) != "NONE"
	return nil
}

func callingMode(body scan.Value) string {
	config := body.Either("toolConfig", "tool_config").Either("functionCallingConfig", "function_calling_config")
	return strings.ToUpper(config.Get("mode").Text())
}

func requiringMode(body wire.JSON) wire.JSON {
	request := scan.Of(body)
	if mode := callingMode(request); mode != "" && mode != "AUTO" {
		return body
	}
	config := wire.ObjectOf(request.Either("toolConfig", "tool_config"), "function_calling_config")
	config.Set("functionCallingConfig", wire.JSON(`{"mode":"ANY"}`))
	return wire.With(wire.With(body, "tool_config", nil), "toolConfig", config.JSON())
}

// amendResponse puts a notice at the end of a function's text, or beside a response that is more than a text.
func amendResponse(result wire.JSON, a Amendment) []wire.JSON {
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

// noteGeminiEvent owes the client each event that is held back, but for its calls and its ending.
func noteGeminiEvent(j *Joint, event scan.Value) {
	if !j.holding {
		return
	}
	candidate, _ := wire.Choose(event.Get("candidates"), gemini.PartsOf)
	for _, p := range gemini.PartsOf(candidate) {
		if p.Kind != part.Call {
			writeGeminiEvent(j, event.Raw, p.Raw)
		}
	}
}

// writeGeminiEvent writes an event of a response that holds nothing but one part.
func writeGeminiEvent(j *Joint, response, part wire.JSON) {
	candidates := wire.Format(`[{"index":0,"content":{"role":"model","parts":[%s]}}]`, part)
	j.write(wire.With(wire.With(response, "usageMetadata", nil), "candidates", candidates))
}

// geminiEnding returns a response or an event that ends j with these parts.
func geminiEnding(j *Joint, parts ...wire.JSON) wire.JSON {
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

// geminiBody is a list for a client that has asked for a stream, but not for events.
func geminiBody(j *Joint) wire.JSON {
	body := geminiEnding(j, raws(j.parts)...)
	// Offsets can count within a part, so the texts of several answers become one, as those of a stream do.
	if joined, err := wire.Decode(j.options.API.Codec, wire.Array(body), 0); err == nil && j.earlierText > 0 {
		body = joined.Body
	}
	if j.options.Stream {
		return wire.Array(body)
	}
	return body
}
