package dialect

import (
	"bytes"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/ollama"
)

// ollamaAPI is Ollama's /api/chat, whose messages are those of Chat Completions.
type ollamaAPI struct {
	ollama.Codec
	chatLike
}

func (ollamaAPI) StreamType() string { return "application/x-ndjson" }

func (ollamaAPI) ErrorBody(_ int, _, message string) []byte {
	return wire.With(nil, "error", wire.Quote(message))
}

func (api ollamaAPI) ErrorEvent(code, message string) []byte {
	return appendLine(nil, api.ErrorBody(0, code, message))
}

func appendLine(out []byte, data wire.JSON) []byte {
	return append(append(out, oneLine(data)...), '\n')
}

func (ollamaAPI) read(r *Request) error {
	r.Stream = string(r.body.Get("stream").Raw) != "false"
	r.Fixed = r.body.Get("format").Scalar() != ""
	r.optionalIDs = true
	if len(r.body.Get("messages").List()) == 0 {
		r.Upkeep = true // it loads or unloads a model
		r.historyKey = "messages"
		return nil
	}
	return r.findHistory("messages")
}

func (ollamaAPI) requiringCall(body wire.JSON) wire.JSON { return body }

// note owes the client each line that is held back, but for its calls and its ending.
func (ollamaAPI) note(s *stream, event scan.Value, _ []byte) {
	s.latest = bytes.Clone(event.Raw)
	if s.holding {
		s.owed = appendLine(s.owed, ollamaChunk(event.Raw, wire.ObjectOf(event.Get("message"), "tool_calls").JSON()))
	}
}

// ollamaChunk returns a line of a response that holds nothing but a piece of its message.
func ollamaChunk(response, piece wire.JSON) wire.JSON {
	var chunk wire.Object
	message := wire.ObjectOf(scan.Of([]byte(`{"role":"assistant","content":""}`)))
	message.Merge(scan.Of(piece))
	chunk.Set("model", wire.Get(response, "model").Raw)
	chunk.Set("created_at", wire.Get(response, "created_at").Raw)
	chunk.Set("message", message.JSON())
	chunk.Set("done", wire.JSON("false"))
	return chunk.JSON()
}

func (ollamaAPI) keepAlive(s *stream) []byte { return appendLine(nil, ollamaChunk(s.latest, nil)) }

func (ollamaAPI) envelope(model string) wire.JSON {
	return wire.Format(`{"model":%s,"created_at":%s}`, wire.Quote(model), wire.Quote(time.Now().UTC().Format(time.RFC3339)))
}

// ollamaEnding returns a response or a line that ends j with these parts.
func ollamaEnding(j *Joint, parts []wire.Part) wire.JSON {
	response := j.summed(scan.Of(j.last), "eval_count")
	response.Merge(scan.Of(ollamaChunk(j.last, chatMessage(parts))))
	response.Set("done", wire.JSON("true"))
	response.Set("done_reason", j.reason("stop", "stop"))
	return response.JSON()
}

func (ollamaAPI) body(j *Joint) wire.JSON { return ollamaEnding(j, j.parts) }

func (ollamaAPI) writePart(j *Joint, p wire.Part) {
	j.events = appendLine(j.events, ollamaChunk(j.first, chatMessage([]wire.Part{p})))
}

func (ollamaAPI) writeClosing(j *Joint) { j.events = appendLine(j.events, ollamaEnding(j, nil)) }
