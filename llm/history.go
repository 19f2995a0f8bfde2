package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// ParseHistory reads a conversation in the JSON of OpenAI's Chat Completions or
// Responses, of Anthropic's Messages, or of [Message]. data is a list of messages,
// or a request that holds one. System and developer messages are returned as
// system. Another program's reasoning is left out, since no provider would take
// it back. Anything else that cannot be kept is an error that names its message,
// and so is a call without a result.
func ParseHistory(data []byte) (system string, messages []Message, err error) {
	var h historyReader
	if err := h.read(text.Decode(data)); err != nil {
		return "", nil, fmt.Errorf("history: %w", err)
	}
	return strings.Join(h.system, "\n\n"), h.messages, nil
}

type historyReader struct {
	system   []string
	messages []Message
	open     []bool // for each call of the last reply, whether it lacks its result
}

func (h *historyReader) read(data []byte) error {
	if err := cmp.Or(text.CheckUTF8(data), checkJSON(data)); err != nil {
		return err
	}
	var request struct {
		Messages, Input      []json.RawMessage
		System, Instructions json.RawMessage
	}
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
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
	for _, raw := range []json.RawMessage{request.System, request.Instructions} {
		c, err := readContent(raw, roleSystem)
		if err != nil {
			return fmt.Errorf("the system prompt: %w", err)
		}
		h.system = append(h.system, c.texts...)
	}
	for i, raw := range slices.Concat(request.Messages, request.Input) {
		if err := h.add(raw); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return h.settled()
}

// checkJSON names the line on which data stops being JSON.
func checkJSON(data []byte) error {
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return fmt.Errorf("line %d: it is not a JSON list of messages: %w", 1+bytes.Count(data[:e.Offset], []byte("\n")), e)
	}
	return nil
}

func (h *historyReader) add(raw json.RawMessage) error {
	var m anyMessage
	if err := json.Unmarshal(raw, &m); err != nil {
		return err
	}
	if hasOneField(raw) && m.Role != "" {
		m.Content = json.RawMessage(`""`) // This is how a blank [Message] is written.
	}
	switch m.Type {
	case "", "message":
		return h.addMessage(m)
	case "reasoning":
		return nil
	case "function_call":
		return h.addReply(Message{Calls: []Call{m.call(m.CallID)}}, true)
	case "function_call_output":
		return h.addResult(m.CallID, m.Output, false)
	}
	return fmt.Errorf("the type %q is not one that is read", m.Type)
}

func hasOneField(object json.RawMessage) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(object, &fields) == nil && len(fields) == 1
}

func (h *historyReader) addMessage(m anyMessage) error {
	role, known := roles[m.Role]
	if !known {
		return fmt.Errorf("the role %q is not one that is read", m.Role)
	}
	c, err := m.read(role)
	if err != nil {
		return err
	}
	switch {
	case role == roleSystem:
		h.system = append(h.system, c.texts...)
		return nil
	case role == User:
		return h.addUser(c, m.Automatic)
	case role == Assistant:
		// Its texts run on, since citations split them in mid-sentence.
		return h.addReply(Message{Text: cmp.Or(strings.Join(c.texts, ""), m.Refusal), Calls: c.calls, Payload: m.Payload}, false)
	case len(m.Results) == 0:
		return h.answer(m.ToolCallID, c.result(false))
	}
	for _, r := range m.Results {
		if err := h.answer("", r); err != nil {
			return err
		}
	}
	return nil
}

func (h *historyReader) addUser(c content, automatic bool) error {
	for _, p := range c.results {
		if err := h.addResult(p.ToolUseID, p.Content, p.IsError); err != nil {
			return err
		}
	}
	if len(c.results) > 0 && len(c.texts)+len(c.attachments) == 0 {
		return nil
	}
	if err := h.settled(); err != nil {
		return err
	}
	h.messages = append(h.messages, Message{Role: User, Text: strings.Join(c.texts, "\n"), Attachments: c.attachments, Automatic: automatic})
	h.open = nil
	return nil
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
	return h.answer(id, c.result(isError))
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
