package llmtest

import (
	"bytes"
	"maps"

	"github.com/agentfsm/agentfsm/llm"
)

// ollamaDialect pairs results with calls by name and order, as the models' templates do.
type ollamaDialect struct{ *serving }

func (d ollamaDialect) read() {
	for _, t := range d.Tools {
		d.tool(t.nested(), t.nested().Parameters)
	}
	d.each("messages", d.Messages, d.readMessage)
}

func (d ollamaDialect) readMessage(m element) {
	var attachments []llm.Attachment
	for _, image := range m.Images {
		a, err := llm.ReadAttachment("", bytes.NewReader(image))
		d.require(err == nil && a.IsImage(), "image: unknown format")
		attachments = append(attachments, a)
	}
	switch text := d.textIn(m.Content); m.Role {
	case "system":
		d.req.System += text
	case "user":
		d.user(text, attachments...)
	case "tool":
		d.namedResult("", m.ToolName, llm.Result{Text: text})
	default:
		d.assistant(text)
	}
	for _, call := range m.ToolCalls {
		d.namedCall(call.ID, call.nested().Name, call.nested().Arguments)
	}
}

func (d ollamaDialect) chunk(message object) object {
	message["role"] = "assistant"
	return object{"model": d.Model, "created_at": "2026-01-01T00:00:00Z", "message": message, "done": false}
}

// said returns the message of a whole reply.
func (d ollamaDialect) said(reply llm.Reply) object {
	message := object{"content": reply.Text}
	var calls []object
	for i, c := range reply.Calls {
		calls = append(calls, object{"id": c.ID, "function": object{"index": i, "name": c.Name, "arguments": argumentsOf(c)}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

func (d ollamaDialect) done(message object, reply llm.Reply) object {
	last := d.chunk(message)
	maps.Copy(last, object{
		"done": true, "done_reason": finishReason(llm.Reply{Stop: reply.Stop}),
		"prompt_eval_count": reply.Usage.Input, "prompt_eval_cached_count": reply.Usage.CacheRead, "eval_count": reply.Usage.Output,
	})
	return last
}

func (d ollamaDialect) thinks() bool { return d.Think != nil && d.Think.Kind() != 'f' }

func (d ollamaDialect) whole(reply llm.Reply) object {
	message := d.said(reply)
	if d.thinks() {
		message["thinking"] = thought
	}
	return d.done(message, reply)
}

func (d ollamaDialect) begin() {
	if d.thinks() {
		d.send(d.chunk(object{"content": "", "thinking": thought}))
	}
}

func (d ollamaDialect) text(delta string) { d.send(d.chunk(object{"content": delta})) }

func (d ollamaDialect) end(reply llm.Reply) {
	if len(reply.Calls) > 0 {
		d.send(d.chunk(d.said(llm.Reply{Calls: reply.Calls})))
	}
	d.send(d.done(object{"content": ""}, reply))
}
