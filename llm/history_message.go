package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// anyMessage has the fields of a message in all the shapes.
type anyMessage struct {
	Message
	Content      json.RawMessage `json:"content"`
	Refusal      string          `json:"refusal"`
	ToolCallID   string          `json:"tool_call_id"`
	FunctionCall *function       `json:"function_call"`
	ToolCalls    []struct {
		ID       string   `json:"id"`
		Function function `json:"function"`
	} `json:"tool_calls"`

	// These belong to the items of Responses.
	Type   string          `json:"type"`
	CallID string          `json:"call_id"`
	Output json.RawMessage `json:"output"`
	function

	// These hold content in shapes that are not read: Gemini's, Ollama's, and those of
	// JavaScript libraries. A message that has one would silently lose it.
	Parts           []json.RawMessage `json:"parts"`
	Images          []json.RawMessage `json:"images"`
	CamelCalls      []json.RawMessage `json:"toolCalls"`
	ToolInvocations []json.RawMessage `json:"toolInvocations"`
}

const roleSystem Role = "system"

// roles gives the role that each name stands for.
var roles = map[Role]Role{"system": roleSystem, "developer": roleSystem, User: User, Assistant: Assistant, Tool: Tool, "function": Tool}

// read gathers the content from whichever fields hold it.
func (m anyMessage) read(role Role) (content, error) {
	c, err := readContent(m.Content, role)
	if err != nil {
		return c, err
	}
	if m.Text != "" {
		c.texts = slices.Insert(c.texts, 0, m.Text)
	}
	c.attachments = append(m.Attachments, c.attachments...)
	c.calls = append(m.Calls, c.calls...)
	for _, call := range m.ToolCalls {
		c.calls = append(c.calls, call.Function.call(call.ID))
	}
	if m.FunctionCall != nil {
		c.calls = append(c.calls, m.FunctionCall.call(""))
	}
	return c, m.check(c, role)
}

// check fails if a part of the message would be lost.
func (m anyMessage) check(c content, role Role) error {
	for _, a := range m.Attachments {
		if err := a.Check(); err != nil {
			return err
		}
	}
	switch {
	case len(m.Parts)+len(m.Images)+len(m.CamelCalls)+len(m.ToolInvocations) > 0:
		return errors.New(`it has "parts", "images", "toolCalls" or "toolInvocations", which are not read`)
	case m.Content == nil && m.Refusal == "" && m.Payload == nil && len(c.texts)+len(c.calls)+len(c.attachments)+len(m.Results) == 0:
		return errors.New(`it has no "content", nor anything else that is read`)
	case len(c.calls) > 0 && role != Assistant:
		return fmt.Errorf("the role %s cannot hold calls", role)
	case len(m.Results) > 0 && role != Tool:
		return fmt.Errorf("the role %s cannot hold results", role)
	case len(c.attachments) > 0 && role != User && role != Tool:
		return fmt.Errorf("the role %s cannot hold attachments", role)
	}
	return nil
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// call takes arguments that are a string, as OpenAI's are, or an object.
func (f function) call(id string) Call {
	args := string(f.Arguments)
	_ = json.Unmarshal(f.Arguments, &args)
	return Call{ID: id, Name: f.Name, Args: args}
}
