package llmtest

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

const thought = "Let me think."

// chatDialect is as strict as the strictest server of Chat Completions: it wants
// the roles to alternate, as Mistral and many local models do.
type chatDialect struct {
	serial
	request struct {
		Model         string        `json:"model"`
		Messages      []chatMessage `json:"messages"`
		Tools         []chatTool    `json:"tools"`
		Effort        string        `json:"reasoning_effort"`
		Stream        bool          `json:"stream"`
		StreamOptions *struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
}

type chatTool struct {
	Function struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  jsontext.Value `json:"parameters"`
	} `json:"function"`
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    jsontext.Value `json:"content"`
	ToolCallID string         `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (d *chatDialect) parse(body []byte) (llm.Request, bool, error) {
	var c conversation
	err := d.read(&c, body)
	return c.req, d.request.Stream, err
}

func (d *chatDialect) read(c *conversation, body []byte) error {
	r := &d.request
	if err := decode(body, r); err != nil {
		return err
	}
	for _, t := range r.Tools {
		if err := c.tool(t.Function.Name, t.Function.Description, t.Function.Parameters); err != nil {
			return err
		}
	}
	for i, m := range r.Messages {
		if err := m.addTo(c); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	switch err := c.finish(r.Model); {
	case err != nil:
		return err
	case r.Tools != nil && len(r.Tools) == 0:
		return errors.New("tools is an empty list")
	case r.StreamOptions != nil && !r.Stream:
		return errors.New("stream_options is set without stream")
	case c.last().Role == llm.Assistant:
		return errors.New("the last message is the assistant's")
	}
	return nil
}

func (m chatMessage) addTo(c *conversation) error {
	text, attachments, err := contentOf(m.Content, chatKinds...)
	if err != nil {
		return err
	}
	if len(attachments) > 0 && m.Role != "user" {
		return fmt.Errorf("a message of the role %s has an attachment", m.Role)
	}
	before := c.last().Role
	switch m.Role {
	case "system", "developer":
		c.req.System += text
		return c.settled()
	case "tool":
		if m.Content == nil || m.Content.Kind() == 'n' {
			return errors.New("a tool message has no content")
		}
		return c.result(m.ToolCallID, llm.Result{Text: text})
	case "user":
		if before == llm.User || before == llm.Tool {
			return cmp.Or(c.settled(), fmt.Errorf("the role user cannot follow the role %s", before))
		}
		if c.attachToResults(m.Content) {
			return nil
		}
		return c.user(text, attachments...)
	case "assistant":
		if before == llm.Assistant || before == "" {
			return cmp.Or(c.settled(), errors.New("the role assistant must follow user or tool"))
		}
		if blank(text) && len(m.ToolCalls) == 0 {
			return errors.New("an assistant message is empty")
		}
		err = c.assistant(text)
		for _, call := range m.ToolCalls {
			err = cmp.Or(err, c.call(call.ID, call.Function.Name, call.Function.Arguments))
		}
		return err
	}
	return fmt.Errorf("unknown role %q", m.Role)
}

func (d *chatDialect) opening() object {
	message := object{"role": "assistant"}
	if d.request.Effort != "" {
		message["reasoning_content"] = thought
	}
	return message
}

func (d *chatDialect) whole(reply llm.Reply) object {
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

func (d *chatDialect) envelope(kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + d.id(), "object": kind, "model": d.request.Model, "choices": choices}
}

func (d *chatDialect) chunk(delta object) object {
	return d.envelope("chat.completion.chunk", object{"index": 0, "delta": delta})
}

func (d *chatDialect) begin(send sender) { send(d.chunk(d.opening())) }

func (d *chatDialect) text(send sender, delta string) { send(d.chunk(object{"content": delta})) }

func (d *chatDialect) end(send sender, reply llm.Reply) {
	for i, c := range reply.Calls {
		send(d.chunk(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name}}}}))
		for _, half := range halves(c.Args) {
			send(d.chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}}))
		}
	}
	send(d.envelope("chat.completion.chunk", object{"index": 0, "delta": object{}, "finish_reason": finishReason(reply)}))
	if o := d.request.StreamOptions; o != nil && o.IncludeUsage {
		last := d.envelope("chat.completion.chunk")
		last["usage"] = chatUsage(reply.Usage)
		send(last)
	}
	send("[DONE]")
}

func finishReason(reply llm.Reply) string {
	switch {
	case reply.Stop == llm.CutOff:
		return "length"
	case reply.Stop == llm.Refusal:
		return "content_filter"
	case len(reply.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(u llm.Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Tokens(),
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}
