package llmtest

import (
	"bytes"
	"cmp"
	"errors"
	"maps"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// ollamaDialect pairs results with calls by name and order, as the models' templates do.
type ollamaDialect struct {
	serial
	request struct {
		Model    string `json:"model"`
		Messages []struct {
			Role      string   `json:"role"`
			Content   string   `json:"content"`
			Images    [][]byte `json:"images"`
			ToolName  string   `json:"tool_name"`
			ToolCalls []struct {
				ID       string `json:"id"`
				Function struct {
					Name      string         `json:"name"`
					Arguments jsontext.Value `json:"arguments"`
				} `json:"function"`
			} `json:"tool_calls"`
		} `json:"messages"`
		Tools  []chatTool     `json:"tools"`
		Think  jsontext.Value `json:"think"`
		Stream *bool          `json:"stream"`
	}
}

func (d *ollamaDialect) parse(body []byte) (llm.Request, bool, error) {
	var c conversation
	r := &d.request
	err := decode(body, r)
	for _, t := range r.Tools {
		err = cmp.Or(err, c.tool(t.Function.Name, t.Function.Description, t.Function.Parameters))
	}
	for _, m := range r.Messages {
		var attachments []llm.Attachment
		for _, image := range m.Images {
			a, unread := llm.ReadAttachment("", bytes.NewReader(image))
			if unread != nil || !a.IsImage() {
				err = cmp.Or(err, errors.New("image: unknown format"))
			}
			attachments = append(attachments, a)
		}
		switch m.Role {
		case "system":
			c.req.System += m.Content
		case "user":
			err = cmp.Or(err, c.user(m.Content, attachments...))
		case "tool":
			err = cmp.Or(err, c.namedResult("", m.ToolName, llm.Result{Text: m.Content}))
		default:
			err = cmp.Or(err, c.assistant(m.Content))
		}
		for _, call := range m.ToolCalls {
			err = cmp.Or(err, c.namedCall(call.ID, call.Function.Name, call.Function.Arguments))
		}
	}
	return c.req, r.Stream == nil || *r.Stream, cmp.Or(err, c.finish(r.Model))
}

func (d *ollamaDialect) chunk(message object) object {
	message["role"] = "assistant"
	return object{"model": d.request.Model, "created_at": "2026-01-01T00:00:00Z", "message": message, "done": false}
}

// said returns the message of a whole reply.
func (d *ollamaDialect) said(reply llm.Reply) object {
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

func (d *ollamaDialect) done(message object, reply llm.Reply) object {
	last := d.chunk(message)
	maps.Copy(last, object{
		"done": true, "done_reason": finishReason(llm.Reply{Stop: reply.Stop}),
		"prompt_eval_count": reply.Usage.Input, "prompt_eval_cached_count": reply.Usage.CacheRead, "eval_count": reply.Usage.Output,
	})
	return last
}

func (d *ollamaDialect) thinks() bool { return d.request.Think != nil && d.request.Think.Kind() != 'f' }

func (d *ollamaDialect) whole(reply llm.Reply) object {
	message := d.said(reply)
	if d.thinks() {
		message["thinking"] = thought
	}
	return d.done(message, reply)
}

func (d *ollamaDialect) begin(send sender) {
	if d.thinks() {
		send(d.chunk(object{"content": "", "thinking": thought}))
	}
}

func (d *ollamaDialect) text(send sender, delta string) { send(d.chunk(object{"content": delta})) }

func (d *ollamaDialect) end(send sender, reply llm.Reply) {
	if len(reply.Calls) > 0 {
		send(d.chunk(d.said(llm.Reply{Calls: reply.Calls})))
	}
	send(d.done(object{"content": ""}, reply))
}
