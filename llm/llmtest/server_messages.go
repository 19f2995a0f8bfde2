package llmtest

import (
	"fmt"
	"hash"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/llm"
)

// messagesDialect is Anthropic's API.
type messagesDialect struct {
	*serving
	marks       int             // of cache_control
	signed      hash.Hash       // of all that the next thinking is bound to
	serverCalls map[string]bool // that wait for a result
	tail        string          // the text of the last block read

	blocks int // streamed so far
}

var messagesFiles = fileTypes{"image", "document"}

func isThinking(b element) bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

func (d *messagesDialect) read() {
	d.mark(d.Cache)
	for _, b := range d.blocksIn(d.System) {
		d.mark(b.Cache)
		d.require(!blank(b.Text), "a system block is empty")
		d.req.System += b.Text
	}
	for _, t := range d.Tools {
		d.mark(t.Cache)
		if t.Type == "" || t.Type == "custom" {
			d.tool(&t, t.InputSchema)
		}
	}
	fmt.Fprintf(d.signed, "%q %q", d.req.System, d.req.Tools)
	d.each("messages", d.Messages, d.readMessage)
	d.require(d.header.Get("Anthropic-Version") != "", "the anthropic-version header is missing")
	d.require(d.MaxTokens > 0, "max_tokens is missing")
	d.require(d.marks <= 4, "%d cache_control marks are more than 4", d.marks)
	d.require(d.last().Role != llm.Assistant || d.tail == strings.TrimRightFunc(d.tail, unicode.IsSpace), "the last assistant message ends in white space")
}

func (d *messagesDialect) mark(cache jsontext.Value) {
	if cache.Kind() == '{' {
		d.marks++
	}
}

func (d *messagesDialect) readMessage(m element) {
	blocks := d.blocksIn(m.Content)
	d.require(m.Role == "user" || m.Role == "assistant", "unknown role %q", m.Role)
	d.require(m.Role == "user" || len(d.req.Messages) > 0, "the first message is the assistant's")
	d.require(len(blocks) > 0, "the content is empty")
	d.require(len(blocks) == 0 || !isThinking(blocks[len(blocks)-1]), "the last block is thinking")
	d.each("content", blocks, func(b element) {
		d.mark(b.Cache)
		d.require(b.Type != "text" || !blank(b.Text), "a text block is empty")
		if m.Role == "user" {
			d.readUserBlock(b)
		} else {
			d.readAssistantBlock(b)
		}
		d.tail = b.Text
		if !isThinking(b) {
			fmt.Fprintf(d.signed, "%q", []string{m.Role, b.Type, strings.TrimSpace(b.Text), b.ID, b.Name, string(b.Input), b.ToolUseID, string(b.Content)})
		}
	})
	if m.Role == "user" {
		d.requireResults() // all results come in one message
	}
}

func (d *messagesDialect) readAssistantBlock(b element) {
	d.require(b.Type != "tool_result", "a result is in an assistant message")
	d.require(!isThinking(b) || b.Cache == nil, "thinking cannot be marked for the cache")
	d.assistant(b.Text)
	switch {
	case b.Type == "tool_use":
		d.require(toolName.MatchString(b.ID), "call id %q does not match %s", b.ID, toolName)
		d.call(b.ID, b.Name, string(b.Input))
	case b.Type == "thinking":
		d.require(b.Signature == d.signature() && d.textIn(b.Thinking) == thought, "the thinking's signature is invalid: it, or something before it, has changed")
	case b.Type == "server_tool_use":
		d.serverCalls[b.ID] = true
	case strings.HasSuffix(b.Type, "_tool_result"):
		d.require(d.serverCalls[b.ToolUseID], "the result for %q answers no server_tool_use", b.ToolUseID)
		delete(d.serverCalls, b.ToolUseID)
	}
}

func (d *messagesDialect) readUserBlock(b element) {
	switch b.Type {
	case "text":
		d.require(len(d.serverCalls) == 0, "a server_tool_use has no result before the user's text")
		d.user(b.Text)
	case "tool_result":
		text, attachments := d.contentIn(b.Content, messagesFiles)
		d.require(!b.IsError || !blank(text), "an error result is empty")
		d.require(!b.IsError || len(attachments) == 0, "an error result holds more than text")
		d.result(b.ToolUseID, llm.Result{Text: text, IsError: b.IsError}.WithAttachments(attachments...))
	case "image", "document":
		if a := d.attachmentIn(b, messagesFiles); d.last().Role == llm.User {
			d.last().Attachments = append(d.last().Attachments, a)
		} else {
			d.user("", a)
		}
	default:
		d.check(fmt.Errorf("a user message has a block of type %q", b.Type))
	}
}

func (d *messagesDialect) signature() string { return fmt.Sprintf("%x", d.signed.Sum(nil)) }
