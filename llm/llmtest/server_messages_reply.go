package llmtest

import "github.com/agentfsm/agentfsm/llm"

func (d *messagesDialect) thinks() bool {
	return d.Thinking.Type == "adaptive" || d.Thinking.Type == "enabled"
}

func (d *messagesDialect) envelope(content []object, usage llm.Usage) object {
	return object{"id": "msg_" + d.id, "type": "message", "role": "assistant", "model": d.Model, "content": content, "usage": messagesUsage(usage)}
}

// search is what a paused reply was busy with.
func (d *messagesDialect) search(reply llm.Reply) []object {
	if reply.Stop != llm.Paused {
		return nil
	}
	id := "srvtoolu_" + d.id
	return []object{
		{"type": "server_tool_use", "id": id, "name": "web_search", "input": object{}},
		{"type": "web_search_tool_result", "tool_use_id": id, "content": []object{}},
	}
}

func (d *messagesDialect) whole(reply llm.Reply) object {
	var content []object
	if d.thinks() {
		content = append(content, object{"type": "thinking", "thinking": thought, "signature": d.signature()})
	}
	if reply.Text != "" {
		content = append(content, object{"type": "text", "text": reply.Text})
	}
	content = append(content, d.search(reply)...)
	for _, c := range reply.Calls {
		content = append(content, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": argumentsOf(c)})
	}
	whole := d.envelope(content, reply.Usage)
	whole["stop_reason"] = stopReason(reply)
	return whole
}

func (d *messagesDialect) start(block object) {
	d.send(object{"type": "content_block_start", "index": d.blocks, "content_block": block})
}

func (d *messagesDialect) delta(kind, field, text string) {
	d.send(object{"type": "content_block_delta", "index": d.blocks, "delta": object{"type": kind, field: text}})
}

func (d *messagesDialect) stop() {
	d.send(object{"type": "content_block_stop", "index": d.blocks})
	d.blocks++
}

func (d *messagesDialect) begin() {
	d.send(object{"type": "message_start", "message": d.envelope(nil, llm.Usage{})})
	d.send(object{"type": "ping"})
	if d.thinks() {
		d.start(object{"type": "thinking", "thinking": "", "signature": ""})
		d.delta("thinking_delta", "thinking", thought)
		d.delta("signature_delta", "signature", d.signature())
		d.stop()
	}
}

func (d *messagesDialect) text(delta string) {
	if !d.talking {
		d.start(object{"type": "text", "text": ""})
	}
	d.delta("text_delta", "text", delta)
}

func (d *messagesDialect) end(reply llm.Reply) {
	if d.talking {
		d.stop()
	}
	for _, block := range d.search(reply) {
		d.start(block)
		d.stop()
	}
	for _, c := range reply.Calls {
		d.start(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}})
		for _, half := range halves(c.Args) {
			d.delta("input_json_delta", "partial_json", half)
		}
		d.stop()
	}
	d.send(object{"type": "message_delta", "delta": object{"stop_reason": stopReason(reply)}, "usage": messagesUsage(reply.Usage)})
	d.send(object{"type": "message_stop"})
}

func stopReason(reply llm.Reply) string {
	return stopWord(reply, map[llm.Stop]string{llm.CutOff: "max_tokens", llm.Refusal: "refusal", llm.Paused: "pause_turn"}, "tool_use", "end_turn")
}

func messagesUsage(u llm.Usage) object {
	return object{
		"input_tokens": max(u.Input-u.CacheRead-u.CacheWrite, 0), "output_tokens": u.Output,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
		"output_tokens_details": object{"thinking_tokens": u.Reasoning},
	}
}
