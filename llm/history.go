package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ParseHistory reads a conversation in the JSON of OpenAI's Chat Completions or
// Responses, of Anthropic's Messages, or of [Message]. data is a list of messages,
// or a request that holds one. System and developer messages are returned as
// system. Another program's reasoning is left out, since no provider would take
// it back. Anything else that cannot be kept is an error that names its message,
// and so is a call without a result.
func ParseHistory(data []byte) (system string, messages []Message, err error) {
	var h historyReader
	if err := h.read(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))); err != nil {
		return "", nil, fmt.Errorf("history: %w", err)
	}
	return strings.Join(h.system, "\n\n"), h.messages, nil
}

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

type historyReader struct {
	system   []string
	messages []Message
	open     []bool // for each call of the last reply, whether it lacks its result
}

func (h *historyReader) read(data []byte) error {
	var request struct {
		Messages, Input      []json.RawMessage
		System, Instructions json.RawMessage
	}
	var err error
	if bytes.HasPrefix(data, []byte("{")) {
		err = json.Unmarshal(data, &request)
	} else {
		err = json.Unmarshal(data, &request.Messages)
	}
	if err != nil {
		return fmt.Errorf("it is not a JSON list of messages: %w", err)
	}
	if request.Messages == nil && request.Input == nil {
		return errors.New(`it is neither a list of messages nor an object with "messages" or "input"`)
	}
	if err := cmp.Or(h.addSystem(request.System), h.addSystem(request.Instructions)); err != nil {
		return fmt.Errorf("the system prompt: %w", err)
	}
	for i, raw := range slices.Concat(request.Messages, request.Input) {
		if err := h.add(raw); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return h.settled()
}

func (h *historyReader) add(raw json.RawMessage) error {
	var m anyMessage
	if err := json.Unmarshal(raw, &m); err != nil {
		return err
	}
	switch {
	case m.Type == "reasoning":
		return nil
	case m.Type == "function_call":
		return h.addReply(Message{Calls: []Call{m.call(m.CallID)}}, true)
	case m.Type == "function_call_output":
		return h.addResult(m.CallID, m.Output, false)
	case m.Type != "" && m.Type != "message":
		return fmt.Errorf("the type %q is not one that is read", m.Type)
	case m.Content == nil && m.Text+m.Refusal == "" && m.FunctionCall == nil && len(m.ToolCalls)+len(m.Calls)+len(m.Results)+len(m.Attachments) == 0 && m.Payload == nil:
		return errors.New(`it has no "content", nor anything else that is read`)
	}
	switch m.Role {
	case "system", "developer":
		return h.addSystem(m.Content)
	case User:
		return h.addUser(m)
	case Assistant:
		return h.addAssistant(m)
	case Tool, "function":
		if m.Results == nil {
			return h.addResult(m.ToolCallID, m.Content, false)
		}
		for _, r := range m.Results {
			if err := h.answer("", r); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("the role %q is not one that is read", m.Role)
}

func (h *historyReader) addSystem(raw json.RawMessage) error {
	c, err := readContent(raw, "system")
	if len(c.texts) > 0 {
		h.system = append(h.system, strings.Join(c.texts, "\n\n"))
	}
	return err
}

func (h *historyReader) addUser(m anyMessage) error {
	c, err := readContent(m.Content, User)
	if err != nil {
		return err
	}
	for _, p := range c.results {
		if err := h.addResult(p.ToolUseID, p.Content, p.IsError); err != nil {
			return err
		}
	}
	msg := Message{Role: User, Text: m.Text + strings.Join(c.texts, "\n"), Attachments: append(m.Attachments, c.attachments...), Automatic: m.Automatic}
	if len(c.results) > 0 && msg.Text == "" && len(msg.Attachments) == 0 {
		return nil
	}
	if err := h.settled(); err != nil {
		return err
	}
	h.messages = append(h.messages, msg)
	h.open = nil
	return nil
}

func (h *historyReader) addAssistant(m anyMessage) error {
	c, err := readContent(m.Content, Assistant)
	if err != nil {
		return err
	}
	// Its texts run on, since citations split them in mid-sentence.
	reply := Message{Text: cmp.Or(m.Text+strings.Join(c.texts, ""), m.Refusal), Calls: append(m.Calls, c.calls...), Payload: m.Payload}
	for _, call := range m.ToolCalls {
		reply.Calls = append(reply.Calls, call.Function.call(call.ID))
	}
	if m.FunctionCall != nil {
		reply.Calls = append(reply.Calls, m.FunctionCall.call(""))
	}
	return h.addReply(reply, false)
}

// addReply adds an assistant's message. If joins is set, the message holds one more
// call of any reply that it follows.
func (h *historyReader) addReply(reply Message, joins bool) error {
	if slices.ContainsFunc(reply.Calls, func(c Call) bool { return c.Name == "" }) {
		return errors.New("a call has no function name")
	}
	if n := len(h.messages); joins && n > 0 && h.messages[n-1].Role == Assistant {
		h.messages[n-1].Calls = append(h.messages[n-1].Calls, reply.Calls...)
		h.open = append(h.open, true)
		return nil
	}
	if err := h.settled(); err != nil {
		return err
	}
	reply.Role = Assistant
	h.messages = append(h.messages, reply)
	h.open = slices.Repeat([]bool{true}, len(reply.Calls))
	return nil
}

func (h *historyReader) addResult(id string, raw json.RawMessage, isError bool) error {
	c, err := readContent(raw, Tool)
	if err != nil {
		return err
	}
	return h.answer(id, Result{Text: strings.Join(c.texts, "\n"), IsError: isError}.WithAttachments(c.attachments...))
}

// answer gives r to the first open call that has the id, or to the first of all if
// the id is empty.
func (h *historyReader) answer(id string, r Result) error {
	for i, open := range h.open {
		if !open || id != "" && id != h.calls()[i].ID {
			continue
		}
		if h.messages[len(h.messages)-1].Role != Tool {
			h.messages = append(h.messages, Message{Role: Tool, Results: make([]Result, len(h.open))})
		}
		h.messages[len(h.messages)-1].Results[i] = r
		h.open[i] = false
		return nil
	}
	return fmt.Errorf("the result for %q answers no call that waits for one", id)
}

// calls returns those of the last reply. There must be some.
func (h *historyReader) calls() []Call {
	last := len(h.messages) - 1
	if h.messages[last].Role == Tool {
		last--
	}
	return h.messages[last].Calls
}

func (h *historyReader) settled() error {
	if i := slices.Index(h.open, true); i >= 0 {
		return fmt.Errorf("the call %q of %s has no result", h.calls()[i].ID, h.calls()[i].Name)
	}
	return nil
}
