package hook_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// modelTurn is a reply of the mock: a call if it has a tool, and else the text.
type modelTurn struct {
	tool, text string
	args       fields
}

// mockModel streams scripted replies in the API of each client. Unlike
// llmtest.Server it holds requests to no rule, and speaks Gemini's API too.
type mockModel struct {
	// script gets the number of a request that offers tools, from 1, and its body.
	script func(n int, body string) modelTurn

	mu     sync.Mutex
	bodies []string
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body := string(data)
	next, id := modelTurn{text: "An aside."}, "aside"
	if strings.Contains(body, `"tools":[{`) {
		m.mu.Lock()
		m.bodies = append(m.bodies, body)
		next, id = m.script(len(m.bodies), body), fmt.Sprint("id_", len(m.bodies))
		m.mu.Unlock()
	}
	var events []fields
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		events = messagesEvents(id, next)
	case strings.HasSuffix(path, "/responses"):
		events = responsesEvents(id, next)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = geminiEvents(next)
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", asJSON(event))
	}
}

func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func messagesEvents(id string, t modelTurn) []fields {
	block, delta, stop := fields{"type": "text", "text": ""}, fields{"type": "text_delta", "text": t.text}, "end_turn"
	if t.tool != "" {
		block = fields{"type": "tool_use", "id": "toolu_" + id, "name": t.tool, "input": fields{}}
		delta, stop = fields{"type": "input_json_delta", "partial_json": asJSON(t.args)}, "tool_use"
	}
	usage := fields{"input_tokens": 1000, "output_tokens": 1}
	return []fields{
		{"type": "message_start", "message": fields{"id": id, "type": "message", "role": "assistant", "model": "mock", "content": []string{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": fields{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

// responsesEvents makes each call from a script, as Codex's default model does. The
// text of such a turn is the tool's argument, if it takes no object.
func responsesEvents(id string, t modelTurn) []fields {
	item := fields{"type": "message", "role": "assistant", "content": []fields{{"type": "output_text", "text": t.text}}}
	if t.tool != "" {
		argument := asJSON(t.args)
		if t.args == nil {
			argument = asJSON(t.text)
		}
		item = fields{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": fmt.Sprintf("text(await tools.%s(%s))", t.tool, argument)}
	}
	return []fields{
		{"type": "response.created", "response": fields{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": fields{"id": id, "usage": fields{"input_tokens": 1000, "output_tokens": 1, "total_tokens": 1001}}},
	}
}

func geminiEvents(t modelTurn) []fields {
	part := fields{"text": t.text}
	if t.tool != "" {
		part = fields{"functionCall": fields{"name": t.tool, "args": t.args}}
	}
	return []fields{{"candidates": []fields{{"content": fields{"role": "model", "parts": []fields{part}}, "finishReason": "STOP"}},
		"usageMetadata": fields{"promptTokenCount": 1000, "candidatesTokenCount": 1, "totalTokenCount": 1001}}}
}
