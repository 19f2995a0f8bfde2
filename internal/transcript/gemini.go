package transcript

import (
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/gemini"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// geminiReader reads the contents of the Gemini API, and the sessions of Gemini CLI, whose
// messages are made of the same parts.
type geminiReader struct {
	*builder
	// session holds the messages of a session until its end, because each may be
	// written again under its id, and then the last copy counts.
	session []scan.Value
	places  map[string]int
}

func newGemini(b *builder) reader { return &geminiReader{builder: b, places: map[string]int{}} }

func isGeminiPiece(v scan.Value, kind string) bool {
	switch kind {
	case "user", "gemini", "info", "warning", "error":
		return v.Has("id") && v.Has("timestamp") && v.Has("content")
	case "":
		if parts := v.Get("parts").List(); len(parts) > 0 {
			return !v.Has("kind") && !parts[0].Has("type", "kind", "part_kind") && (v.Has("role") || len(v.Members()) == 1)
		}
		return v.Has("projectHash") && v.Has("sessionId") && !v.Has("messages")
	}
	return false
}

func (g *geminiReader) add(v scan.Value) {
	switch {
	case v.Has("parts"):
		g.content(v, g.parts.Read(v))
	case v.Has("type"):
		g.keep(v, true)
	case v.Has("$set"):
		// This is the history as the model now sees it, where results may be masked.
		for _, message := range v.Get("$set").Get("messages").Elements() {
			g.keep(message, false)
		}
	case v.Has("content", "tool_calls"):
		g.leaveOut(v, "")
	default:
		g.firstMeta(v, "sessionId", "projectHash", "startTime", "kind")
	}
}

func (g *geminiReader) keep(message scan.Value, replace bool) {
	id := message.Get("id").Scalar()
	place, known := g.places[id]
	switch {
	case !known || id == "":
		g.places[id] = len(g.session)
		g.session = append(g.session, copyOf(message))
	case replace:
		g.session[place] = copyOf(message)
	}
}

func (g *geminiReader) wrapped(w wrapper) {
	instruction := orElse(part.SystemOf(w.holder), part.SystemOf(w.holder.Get("config")))
	g.run.System = g.join(textParts(instruction), g.run.System)
	g.addMeta(w.outer, "systemInstruction", "system_instruction", string(w.pieces.Key))
	for _, response := range []scan.Value{w.outer, w.outer.Either("response", "response_body"), w.outer.Get("response").Get("body")} {
		if candidate := response.Get("candidates").First(); candidate.Given() {
			g.line = candidate.Line
			g.open = false
			g.content(candidate, part.Message{Role: part.Assistant, Parts: gemini.PartsOf(candidate)})
			g.latest().Usage = gemini.Usage(response.Either("usageMetadata", "usage_metadata"))
			g.latest().Stop = stopOf(candidate)
		}
	}
}

// content reads a turn of the API. A streamed reply may be saved as a turn for each chunk.
func (g *geminiReader) content(v scan.Value, m part.Message) {
	said := part.Join(m.Parts, "\n\n")
	switch m.Role {
	case part.System:
		g.system(said)
	case part.Assistant:
		g.openReply()
		g.latest().Text = g.join(g.latest().Text, said)
		for _, call := range wire.CallsIn(m.Parts) {
			g.call(g.last, call, call.ID)
		}
		g.reportUnread(scan.Value{}, m.Parts)
	case part.User, part.Tool:
		if !g.results(m.Parts) {
			g.prompt(said)
		}
	default:
		g.leaveOut(v, m.Role)
	}
}

func (g *geminiReader) finish() []Run {
	for _, message := range g.session {
		g.sessionMessage(message.Open())
	}
	return g.builder.finish()
}
