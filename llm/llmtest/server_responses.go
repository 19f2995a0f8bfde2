package llmtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/llm"
)

// responsesDialect is OpenAI's Responses API with nothing stored. Its items' ids
// say how they are tied: one that needs its reasoning before it ends in tiedTo
// and that reasoning's id.
type responsesDialect struct{ *serving }

const tiedTo = "_after_"

var responsesFiles = fileTypes{"input_image", "input_file"}

func (d responsesDialect) read() {
	d.req.System = d.Instructions
	for _, t := range d.Tools {
		if t.Type == "function" {
			d.tool(&t, t.Parameters)
		}
	}
	items := []element{{Role: "user", Content: d.Input}}
	if d.Input.Kind() != '"' {
		items = d.blocksIn(d.Input)
	}
	ids, rest := map[string]bool{}, items
	d.each("input", items, func(item element) {
		rest = rest[1:]
		d.checkTies(item, rest, ids)
		d.readItem(item)
	})
}

func (d responsesDialect) checkTies(item element, rest []element, ids map[string]bool) {
	_, reasoning, tied := strings.Cut(item.ID, tiedTo)
	d.require(!tied || ids[reasoning], "item %q comes without its reasoning item", item.ID)
	d.require(!ids[item.ID], "item id %q is not unique", item.ID)
	ids[item.ID] = item.ID != ""
	if item.Type == "reasoning" {
		d.require(item.Encrypted != "" && item.Summary.Kind() == '[', "reasoning item %q is not stored, and lacks its summary or encrypted content", item.ID)
		d.require(len(rest) > 0 && rest[0].ID != "" && rest[0].Role != "user", "reasoning item %q comes without the item that followed it", item.ID)
	}
}

func (d responsesDialect) readItem(item element) {
	switch item.Type {
	case "function_call":
		d.require(len(item.CallID) <= 64, "a call_id is longer than 64")
		d.call(item.CallID, item.Name, d.textIn(item.Arguments))
	case "function_call_output":
		d.require(item.Output != nil, "a call's output is missing")
		text, attachments := d.contentIn(item.Output, responsesFiles)
		d.result(item.CallID, llm.Result{Text: text}.WithAttachments(attachments...))
	case "message", "":
		text, attachments := d.contentIn(item.Content, responsesFiles)
		d.require(item.Role != "assistant" || !blank(text) || item.ID != "", "an assistant message is empty")
		d.message(item.Role, text, attachments)
	default:
		d.assistant("")
	}
}

// reasoning returns the items that come before the text.
func (d responsesDialect) reasoning() []object {
	if d.Reasoning == nil {
		return nil
	}
	it := object{"type": "reasoning", "id": "rs_" + d.id, "summary": []object{}}
	if slices.Contains(d.Include, "reasoning.encrypted_content") {
		it["encrypted_content"] = "sealed " + d.id
	}
	return []object{it}
}

func (d responsesDialect) itemID(prefix string) string {
	if d.reasoning() == nil {
		return prefix + "_" + d.id
	}
	return prefix + tiedTo + "rs_" + d.id
}

func (d responsesDialect) output(reply llm.Reply) []object {
	output := d.reasoning()
	if reply.Text != "" {
		output = append(output, object{
			"type": "message", "id": d.itemID("msg"), "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}},
		})
	}
	for i, c := range reply.Calls {
		output = append(output, object{"type": "function_call", "status": "completed", "id": d.itemID(fmt.Sprint("fc_", i)), "call_id": c.ID, "name": c.Name, "arguments": c.Args})
	}
	return output
}

func (d responsesDialect) whole(reply llm.Reply) object {
	u := reply.Usage
	whole := object{
		"id": "resp_" + d.id, "object": "response", "model": d.Model, "status": "completed", "output": d.output(reply),
		"usage": object{
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Tokens(),
			"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
			"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
		},
	}
	if reason := map[llm.Stop]string{llm.CutOff: "max_output_tokens", llm.Refusal: "content_filter"}[reply.Stop]; reason != "" {
		whole["status"], whole["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return whole
}

func (d responsesDialect) begin() {
	begun := object{"id": "resp_" + d.id, "object": "response", "created_at": 1, "model": d.Model, "status": "in_progress", "output": []object{}}
	d.send(object{"type": "response.created", "response": begun})
	for i, it := range d.reasoning() {
		d.send(object{"type": "response.output_item.added", "output_index": i, "item": it})
		d.send(object{"type": "response.output_item.done", "output_index": i, "item": it})
	}
}

func (d responsesDialect) text(delta string) {
	id, index := d.itemID("msg"), len(d.reasoning())
	if !d.talking {
		d.send(object{"type": "response.output_item.added", "output_index": index, "item": object{"type": "message", "id": id, "role": "assistant", "content": []object{}}})
		part := object{"type": "output_text", "text": "", "annotations": []object{}}
		d.send(object{"type": "response.content_part.added", "item_id": id, "output_index": index, "content_index": 0, "part": part})
	}
	d.send(object{"type": "response.output_text.delta", "item_id": id, "output_index": index, "content_index": 0, "delta": delta})
}

func (d responsesDialect) end(reply llm.Reply) {
	output := d.output(reply)
	for i := len(d.reasoning()); i < len(output); i++ {
		if output[i]["type"] == "function_call" {
			d.send(object{"type": "response.output_item.added", "output_index": i, "item": output[i]})
		}
		d.send(object{"type": "response.output_item.done", "output_index": i, "item": output[i]})
	}
	whole := d.whole(reply)
	d.send(object{"type": fmt.Sprint("response.", whole["status"]), "response": whole})
}
