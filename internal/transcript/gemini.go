package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// gemini reads the contents of the Gemini API, and the sessions of Gemini CLI, whose
// messages are made of the same parts.
type gemini struct {
	*builder
	// session holds the messages of a session until its end, because each may be
	// written again under its id, and then the last copy counts.
	session []scan.Value
	places  map[string]int
}

func newGemini(b *builder) reader { return &gemini{builder: b, places: map[string]int{}} }

func isGeminiPiece(v scan.Value, kind string) bool {
	switch kind {
	case "user", "gemini", "info", "warning", "error":
		return v.Has("id") && v.Has("timestamp") && v.Has("content")
	case "":
		if parts := listOf(v.Get("parts")); len(parts) > 0 {
			return !v.Has("kind") && !parts[0].Has("type", "kind", "part_kind") && (v.Has("role") || len(v.Members()) == 1)
		}
		return v.Has("projectHash") && v.Has("sessionId") && !v.Has("messages")
	}
	return false
}

func (g *gemini) add(v scan.Value) error {
	v = v.Open()
	g.line = v.Line
	switch {
	case v.Has("parts"):
		g.content(v.Get("role").Text(), v.Get("parts"))
	case v.Has("type"):
		g.keep(v, true)
	case v.Has("$set"):
		// This is the history as the model now sees it, where results may be masked.
		for _, message := range v.Get("$set").Get("messages").Elements() {
			g.keep(message, false)
		}
	case v.Has("content", "tool_calls"):
		g.unknownRole("")
	default:
		g.firstMeta(v, "sessionId", "projectHash", "startTime", "kind")
	}
	return nil
}

func (g *gemini) keep(message scan.Value, replace bool) {
	id := scalar(message.Get("id"))
	place, known := g.places[id]
	switch {
	case !known || id == "":
		g.places[id] = len(g.session)
		g.session = append(g.session, copyOf(message))
	case replace:
		g.session[place] = copyOf(message)
	}
}

func (g *gemini) wrapped(w wrapper) error {
	instruction := either(w.holder, "systemInstruction", "system_instruction")
	if instruction.Raw == nil {
		instruction = either(w.holder.Get("config"), "systemInstruction", "system_instruction")
	}
	if instruction.Has("parts") {
		instruction = instruction.Get("parts")
	}
	g.run.System = g.join(g.readParts(instruction).text, g.run.System)
	g.addMeta(w.outer, "systemInstruction", "system_instruction", string(w.pieces.Key))
	for _, response := range []scan.Value{w.outer, either(w.outer, "response", "response_body"), w.outer.Get("response").Get("body")} {
		if candidates := response.Get("candidates").Elements(); len(candidates) > 0 {
			g.candidate(candidates[0], either(response, "usageMetadata", "usage_metadata"))
		}
	}
	return nil
}

func (g *gemini) candidate(v, used scan.Value) {
	g.line = v.Line
	g.open = false
	g.content("model", v.Get("content").Get("parts"))
	thoughts := count(either(used, "thoughtsTokenCount", "thoughts_token_count"))
	g.latest().Usage = llm.Usage{
		Input:     count(either(used, "promptTokenCount", "prompt_token_count")),
		Output:    count(either(used, "candidatesTokenCount", "candidates_token_count")) + thoughts,
		CacheRead: count(either(used, "cachedContentTokenCount", "cached_content_token_count")), Reasoning: thoughts,
	}
	g.latest().Stop = wire.Stop(either(v, "finishReason", "finish_reason").Text())
}

// content reads a turn of the API. A streamed reply may be saved as a turn for each chunk.
func (g *gemini) content(role string, list scan.Value) {
	parts := g.readParts(list)
	switch folded(role) {
	case "system":
		g.system(parts.text)
	case "model", "assistant":
		g.openReply()
		g.latest().Text = g.join(g.latest().Text, parts.text)
		for _, call := range parts.calls {
			g.call(g.last, call, call.ID)
		}
	case "user", "function", "tool", "":
		for _, response := range parts.responses {
			g.resultOf(response.Get("name").Text(), scalar(response.Get("id")), geminiResult(response))
		}
		if len(parts.responses) == 0 {
			g.prompt(parts.text)
		}
	default:
		g.unknownRole(role)
	}
}

type geminiParts struct {
	text      string
	calls     []llm.Call
	responses []scan.Value
}

func (g *gemini) readParts(list scan.Value) (parts geminiParts) {
	for _, part := range listOf(list) {
		part = part.Open()
		call, response := either(part, "functionCall", "function_call"), either(part, "functionResponse", "function_response")
		media := either(part, "inlineData", "inline_data", "fileData", "file_data")
		switch {
		case call.Raw != nil:
			parts.calls = append(parts.calls, readCall(call))
		case response.Raw != nil:
			parts.responses = append(parts.responses, response)
		case media.Raw != nil:
			parts.text = g.join(parts.text, wire.Placeholder("file", media.Raw))
		case !isTrue(part.Get("thought")):
			parts.text = g.join(parts.text, cmp.Or(part.Get("text").Text(), part.Text()))
		}
	}
	return parts
}

// geminiResult reads a function's response. The API gives the names output and error a meaning.
func geminiResult(functionResponse scan.Value) llm.Result {
	response := functionResponse.Get("response").Open()
	if failure := either(response, "error"); failure.Raw != nil && scalar(failure) != "" && scalar(failure) != "false" {
		return envelope.Result(llm.Result{Text: scalar(failure), IsError: true})
	}
	if only := either(response, "output", "result", "content"); only.Raw != nil && len(response.Members()) == 1 {
		return envelope.Unflagged(scalar(only))
	}
	return envelope.Unflagged(scalar(response))
}

func (g *gemini) finish() []Run {
	for _, message := range g.session {
		g.sessionMessage(message.Open())
	}
	return g.builder.finish()
}
