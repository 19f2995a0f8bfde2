package llm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/base/text"
	"github.com/agentfsm/agentfsm/internal/wire/part"
)

// ParseHistory reads a conversation in the JSON of OpenAI's Chat Completions or
// Responses, of Anthropic's Messages, of Gemini, of Ollama, or of [Message]. data is a
// list of messages, or a request that holds one. System and developer messages are
// returned as system. Another program's reasoning is left out, since no provider would
// take it back. Anything else that cannot be kept is an error that names its message,
// and so is a call without a result.
func ParseHistory(data []byte) (system string, messages []Message, err error) {
	var h historyReader
	if err := h.read(text.Decode(data)); err != nil {
		return "", nil, fmt.Errorf("history: %w", err)
	}
	return strings.Join(h.system, "\n\n"), h.messages, nil
}

type historyReader struct {
	parts    part.Reader
	system   []string
	messages []Message
	// results follow the last message, and keys say which of its calls they answer.
	results []Result
	keys    []part.Key
}

func (h *historyReader) read(data []byte) error {
	if err := cmp.Or(text.CheckUTF8(data), checkJSON(data)); err != nil {
		return err
	}
	list := scan.Of(data)
	system := part.SystemOf(list)
	if list.Kind() == '{' {
		list = list.Either("messages", "input", "contents")
	}
	if list.Kind() != '[' {
		return errors.New(`it is neither a list of messages nor an object with "messages", "input" or "contents"`)
	}
	if err := h.add(part.Message{Role: part.System, Parts: part.Content(system)}, Message{}); err != nil {
		return fmt.Errorf("the system prompt: %w", err)
	}
	for i, v := range slices.Collect(list.Each) {
		if err := h.addMessage(v.Open()); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	return h.pair()
}

// checkJSON names the line on which data stops being JSON.
func checkJSON(data []byte) error {
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return fmt.Errorf("line %d: it is not a JSON list of messages: %w", 1+bytes.Count(data[:e.Offset], []byte("\n")), e)
	}
	return nil
}

// addMessage reads a message of an API, and those fields of a [Message] that it has.
func (h *historyReader) addMessage(v scan.Value) error {
	var own Message
	if err := json.Unmarshal(v.Raw, &own); err != nil {
		return err
	}
	m := h.parts.Read(v)
	if m.Role == "" {
		return h.addItem(m.Parts[0])
	}
	// A blank [Message] is written as its role alone.
	holdsContent := len(v.Members()) == 1 || v.Has("content", "parts", "text", "calls", "results", "attachments", "payload")
	switch {
	case len(v.Get("toolInvocations").Elements()) > 0:
		return errors.New(`it has "toolInvocations", which are not read`)
	case !holdsContent && (len(m.Parts) == 0 || m.Role == part.Tool):
		return errors.New(`it has no "content", nor anything else that is read`)
	case m.Role == part.Tool && !v.Has("content", "parts"):
		h.keys = append(h.keys, make([]part.Key, max(len(own.Results), 1))...)
		h.results = append(h.results, own.Results...)
		if len(own.Results) == 0 {
			h.results = append(h.results, Result{Text: own.Text}.WithAttachments(own.Attachments...))
		}
		return nil
	}
	return h.add(m, own)
}

// addItem reads an item of Responses that is no message.
func (h *historyReader) addItem(p part.Part) error {
	last := len(h.messages) - 1
	switch {
	case p.Kind == part.Reasoning:
		return nil
	case p.Kind == part.Result:
		return h.addResult(p)
	case p.Kind != part.Call:
		return fmt.Errorf("the type %q is not one that is read", p.Type)
	case p.Name != "" && last >= 0 && h.messages[last].Role == Assistant && len(h.results) == 0:
		h.messages[last].Calls = append(h.messages[last].Calls, callOf(p))
		return nil
	}
	return h.add(part.Message{Role: part.Assistant, Parts: []part.Part{p}}, Message{})
}

func callOf(p part.Part) Call { return Call{ID: p.ID, Name: p.Name, Args: p.String()} }

// add adds the parts of m to what own holds already.
func (h *historyReader) add(m part.Message, own Message) error {
	texts, err := h.gather(m, &own)
	if err := cmp.Or(err, checkRole(m.Role, own)); err != nil {
		return err
	}
	own.Role = Role(m.Role)
	switch {
	case m.Role == part.System:
		h.system = append(h.system, texts...)
		return nil
	case part.Has(m.Parts, part.Result) && len(texts)+len(own.Attachments) == 0:
		return nil
	case m.Role == part.Assistant:
		own.Text = strings.Join(texts, "") // citations split its texts in mid-sentence
	default:
		own.Role = User
		own.Text = strings.Join(texts, "\n")
	}
	err = h.pair()
	h.messages = append(h.messages, own)
	return err
}

// gather adds the calls and attachments among m's parts to own, and returns the texts.
func (h *historyReader) gather(m part.Message, own *Message) (texts []string, err error) {
	texts = []string{own.Text}
	for i, p := range m.Parts {
		switch {
		case p.Kind == part.Reasoning:
		case p.Kind == part.Text || p.Kind == part.Refusal:
			texts = append(texts, p.String())
		case p.Kind == part.Call:
			own.Calls = append(own.Calls, callOf(p))
		case p.Kind == part.Result && (m.Role == part.User || m.Role == part.Tool):
			err = h.addResult(p)
		case p.Kind != part.Media:
			err = fmt.Errorf("the type %q is not read in a message of the role %s", p.Type, m.Role)
		case scan.Of(p.Raw).Get("source").Get("type").Text() == "text":
			_, document := p.File()
			texts = append(texts, document)
		default:
			err = own.attach(p)
		}
		if err != nil {
			return nil, fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" }), nil
}

func (m *Message) attach(p part.Part) error {
	name, encoded := p.File()
	if strings.HasPrefix(encoded, "data:") {
		_, encoded, _ = strings.Cut(encoded, ",")
	}
	if encoded == "" || strings.Contains(encoded, "://") {
		return fmt.Errorf("the %s points to a file, which is not fetched; put the file's data in its place", p.Type)
	}
	// Gemini's SDK for Python writes the alphabet for URLs.
	encoded = strings.NewReplacer("-", "+", "_", "/").Replace(encoded)
	a, err := ReadAttachment(name, base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	m.Attachments = append(m.Attachments, a)
	return err
}

// checkRole fails if a part of a message would be lost.
func checkRole(role string, m Message) error {
	switch {
	case !slices.Contains([]string{part.System, part.User, part.Assistant, part.Tool}, role):
		return fmt.Errorf("the role %q is not one that is read", role)
	case slices.ContainsFunc(m.Calls, func(c Call) bool { return c.Name == "" }):
		return errors.New("a call has no function name")
	case len(m.Calls) > 0 && role != part.Assistant:
		return fmt.Errorf("the role %s cannot hold calls", role)
	case len(m.Results) > 0:
		return fmt.Errorf("the role %s cannot hold results beside its content", role)
	case len(m.Attachments) > 0 && role != part.User:
		return fmt.Errorf("the role %s cannot hold attachments", role)
	}
	for _, a := range m.Attachments {
		if err := a.Check(); err != nil {
			return err
		}
	}
	return nil
}

func (h *historyReader) addResult(p part.Part) (err error) {
	var own Message
	texts := []string{p.String()}
	if content := part.Content(p.Body); p.Body.Kind() == '[' && len(content) > 0 && content[0].Type != "" {
		texts, err = h.gather(part.Message{Role: "result", Parts: content}, &own)
	}
	h.keys = append(h.keys, part.Key{ID: p.ID, Name: p.Name})
	h.results = append(h.results, Result{Text: strings.Join(texts, "\n"), IsError: p.Failed}.WithAttachments(own.Attachments...))
	return err
}

// pair adds the results that have been read, in the order of the last message's calls.
func (h *historyReader) pair() error {
	var calls []part.Key
	if len(h.messages) > 0 {
		for _, c := range h.messages[len(h.messages)-1].Calls {
			calls = append(calls, part.Key{ID: c.ID, Name: c.Name})
		}
	}
	paired := part.Pair(calls, h.keys)
	results := make([]Result, len(calls))
	for i, call := range paired {
		id := h.keys[i].ID
		if call == part.Unpaired || id != "" && calls[call].ID != "" && id != calls[call].ID {
			return fmt.Errorf("the result for %q answers no call that waits for one", id)
		}
		results[call] = h.results[i]
	}
	for i := 0; i < len(calls) && len(paired) < len(calls); i++ {
		if !slices.Contains(paired, i) {
			return fmt.Errorf("the call %q of %s has no result", calls[i].ID, calls[i].Name)
		}
	}
	if len(calls) > 0 {
		h.messages = append(h.messages, Message{Role: Tool, Results: results})
	}
	h.results = nil
	h.keys = nil
	return nil
}
