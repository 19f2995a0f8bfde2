package llmtest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// messagesDialect is Anthropic's API.
type messagesDialect struct {
	serial
	version string
	request struct {
		Model     string         `json:"model"`
		MaxTokens int            `json:"max_tokens"`
		System    jsontext.Value `json:"system"`
		Stream    bool           `json:"stream"`
		Cache     jsontext.Value `json:"cache_control"`
		Thinking  struct {
			Type string `json:"type"`
		} `json:"thinking"`
		Tools []struct {
			Type        string         `json:"type"`
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Schema      jsontext.Value `json:"input_schema"`
			Cache       jsontext.Value `json:"cache_control"`
		} `json:"tools"`
		Messages []struct {
			Role    llm.Role       `json:"role"`
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
	}
	conversation
	marks       int             // of cache_control
	signed      hash.Hash       // of all that the next thinking is bound to
	serverCalls map[string]bool // that wait for a result
	tail        block           // the last one read

	blocks  int // streamed so far
	talking bool
}

type block struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`
	ToolUseID string         `json:"tool_use_id"`
	Content   jsontext.Value `json:"content"`
	IsError   bool           `json:"is_error"`
	Thinking  string         `json:"thinking"`
	Signature string         `json:"signature"`
	Title     string         `json:"title"`
	Source    source         `json:"source"`
	Cache     jsontext.Value `json:"cache_control"`
}

func (b block) thinks() bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

func (d *messagesDialect) parse(body []byte) (llm.Request, bool, error) {
	d.signed, d.serverCalls = sha256.New(), map[string]bool{}
	err := d.read(body)
	return d.req, d.request.Stream, err
}

func (d *messagesDialect) read(body []byte) error {
	r := &d.request
	if err := decode(body, r); err != nil {
		return err
	}
	if err := d.readPreamble(); err != nil {
		return err
	}
	for i, m := range r.Messages {
		if err := d.readMessage(m.Role, m.Content); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	switch err := d.finish(r.Model); {
	case err != nil:
		return err
	case d.version == "":
		return errors.New("the anthropic-version header is missing")
	case r.MaxTokens < 1:
		return errors.New("max_tokens is missing")
	case d.marks > 4:
		return fmt.Errorf("%d cache_control marks are more than 4", d.marks)
	case d.last().Role == llm.Assistant && d.tail.Text != strings.TrimRightFunc(d.tail.Text, unicode.IsSpace):
		return errors.New("the last assistant message ends in white space")
	}
	return nil
}

func (d *messagesDialect) readPreamble() error {
	d.mark(d.request.Cache)
	system, err := blocksOf(d.request.System)
	for _, b := range system {
		if d.mark(b.Cache); blank(b.Text) {
			return errors.New("a system block is empty")
		}
		d.req.System += b.Text
	}
	for _, t := range d.request.Tools {
		if d.mark(t.Cache); t.Type == "" || t.Type == "custom" {
			err = cmp.Or(err, d.tool(t.Name, t.Description, t.Schema))
		}
	}
	fmt.Fprintf(d.signed, "%q %q", d.req.System, d.req.Tools)
	return err
}

func (d *messagesDialect) mark(cache jsontext.Value) {
	if cache.Kind() == '{' {
		d.marks++
	}
}

func blocksOf(content jsontext.Value) (blocks []block, err error) {
	if content.Kind() == '"' {
		text, err := textOf(content)
		return []block{{Type: "text", Text: text}}, err
	}
	if content != nil {
		err = decode(content, &blocks)
	}
	return blocks, err
}

func (d *messagesDialect) readMessage(role llm.Role, content jsontext.Value) error {
	blocks, err := blocksOf(content)
	switch {
	case err != nil:
		return err
	case role != llm.User && role != llm.Assistant:
		return fmt.Errorf("unknown role %q", role)
	case role == llm.Assistant && len(d.req.Messages) == 0:
		return errors.New("the first message is the assistant's")
	case len(blocks) == 0:
		return errors.New("the content is empty")
	case blocks[len(blocks)-1].thinks():
		return errors.New("the last block is thinking")
	}
	for i, b := range blocks {
		d.mark(b.Cache)
		if err := d.readBlock(role, b); err != nil {
			return fmt.Errorf("content[%d]: %w", i, err)
		}
		if d.tail = b; !b.thinks() {
			fmt.Fprintf(d.signed, "%q", []string{string(role), b.Type, strings.TrimSpace(b.Text), b.ID, b.Name, string(b.Input), b.ToolUseID, string(b.Content)})
		}
	}
	if role == llm.User {
		return d.settled() // all results come in one message
	}
	return nil
}

func (d *messagesDialect) readBlock(role llm.Role, b block) error {
	if b.Type == "text" && blank(b.Text) {
		return errors.New("a text block is empty")
	}
	if role == llm.User {
		return d.readUserBlock(b)
	}
	switch {
	case b.Type == "tool_use" && !toolName.MatchString(b.ID):
		return fmt.Errorf("call id %q does not match %s", b.ID, toolName)
	case b.Type == "tool_use":
		return d.call(b.ID, b.Name, string(b.Input))
	case b.Type == "tool_result":
		return errors.New("a result is in an assistant message")
	case b.thinks() && b.Cache != nil:
		return errors.New("thinking cannot be marked for the cache")
	case b.Type == "thinking" && (b.Signature != d.signature() || b.Thinking != thought):
		return errors.New("the thinking's signature is invalid: it, or something before it, has changed")
	case b.Type == "server_tool_use":
		d.serverCalls[b.ID] = true
	case strings.HasSuffix(b.Type, "_tool_result"):
		if !d.serverCalls[b.ToolUseID] {
			return fmt.Errorf("the result for %q answers no server_tool_use", b.ToolUseID)
		}
		delete(d.serverCalls, b.ToolUseID)
	}
	return d.assistant(b.Text)
}

func (d *messagesDialect) readUserBlock(b block) error {
	switch b.Type {
	case "text":
		if len(d.serverCalls) > 0 {
			return errors.New("a server_tool_use has no result before the user's text")
		}
		return d.user(b.Text)
	case "tool_result":
		text, attachments, err := contentOf(b.Content, messagesKinds...)
		if b.IsError && blank(text) {
			return errors.New("an error result is empty")
		}
		if b.IsError && len(attachments) > 0 {
			return errors.New("an error result holds more than text")
		}
		return cmp.Or(err, d.result(b.ToolUseID, llm.Result{Text: text, IsError: b.IsError}.WithAttachments(attachments...)))
	case "image", "document":
		a, err := part{Type: b.Type, Title: b.Title, Source: b.Source}.attachment(messagesKinds)
		if err != nil {
			return err
		}
		if d.last().Role != llm.User {
			return d.user("", *a)
		}
		d.last().Attachments = append(d.last().Attachments, *a)
		return nil
	}
	return fmt.Errorf("a user message has a block of type %q", b.Type)
}

func (d *messagesDialect) signature() string { return fmt.Sprintf("%x", d.signed.Sum(nil)) }
