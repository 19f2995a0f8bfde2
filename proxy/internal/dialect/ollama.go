package dialect

import (
	"net/http"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/ollama"
)

// ollamaAPI is Ollama's /api/chat, whose messages are those of Chat Completions.
var ollamaAPI = &API{
	Codec: ollama.Codec{}, HaltStatus: http.StatusBadRequest, StreamType: "application/x-ndjson", history: "messages", alternates: true, optionalIDs: true,
	read: readOllama, replyItems: chatItems, amend: amendContent,
	text: chatText, spaced: spacedChatText, errorBody: `{"error":%[4]s}`, envelope: `{"model":%[2]s,"created_at":"%[4]s"}`,
	body: func(j *Joint) wire.JSON { return ollamaEnding(j, j.parts) },

	note:         noteOllamaLine,
	keepAlive:    func(j *Joint) []byte { return line(ollamaChunk(j.first, nil)) },
	writePart:    func(j *Joint, p wire.Part) { j.write(ollamaChunk(j.first, chatMessage([]wire.Part{p}))) },
	writeClosing: func(j *Joint) { j.write(ollamaEnding(j, nil)) },
}

func readOllama(r *Request) error {
	r.Stream = string(r.body.Get("stream").Raw) != "false"
	r.Fixed = r.body.Get("format").Scalar() != ""
	r.Upkeep = len(r.body.Get("messages").List()) == 0 // It loads or unloads a model.
	return nil
}

// noteOllamaLine owes the client each line that is held back, but for its calls and its ending.
func noteOllamaLine(j *Joint, event scan.Value) {
	if j.holding {
		j.write(ollamaChunk(event.Raw, wire.ObjectOf(event.Get("message"), "tool_calls").JSON()))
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

// ollamaEnding returns a response or a line that ends j with these parts.
func ollamaEnding(j *Joint, parts []wire.Part) wire.JSON {
	response := j.summed(scan.Of(j.last), "eval_count")
	response.Merge(scan.Of(ollamaChunk(j.last, chatMessage(parts))))
	response.Set("done", wire.JSON("true"))
	response.Set("done_reason", j.reason("stop", "stop"))
	return response.JSON()
}
