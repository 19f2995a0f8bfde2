package llmtest

import (
	"fmt"
	"strings"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// chatDialect is as strict as the strictest server of Chat Completions: it wants
// the roles to alternate, as Mistral and many local models do.
type chatDialect struct{ *serving }

func (d chatDialect) read() {
	for _, t := range d.Tools {
		d.tool(t.nested(), t.nested().Parameters)
	}
	d.each("messages", d.Messages, d.readMessage)
	d.requireResults()
	d.require(d.Tools == nil || len(d.Tools) > 0, "tools is an empty list")
	d.require(d.StreamOptions == nil || d.streams(), "stream_options is set without stream")
	d.require(d.last().Role != llm.Assistant, "the last message is the assistant's")
}

func (d chatDialect) readMessage(m element) {
	text, attachments := d.contentIn(m.Content, fileTypes{"image_url", "file"})
	d.require(len(attachments) == 0 || m.Role == "user", "a message of the role %s has an attachment", m.Role)
	if m.Role == "tool" {
		d.require(m.Content != nil && m.Content.Kind() != 'n', "a tool message has no content")
		d.result(m.ToolCallID, llm.Result{Text: text})
		return
	}
	d.requireResults()
	before := d.last().Role
	modelsTurn := before == llm.User || before == llm.Tool
	d.require(m.Role != "user" || !modelsTurn, "the role user cannot follow the role %s", before)
	d.require(m.Role != "assistant" || modelsTurn, "the role assistant must follow user or tool")
	d.require(m.Role != "assistant" || !blank(text) || len(m.ToolCalls) > 0, "an assistant message is empty")
	if m.Role != "user" || !d.attachToResult(text, attachments) {
		d.message(m.Role, text, attachments)
	}
	for _, call := range m.ToolCalls {
		d.call(call.ID, call.nested().Name, d.textIn(call.nested().Arguments))
	}
}

// attachToResult gives a result back the attachments that a user's message brings for it.
// It reports whether this is such a message.
func (d chatDialect) attachToResult(text string, attachments []llm.Attachment) bool {
	id, brings := strings.CutPrefix(text, wire.OfCall)
	n := len(d.req.Messages)
	if !brings || n < 3 || d.last().Text != wire.NoReply {
		return false
	}
	calls, results := d.req.Messages[n-3].Calls, d.req.Messages[n-2].Results
	for i := range min(len(calls), len(results)) {
		if calls[i].ID == id {
			results[i] = results[i].WithAttachments(attachments...)
		}
	}
	d.req.Messages = d.req.Messages[:n-1]
	return true
}

func (d chatDialect) opening() object {
	message := object{"role": "assistant"}
	if d.Effort != "" {
		message["reasoning_content"] = thought
	}
	return message
}

func (d chatDialect) whole(reply llm.Reply) object {
	message := d.opening()
	message["content"] = reply.Text
	var calls []object
	for _, c := range reply.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Args}})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	whole := d.envelope("chat.completion", object{"index": 0, "message": message, "finish_reason": finishReason(reply)})
	whole["usage"] = chatUsage(reply.Usage)
	return whole
}

func (d chatDialect) envelope(kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + d.id, "object": kind, "model": d.Model, "choices": choices}
}

func (d chatDialect) chunk(delta object) object {
	return d.envelope("chat.completion.chunk", object{"index": 0, "delta": delta})
}

func (d chatDialect) begin() { d.send(d.chunk(d.opening())) }

func (d chatDialect) text(delta string) { d.send(d.chunk(object{"content": delta})) }

func (d chatDialect) end(reply llm.Reply) {
	for i, c := range reply.Calls {
		d.send(d.chunk(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name}}}}))
		for _, half := range halves(c.Args) {
			d.send(d.chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}))
		}
	}
	d.send(d.envelope("chat.completion.chunk", object{"index": 0, "delta": object{}, "finish_reason": finishReason(reply)}))
	if o := d.StreamOptions; o != nil && o.IncludeUsage {
		last := d.envelope("chat.completion.chunk")
		last["usage"] = chatUsage(reply.Usage)
		d.send(last)
	}
	fmt.Fprint(d.w, "data: [DONE]\n\n")
}

func finishReason(reply llm.Reply) string {
	return stopWord(reply, map[llm.Stop]string{llm.CutOff: "length", llm.Refusal: "content_filter"}, "tool_calls", "stop")
}

func chatUsage(u llm.Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Tokens(),
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}
