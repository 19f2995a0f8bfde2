package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/ollama"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// conversation reads a list of messages in the form of Chat Completions, of Anthropic
// Messages, of Responses or of Bedrock's Converse. They differ only in how they write
// calls and results, and proxies mix them, so one reader takes them all in one pass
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
	role := v.Get("role")
	known := slices.Contains([]string{part.System, part.User, part.Assistant, part.Tool}, part.Role(role)) && string(role.Raw) != `"model"`
	return known && v.Has("content", "tool_calls", "function_call", "toolCalls", "additional_kwargs")
}

func (c *conversation) takes(format string) bool { return isConversation(format) }

func (c *conversation) add(piece scan.Value) {
	c.line = piece.Line
	piece = piece.Open()
	if kind := piece.Get("type"); kind.Given() && piece.Get("role").Text() == "" {
		c.addTyped(piece, kind.Text())
		return
	}
	var m message
	m.read(&c.parts, piece)
	if m.isSummary && c.proof == Cline { // Roo Code writes it in either role
		c.compaction()
	} else if !m.isDemo {
		c.recognise(&m)
		c.message(&m)
	}
}

// addTyped reads a piece that has a type in place of a role.
func (c *conversation) addTyped(piece scan.Value, kind string) {
	switch {
	case isLangChainMessage(piece, kind): // LangChain takes plain messages among its own
		langChain{c.builder}.add(piece)
	case kind == "reasoning" && c.proof == Cline: // it belongs to the reply that follows
	case isItem(kind):
		c.proof = cmp.Or(c.proof, Responses)
		c.addItem(piece)
	default:
		c.addItem(piece)
	}
}

func (c *conversation) addAll(list scan.Value) {
	for _, piece := range list.Elements() {
		c.add(piece)
	}
}

func (c *conversation) message(m *message) {
	switch m.Role {
	case part.System:
		c.system(m.text())
	case part.Assistant:
		c.assistant(m)
	case part.User:
		c.user(m)
	case part.Tool:
		c.tool(m)
	case "exit": // mini-swe-agent's note of how the run ended
	case "function_call", "tool_call", "observation", "tool_response": // training data keeps ShareGPT's turns under these names
		shareGPT{c.builder}.add(m.source)
	default:
		c.leaveOut(m.source, m.Role)
	}
}

// recognise notes what a message shows of the format.
func (c *conversation) recognise(m *message) {
	for i := 0; c.proof == "" && i < len(m.Parts); i++ {
		p := &m.Parts[i]
		c.hint = cmp.Or(c.hint, formatOfPart(p))
		if p.Kind == part.Call || p.Kind == part.Result {
			c.proof = cmp.Or(formatOfPart(p), OpenAIChat)
		}
	}
	if c.proof == "" && m.source.Get("stop_reason").Given() {
		c.hint = cmp.Or(c.hint, Anthropic)
	}
}

func (c *conversation) assistant(m *message) {
	c.userCalls = nil
	reply := llm.Reply{Text: m.text(), Calls: wire.CallsIn(m.Parts), Stop: m.stop, Usage: m.usage}
	if part.Has(m.Parts, part.Refusal) {
		reply.Stop = llm.Refusal
	}
	if c.proof == Cline && reply.Calls != nil {
		dropProgress(reply.Calls)
	} else if c.proof == Cline {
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
	c.reportUnread(m.source, m.Parts)
}

func (c *conversation) user(m *message) {
	s := m.text()
	if c.proof == Cline || fromCline(s) {
		c.clineUser(m.Parts)
		return
	}
	if c.userResults(m.Parts) {
		return
	}
	for _, call := range wire.CallsIn(m.Parts) {
		if c.userCalls == nil {
			c.userCalls = map[string]bool{}
		}
		c.userCalls[call.ID] = true
		s = cmp.Or(s, "[the user calls "+call.Name+"]")
	}
	c.prompt(s)
}

func (c *conversation) tool(m *message) {
	p := &m.Parts[0]
	if p.Kind != part.Result || p.Type != "" { // the results are blocks of its content
		c.userResults(m.Parts)
		return
	}
	id, ids := cmp.Or(p.ID, m.id), m.ids
	if len(ids) > 0 {
		id = ids[0].Text()
	}
	if m.byUser || c.userCalls[id] {
		return
	}
	p.Flagged = m.isError == "true" || m.isError == "false"
	p.Failed = m.isError == "true"
	result := resultIn(p)
	if id == "" {
		c.resultOf(p.Name, "", result)
	} else {
		c.result(id, result)
	}
	for i := 1; i < len(ids); i++ {
		c.result(ids[i].Text(), result)
	}
}

// results reads the results among parts, and reports whether there are any.
func (b *builder) results(parts []part.Part) bool {
	for i := range parts {
		if p := &parts[i]; p.Kind == part.Result {
			b.resultOf(p.Name, p.ID, resultIn(p))
		}
	}
	return part.Has(parts, part.Result)
}

// userResults reads a user's message if it holds results, and reports whether it
// did. Text beside them is a user turn, unless the harness wrote it.
func (b *builder) userResults(parts []part.Part) bool {
	if !b.results(parts) {
		return false
	}
	var said string
	for i := range parts {
		if p := &parts[i]; p.Kind == part.Text && saidByUser(p.String()) {
			said = b.join(said, p.String())
		}
	}
	if strings.TrimSpace(said) != "" {
		b.prompt(said)
	}
	return true
}

func (c *conversation) wrapped(w wrapper) {
	if w.pieces.Kind() == '"' {
		c.prompt(w.pieces.Text())
	}
	systemKey := "system"
	if string(w.pieces.Key) == "input" || w.format == Responses {
		systemKey, c.hint = "instructions", Responses
	} else if w.holder.Has("system", "stop_reason", "anthropic_version") {
		c.hint = cmp.Or(c.hint, Anthropic)
	}
	c.run.System = c.join(part.Join(part.Content(w.holder.Get(systemKey)), "\n"), c.run.System)
	c.addMeta(w.outer, systemKey, string(w.pieces.Key))
	if strings.HasPrefix(w.outer.Get("trajectory_format").Text(), "mini-swe-agent") && c.proof == "" && c.steps > 0 {
		c.inProse(c.start, 0)
	}
	c.response(w.response)
	// A wrapper can also tell how the last reply ended, and what the whole run used.
	if c.open {
		c.latest().Stop = cmp.Or(c.latest().Stop, stopOf(w.outer))
	}
	bySWEAgent := usageNames{input: "tokens_sent", output: "tokens_received"}.read(w.outer.Get("info").Get("model_stats"))
	c.total = cmp.Or(c.total, readUsage(w.outer.Get("usage")), bySWEAgent)
}

// response reads an API's answer that stands beside the request.
func (c *conversation) response(v scan.Value) {
	if v.Raw == nil {
		return
	}
	c.line, c.open = v.Line, false
	before := c.steps
	switch reply := replyIn(v); {
	case v.Kind() == '[':
		c.addAll(v)
	case v.Has("role"):
		c.add(v)
	case reply.Raw == nil:
		c.responseItems(v)
	default:
		c.add(reply)
		if c.steps > before {
			c.latest().Usage = cmp.Or(readUsage(v.Get("usage")), ollama.Usage(v))
			c.latest().Stop = cmp.Or(c.latest().Stop, stopOf(v.Get("choices").First()), stopOf(v))
		}
	}
}

func (c *conversation) finish() []Run {
	if !c.forced {
		c.run.Format = cmp.Or(c.proof, c.hint, c.run.Format)
	} else if c.proof != "" && c.proof != c.run.Format {
		c.addWarning(Warning{Line: c.start, Text: "the calls are written as in " + c.proof + ", not " + c.run.Format + ", and were read so"})
	}
	return c.builder.finish()
}
