package transcript

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// wrapper is a record that holds a whole run.
type wrapper struct {
	format string
	outer  scan.Value // the record
	holder scan.Value // the object that holds the pieces: the record, or a request in it
	pieces scan.Value // an array, the text of a lone prompt, or absent
	// response is a model's answer that stands beside the request: an API's
	// response, a message or a list of them.
	response scan.Value
}

var (
	// pieceKeys are the usual names of a run's pieces, the most telling first.
	pieceKeys   = []string{"messages", "traj", "history", "steps", "contents", "conversations", "input", "conversation", "trajectory", "events", "items", "prompt"}
	requestKeys = []string{"responses_create_params", "request", "request_body", "body", "checkpoint", "channel_values", "input", "inputBodyJson"}
)

// unwrap finds the run in a record. With anyName, its pieces may stand under a
// name that is not a usual one, or in any object one level down.
func unwrap(v scan.Value, anyName bool) (wrapper, bool) {
	v = v.Open()
	w := wrapper{outer: v, holder: v}
	if v.Kind() == '[' {
		w.pieces, w.format = v, listFormat(v)
		return w, w.format != ""
	}
	var answered string
	w.response, answered = findResponse(v, 2)
	found := w.findPieces(v, 2)
	switch {
	case answered != "" && (!found || isConversation(w.format)):
		w.format = answered
	case found:
	case strings.HasPrefix(v.Get("schema_version").Text(), "ATIF"):
		w.format, w.pieces = ATIF, v.Get("steps")
	case anyName:
		return w, w.findUnderAnyName(v)
	default:
		return w, false
	}
	return w, true
}

func (w *wrapper) findPieces(v scan.Value, depth int) bool {
	for _, key := range pieceKeys {
		if w.take(v, v.Get(key)) {
			return true
		}
	}
	if input := v.Get("input"); w.response.Raw != nil && (input.Kind() == '"' || input.Kind() == '[') {
		w.holder, w.pieces, w.format = v, input, Responses
		return true
	}
	for _, key := range requestKeys {
		if request := v.Get(key); depth > 0 && request.Kind() == '{' && w.findPieces(request.Open(), depth-1) {
			return true
		}
	}
	// A run that failed before its first message.
	if history := v.Get("history"); v.Has("instance_id") && history.Raw != nil && len(history.Elements()) == 0 {
		w.holder, w.format = v, OpenHands
		return true
	}
	for _, key := range []string{"messages", "traj", "history"} {
		if list := v.Get(key); list.Kind() == '[' && len(list.Elements()) == 0 {
			w.holder, w.pieces, w.format = v, list, OpenAIChat
			return true
		}
	}
	return false
}

// findUnderAnyName takes the longest list of pieces, since a record that has both
// a run's input and its output repeats the first in the second.
func (w *wrapper) findUnderAnyName(v scan.Value) (found bool) {
	for _, member := range v.Members() {
		other := *w
		holds := other.take(v, member) || member.Kind() == '{' && other.findPieces(member, 0) && !other.isEmpty()
		if holds && (!found || len(other.pieces.Elements()) > len(w.pieces.Elements())) {
			*w = other
			found = true
		}
	}
	return found
}

// take makes list the run's pieces, if that is what it holds.
func (w *wrapper) take(holder, list scan.Value) bool {
	if list = list.Embedded(); list.Kind() != '[' {
		return false
	}
	list = list.Open()
	format := listFormat(list)
	if format != "" {
		w.holder, w.pieces, w.format = holder, list, format
	}
	return format != ""
}

// findResponse returns the API response that v is or holds, and its format.
func findResponse(v scan.Value, depth int) (scan.Value, string) {
	if replyIn(v).Raw != nil {
		return v, OpenAIChat
	}
	if output := v.Get("output"); output.Kind() == '[' && (v.Get("object").Text() == "response" || isConversation(listFormat(output))) {
		return v, Responses
	}
	for _, key := range []string{"response", "response_body", "completion", "body", "outputBodyJson"} {
		inner := v.Get(key)
		if inner.Raw == nil && key == "outputBodyJson" { // Bedrock's log of invocations
			inner = v.Get("output").Get(key)
		}
		if isConversation(listFormat(inner)) {
			return inner, OpenAIChat
		}
		if depth == 0 || inner.Kind() != '{' {
			continue
		}
		if inner.Get("role").Text() == "assistant" {
			return inner, OpenAIChat
		}
		if response, format := findResponse(inner, depth-1); format != "" {
			return response, format
		}
	}
	return scan.Value{}, ""
}

// replyIn returns the message in a response of Chat Completions, Bedrock's Converse or Ollama.
func replyIn(response scan.Value) scan.Value {
	switch {
	case response.Has("stopReason"):
		return response.Get("output").Get("message")
	case response.Has("done") && response.Get("message").Has("role"):
		return response.Get("message")
	}
	return response.Get("choices").First().Get("message")
}

func (w wrapper) isEmpty() bool { return len(w.pieces.Elements()) == 0 && w.response.Raw == nil }

// read returns the record's runs.
func (w wrapper) read(r reader) []Run {
	addAll(r, w.pieces.Elements()...)
	r.wrapped(w)
	return r.finish()
}

func addAll(r reader, pieces ...scan.Value) {
	for _, piece := range pieces {
		piece = piece.Open()
		r.enter(piece)
		r.add(piece)
	}
}
