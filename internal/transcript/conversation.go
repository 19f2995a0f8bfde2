package transcript

import (
	"cmp"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/llm"
)

// conversation reads a list of messages in the form of Chat Completions, of
// Anthropic Messages or of Responses. They differ only in how they write calls
// and results, and proxies mix them, so one reader takes all three in one pass
// and names the format by what it met.
type conversation struct {
	*builder
	proof string // the format of the first call or result
	hint  string // the format that a conversation without calls suggests
	// userCalls holds the ids of a simulated user's latest calls.
	userCalls map[string]bool
}

func newConversation(b *builder) reader { return &conversation{builder: b} }

// isMessage takes any message with a role and a content for one of [OpenAIChat].
func isMessage(v scan.Value, _ string) bool {
	return isRole(roleOf(v.Get("role"))) && v.Has("content", "tool_calls", "function_call", "toolCalls", "additional_kwargs")
}

func isRole(role string) bool {
	switch role {
	case "system", "developer", "user", "human", "assistant", "tool", "function", "ipython":
		return true
	}
	return false
}

func (c *conversation) takes(format string) bool { return isConversation(format) }

func (c *conversation) add(piece scan.Value) error {
	c.line = piece.Line
	if piece.Kind() != '{' {
		c.warn("something that is not a message was left out")
		return nil
	}
	var m message
	if err := m.read(piece); err != nil {
		return err
	}
	if m.role == "" && m.kind != "" {
		return c.addTyped(piece, m.kind)
	}
	if m.isSummary && c.proof == Cline { // Roo Code writes it in either role
		c.compaction()
	} else if !m.isDemo {
		c.hint = cmp.Or(c.hint, m.content.hint, m.hint)
		c.message(&m)
	}
	return nil
}

// addTyped reads a piece that has a type in place of a role.
func (c *conversation) addTyped(piece scan.Value, kind string) error {
	switch {
	case isLangChainMessage(piece, kind): // LangChain takes plain messages among its own
		return langChain{c.builder}.add(piece)
	case kind == "reasoning" && c.proof == Cline: // it belongs to the reply that follows
		return nil
	case isItem(kind):
		c.proof = cmp.Or(c.proof, Responses)
	}
	return c.addItem(piece)
}

func (c *conversation) addAll(list scan.Value) error {
	for _, piece := range list.Elements() {
		if err := c.add(piece); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) message(m *message) {
	switch m.role {
	case "system", "developer":
		c.system(m.text())
	case "assistant", "ai":
		c.assistant(m)
	case "user", "human":
		c.user(m)
	case "tool", "function", "ipython":
		c.tool(m)
	case "exit": // mini-swe-agent's note of how the run ended
	case "function_call", "tool_call", "observation", "tool_response": // training data keeps ShareGPT's turns under these names
		_ = shareGPT{c.builder}.add(m.source) // it never fails
	default:
		c.unknownRole(m.role)
	}
}

func (c *conversation) assistant(m *message) {
	c.userCalls = nil
	reply := llm.Reply{Text: m.text(), Calls: m.calls, Stop: m.stop, Usage: m.usage}
	if m.refusal != "" {
		reply.Stop = llm.Refusal
	}
	switch inContent := m.content.calls(); {
	case reply.Calls != nil:
		c.proof = cmp.Or(c.proof, OpenAIChat)
	case inContent != nil:
		reply.Calls = inContent
		c.proof = cmp.Or(c.proof, Anthropic)
		if c.proof == Cline {
			dropProgress(reply.Calls)
		}
	case c.proof == Cline:
		reply.Text, reply.Calls = cutXMLCalls(reply.Text, clineTools)
	}
	if c.open && reply.Calls == nil && cmp.Or(c.proof, c.hint, c.run.Format) == Responses {
		c.latest().Text = c.join(c.latest().Text, reply.Text)
	} else {
		c.reply(reply)
	}
	if reply.Calls == nil && m.acts {
		c.inProse(c.line, c.steps)
	}
	c.reportUnread(m.source)
}

func (c *conversation) user(m *message) {
	if c.proof == Cline || fromCline(&m.content) {
		c.clineUser(&m.content)
		return
	}
	if c.userBlocks(m.content.blocks) {
		c.proof = cmp.Or(c.proof, Anthropic)
		return
	}
	s := m.text()
	for _, call := range m.calls {
		if c.userCalls == nil {
			c.userCalls = map[string]bool{}
		}
		c.userCalls[call.ID] = true
		s = cmp.Or(s, "[the user calls "+call.Name+"]")
	}
	c.prompt(s)
}

func (c *conversation) tool(m *message) {
	id := cmp.Or(m.callID, m.id)
	if len(m.callIDs) > 0 {
		id = m.callIDs[0].Text()
	}
	if m.requestor == "user" || c.userCalls[id] || c.userBlocks(m.content.blocks) {
		return
	}
	c.proof = cmp.Or(c.proof, OpenAIChat)
	result := envelope.Unflagged(m.text())
	if m.isError == "true" || m.isError == "false" {
		result = envelope.Result(llm.Result{Text: m.text(), IsError: m.isError == "true"})
	}
	if id == "" {
		c.resultOf(m.tool.Text(), "", result)
	} else {
		c.result(id, result)
	}
	for i := 1; i < len(m.callIDs); i++ {
		c.result(m.callIDs[i].Text(), result)
	}
}

// userBlocks reads a user's message if it holds results, and reports whether it
// did. Text beside them is a user turn, unless the harness wrote it.
func (b *builder) userBlocks(blocks messages.Blocks) bool {
	var found bool
	var said string
	for i := range blocks {
		switch block := &blocks[i]; {
		case block.Type == "tool_result":
			found = true
			b.result(string(block.ToolUseID), envelope.Result(block.Result()))
		case block.Type == "text" && saidByUser(string(block.Text)):
			said = b.join(said, string(block.Text))
		}
	}
	if found && strings.TrimSpace(said) != "" {
		b.prompt(said)
	}
	return found
}

func (c *conversation) wrapped(w wrapper) error {
	if w.pieces.Kind() == '"' {
		c.prompt(w.pieces.Text())
	}
	systemKey := "system"
	if string(w.pieces.Key) == "input" || w.format == Responses {
		systemKey, c.hint = "instructions", Responses
	} else if w.holder.Has("system", "stop_reason", "anthropic_version") {
		c.hint = cmp.Or(c.hint, Anthropic)
	}
	system, err := readContent(w.holder.Get(systemKey))
	if err != nil {
		return err
	}
	c.run.System = c.join(string(system.text), c.run.System)
	c.addMeta(w.outer, systemKey, string(w.pieces.Key))
	if strings.HasPrefix(w.outer.Get("trajectory_format").Text(), "mini-swe-agent") && c.proof == "" && c.steps > 0 {
		c.inProse(c.start, 0)
	}
	if err := c.response(w.response); err != nil {
		return err
	}
	return c.outcome(w)
}

// response reads an API's answer that stands beside the request.
func (c *conversation) response(v scan.Value) error {
	if v.Raw == nil {
		return nil
	}
	c.line, c.open = v.Line, false
	choices := v.Get("choices").Elements()
	switch {
	case v.Kind() == '[':
		return c.addAll(v)
	case v.Has("role"):
		return c.add(v)
	case len(choices) == 0:
		return c.responseItems(v)
	}
	var whole completion
	before := c.steps
	if err := cmp.Or(decode(v, &whole), c.add(choices[0].Get("message"))); err != nil || c.steps == before {
		return err
	}
	c.latest().Usage = whole.Usage.Usage()
	c.latest().Stop = cmp.Or(c.latest().Stop, whole.stop())
	return nil
}

// outcome reads what a wrapper says of the last reply and of the whole run.
func (c *conversation) outcome(w wrapper) error {
	if c.open {
		c.latest().Stop = cmp.Or(c.latest().Stop, stopOf(w.outer))
	}
	total, err := readUsage(w.outer.Get("usage"))
	if err != nil {
		return err
	}
	stats, err := decoded[sweAgentStats](w.outer.Get("info").Get("model_stats"))
	c.total = cmp.Or(c.total, total, llm.Usage{Input: int(stats.Sent), Output: int(stats.Received)})
	return err
}

func (c *conversation) finish() []Run {
	if !c.forced {
		c.run.Format = cmp.Or(c.proof, c.hint, c.run.Format)
	} else if c.proof != "" && c.proof != c.run.Format {
		c.addWarning(Warning{Line: c.start, Text: "the calls are written as in " + c.proof + ", not " + c.run.Format + ", and were read so"})
	}
	return c.builder.finish()
}
