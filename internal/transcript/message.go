package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/llm"
)

// message is a message of any chat API, with what recorders add to it.
type message struct {
	role, refusal string
	calls         []llm.Call
	callID        string // of the call that a result answers
	source        scan.Value
	content       content
	kind          string
	hint          string // the format that its fields suggest
	isError       string // "true" or "false" if the format has a flag
	stop          llm.Stop
	usage         llm.Usage

	id        string // of the call that a result answers, in tau2
	requestor string
	callIDs   []scan.Value // of the calls that a result answers, in SWE-agent
	isDemo    bool
	isSummary bool
	acts      bool       // the recorder found an action in the text
	function  scan.Value // the single call of the API's first version
	kept      scan.Value // LangChain's additional_kwargs
	tool      scan.Value // the name of the tool that gave a result
}

// read fills m from the members of v. Messages are nearly all of a transcript,
// and going by the members that the scan has located, in place of a decoder's
// second pass over all their bytes, is markedly faster.
func (m *message) read(v scan.Value) (err error) {
	m.source = v
	members := v.Members()
	for i := 0; i < len(members) && err == nil; i++ {
		if member := &members[i]; member.Kind() != 'n' {
			err = m.set(member)
		}
	}
	if m.calls == nil {
		m.calls = functionCall(m.function)
	}
	if m.calls == nil && m.kept.Raw != nil {
		m.calls = keptCalls(m.kept)
	}
	return err
}

// text returns the content or, failing that, the refusal.
func (m *message) text() string { return cmp.Or(string(m.content.text), m.refusal) }

// roleOf spares the usual roles a copy.
func roleOf(v scan.Value) string {
	switch string(v.Raw) {
	case `"assistant"`:
		return "assistant"
	case `"tool"`:
		return "tool"
	case `"user"`:
		return "user"
	}
	return folded(v.Text())
}

func (m *message) set(v *scan.Value) (err error) {
	switch string(v.Key) {
	case "role":
		m.role = roleOf(*v)
	case "content":
		m.content, err = readContent(*v)
	case "refusal":
		m.refusal = v.Text()
	case "tool_calls", "toolCalls":
		m.calls = appendCalls(m.calls, *v)
	case "function_call":
		m.function = *v
	case "tool_call_id", "toolCallId":
		m.callID = scalar(*v)
	case "type":
		m.kind = v.Text()
	case "is_error", "error":
		m.isError = scalar(*v)
	case "stop_reason":
		m.stop = wire.Stop(v.Text())
		m.hint = Anthropic
	case "finish_reason":
		m.stop = wire.Stop(v.Text())
	case "usage":
		m.usage, err = readUsage(*v)
	default:
		return m.setRecorded(v)
	}
	return err
}

// setRecorded reads the members that harnesses and libraries add.
func (m *message) setRecorded(v *scan.Value) (err error) {
	switch string(v.Key) {
	case "id":
		m.id = scalar(*v)
	case "requestor":
		m.requestor = v.Text()
	case "raw_data":
		m.stop = cmp.Or(m.stop, wire.Stop(v.Get("finish_reason").Text()))
	case "tool_call_ids":
		m.callIDs = v.Elements()
	case "is_demo":
		m.isDemo = isTrue(*v)
	case "status": // LangChain's
		if v.Text() == "error" {
			m.isError = "true"
		}
	case "isSummary":
		m.isSummary = isTrue(*v)
	case "action":
		m.acts = v.Text() != ""
	case "extra":
		extra := v.Open()
		var response completion
		response, err = decoded[completion](extra.Get("response"))
		m.acts = m.acts || len(extra.Get("actions").Elements()) > 0
		m.stop = cmp.Or(m.stop, response.stop())
		m.usage = cmp.Or(m.usage, response.Usage.Usage())
	case "additional_kwargs":
		m.kept = *v
	case "metrics": // Cline's
		if tokens := v.Get("tokens"); tokens.Raw != nil {
			cached := count(tokens.Get("cached"))
			m.usage = llm.Usage{Input: count(tokens.Get("prompt")) + cached, Output: count(tokens.Get("completion")), CacheRead: cached}
		}
	case "name", "tool_name":
		m.tool = *v
	}
	return err
}

// textParts returns what a reply says: its content if that is a string, and else its parts of text.
func (b *builder) textParts(content scan.Value) (said string) {
	for _, part := range listOf(content) {
		if kind := part.Get("type").Text(); kind == "text" || kind == "output_text" {
			part = part.Get("text")
		}
		said = b.join(said, part.Text())
	}
	return said
}

// stopOf reads why a reply ended, in the words of either chat API.
func stopOf(v scan.Value) llm.Stop {
	return cmp.Or(wire.Stop(v.Get("stop_reason").Text()), wire.Stop(v.Get("finish_reason").Text()))
}

// completion is what a Chat Completions response says beside its message.
type completion struct {
	Choices []choice    `json:"choices"`
	Usage   *chat.Usage `json:"usage"`
}

type choice struct {
	FinishReason wire.String `json:"finish_reason"`
}

func (c *completion) stop() llm.Stop {
	if len(c.Choices) == 0 {
		return ""
	}
	return wire.Stop(string(c.Choices[0].FinishReason))
}

type (
	chatUsage     = chat.Usage
	messagesUsage = messages.Usage
)

// readUsage reads a token count in the words of either chat API.
func readUsage(v scan.Value) (llm.Usage, error) {
	u, err := decoded[struct {
		chatUsage
		messagesUsage
	}](v)
	return cmp.Or(u.chatUsage.Usage(), u.messagesUsage.Usage()), err
}

type sweAgentStats struct {
	Sent     wire.Count `json:"tokens_sent"`
	Received wire.Count `json:"tokens_received"`
}

// content is a message's content: a string, a list of OpenAI's parts, or a list
// of Anthropic's blocks, which hold the calls and results too.
type content struct {
	text   wire.Content
	blocks messages.Blocks
	hint   string // the format that only it could be from
}

func readContent(v scan.Value) (c content, err error) {
	if kind := v.Kind(); kind != '[' && kind != '{' {
		return content{text: wire.Content(scalar(v))}, nil
	}
	if c.blocks, err = decoded[messages.Blocks](v); err != nil {
		return c, err
	}
	onlyText := true
	for i := range c.blocks {
		switch c.blocks[i].Type {
		case "text":
			continue
		case "tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use", "mcp_tool_use":
			c.hint = Anthropic
		case "input_text", "output_text":
			c.hint = Responses
		}
		onlyText = false
	}
	if !onlyText && c.hint != Anthropic {
		c.text, err = decoded[wire.Content](v)
	} else {
		c.text = wire.Content((&messages.Message{Content: c.blocks}).Text())
	}
	return c, err
}

func (c *content) calls() []llm.Call { return (&messages.Message{Content: c.blocks}).Calls() }
