package llmtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// responsesDialect is OpenAI's Responses API with nothing stored. Its items' ids
// say how they are tied: one that needs its reasoning before it ends in tiedTo
// and that reasoning's id.
type responsesDialect struct {
	serial
	request struct {
		Model        string         `json:"model"`
		Instructions string         `json:"instructions"`
		Input        jsontext.Value `json:"input"`
		Include      []string       `json:"include"`
		Reasoning    jsontext.Value `json:"reasoning"`
		Stream       bool           `json:"stream"`
		Tools        []struct {
			Type        string         `json:"type"`
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Parameters  jsontext.Value `json:"parameters"`
		} `json:"tools"`
	}
	talking bool
}

const tiedTo = "_after_"

type item struct {
	Type      string         `json:"type"`
	ID        string         `json:"id"`
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	CallID    string         `json:"call_id"`
	Name      string         `json:"name"`
	Arguments string         `json:"arguments"`
	Output    jsontext.Value `json:"output"`
	Summary   jsontext.Value `json:"summary"`
	Encrypted string         `json:"encrypted_content"`
}

func (d *responsesDialect) parse(body []byte) (llm.Request, bool, error) {
	var c conversation
	err := d.read(&c, body)
	return c.req, d.request.Stream, err
}

func (d *responsesDialect) read(c *conversation, body []byte) error {
	r := &d.request
	if err := decode(body, r); err != nil {
		return err
	}
	c.req.System = r.Instructions
	for _, t := range r.Tools {
		if t.Type != "function" {
			continue
		}
		if err := c.tool(t.Name, t.Description, t.Parameters); err != nil {
			return err
		}
	}
	var items []item
	if r.Input.Kind() == '"' {
		items = []item{{Role: "user", Content: r.Input}}
	} else if err := decode(r.Input, &items); err != nil {
		return fmt.Errorf("input: %w", err)
	}
	ids := map[string]bool{}
	for i, it := range items {
		if err := cmp.Or(checkTies(it, items[i+1:], ids), it.addTo(c)); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return c.finish(r.Model)
}

func checkTies(it item, rest []item, ids map[string]bool) error {
	if _, reasoning, tied := strings.Cut(it.ID, tiedTo); tied && !ids[reasoning] {
		return fmt.Errorf("item %q comes without its reasoning item", it.ID)
	}
	if ids[it.ID] {
		return fmt.Errorf("item id %q is not unique", it.ID)
	}
	ids[it.ID] = it.ID != ""
	switch {
	case it.Type != "reasoning":
	case it.Encrypted == "" || it.Summary.Kind() != '[':
		return fmt.Errorf("reasoning item %q is not stored, and lacks its summary or encrypted content", it.ID)
	case len(rest) == 0 || rest[0].ID == "" || rest[0].Role == "user":
		return fmt.Errorf("reasoning item %q comes without the item that followed it", it.ID)
	}
	return nil
}

func (it item) addTo(c *conversation) error {
	switch it.Type {
	case "function_call":
		if len(it.CallID) > 64 {
			return errors.New("a call_id is longer than 64")
		}
		return c.call(it.CallID, it.Name, it.Arguments)
	case "function_call_output":
		text, attachments, err := contentOf(it.Output, responsesKinds...)
		if it.Output == nil {
			err = errors.New("a call's output is missing")
		}
		return cmp.Or(err, c.result(it.CallID, llm.Result{Text: text}.WithAttachments(attachments...)))
	case "message", "":
	default:
		return c.assistant("")
	}
	text, attachments, err := contentOf(it.Content, responsesKinds...)
	switch {
	case err != nil:
		return err
	case it.Role == "system" || it.Role == "developer":
		c.req.System += text
		return nil
	case it.Role == "user":
		return c.user(text, attachments...)
	case it.Role != "assistant":
		return fmt.Errorf("unknown role %q", it.Role)
	case blank(text) && it.ID == "":
		return errors.New("an assistant message is empty")
	}
	return c.assistant(text)
}

// reasoning returns the items that come before the text.
func (d *responsesDialect) reasoning() []object {
	if d.request.Reasoning.Kind() != '{' {
		return nil
	}
	it := object{"type": "reasoning", "id": "rs_" + d.id(), "summary": []object{}}
	if slices.Contains(d.request.Include, "reasoning.encrypted_content") {
		it["encrypted_content"] = "sealed " + d.id()
	}
	return []object{it}
}

func (d *responsesDialect) itemID(prefix string) string {
	if d.reasoning() == nil {
		return prefix + "_" + d.id()
	}
	return prefix + tiedTo + "rs_" + d.id()
}

func (d *responsesDialect) output(reply llm.Reply) []object {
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

func (d *responsesDialect) whole(reply llm.Reply) object {
	u := reply.Usage
	whole := object{
		"id": "resp_" + d.id(), "object": "response", "model": d.request.Model, "status": "completed", "output": d.output(reply),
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

func (d *responsesDialect) begin(send sender) {
	begun := object{"id": "resp_" + d.id(), "object": "response", "created_at": 1, "model": d.request.Model, "status": "in_progress", "output": []object{}}
	send(object{"type": "response.created", "response": begun})
	for i, it := range d.reasoning() {
		send(object{"type": "response.output_item.added", "output_index": i, "item": it})
		send(object{"type": "response.output_item.done", "output_index": i, "item": it})
	}
}

func (d *responsesDialect) text(send sender, delta string) {
	id, index := d.itemID("msg"), len(d.reasoning())
	if !d.talking {
		d.talking = true
		send(object{"type": "response.output_item.added", "output_index": index, "item": object{"type": "message", "id": id, "role": "assistant", "content": []object{}}})
		part := object{"type": "output_text", "text": "", "annotations": []object{}}
		send(object{"type": "response.content_part.added", "item_id": id, "output_index": index, "content_index": 0, "part": part})
	}
	send(object{"type": "response.output_text.delta", "item_id": id, "output_index": index, "content_index": 0, "delta": delta})
}

func (d *responsesDialect) end(send sender, reply llm.Reply) {
	output := d.output(reply)
	for i := len(d.reasoning()); i < len(output); i++ {
		if output[i]["type"] == "function_call" {
			send(object{"type": "response.output_item.added", "output_index": i, "item": output[i]})
		}
		send(object{"type": "response.output_item.done", "output_index": i, "item": output[i]})
	}
	whole := d.whole(reply)
	send(object{"type": fmt.Sprint("response.", whole["status"]), "response": whole})
}
