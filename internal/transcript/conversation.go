package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/ollama"
	"github.com/agentfsm/agentfsm/internal/wire/part"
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

func newConversation(b *builder) reader {
	return &conversation{builder: b, userCalls: map[string]bool{}}
}

// isMessage takes any message with a role and a content for one of [OpenAIChat].
func isMessage(v scan.Value, _ string) bool {
	role := v.Get("role")
	known := slices.Contains([]string{part.System, part.User, part.Assistant, part.Tool}, part.Role(role)) && string(role.Raw) != `"model"`
	return known && v.Has("content", "tool_calls", "function_call", "toolCalls", "additional_kwargs")
}

func (c *conversation) takes(format string) bool { return isConversation(format) }

func (c *conversation) add(piece scan.Value) {
	switch kind := piece.Get("type").Text(); {
	case piece.Get("isSummary").True() && c.proof == Cline: // Roo Code writes it in either role
		c.compaction()
	case piece.Get("is_demo").True():
	case kind == "" || piece.Get("role").Text() != "":
		c.message(piece)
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

func (c *conversation) message(v scan.Value) {
	m := c.parts.Read(v)
	c.recognise(v, m.Parts)
	switch m.Role {
	case part.System:
		c.system(textOf(v, m.Parts))
	case part.Assistant:
		c.assistant(v, m.Parts)
	case part.User:
		c.user(textOf(v, m.Parts), m.Parts)
	case part.Tool:
		c.tool(v, m.Parts)
	case "exit": // mini-swe-agent's note of how the run ended
	case "function_call", "tool_call", "observation", "tool_response": // training data keeps ShareGPT's turns under these names
		shareGPT{c.builder}.add(v)
	default:
		c.leaveOut(v, m.Role)
	}
}

// formatsOfParts names the only format that a part of a type can be from.
var formatsOfParts = map[string]string{
	"tool_use": Anthropic, "tool_result": Anthropic, "server_tool_use": Anthropic, "mcp_tool_use": Anthropic,
	"thinking": Anthropic, "redacted_thinking": Anthropic,
	"input_text": Responses, "output_text": Responses, "toolUse": Bedrock, "toolResult": Bedrock,
}

// recognise notes what a message shows of the format.
func (c *conversation) recognise(m scan.Value, parts []part.Part) {
	for i := 0; c.proof == "" && i < len(parts); i++ {
		format := formatsOfParts[parts[i].Type]
		c.hint = cmp.Or(c.hint, format)
		if parts[i].Kind == part.Call || parts[i].Kind == part.Result {
			c.proof = cmp.Or(format, OpenAIChat)
		}
	}
	if c.proof == "" && m.Get("stop_reason").Given() {
		c.hint = cmp.Or(c.hint, Anthropic)
	}
}

func (c *conversation) assistant(m scan.Value, parts []part.Part) {
	clear(c.userCalls)
	reply := replyOf(m, parts)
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
	// SWE-agent and its mini version note the actions that they have found in the text.
	if reply.Calls == nil && (m.Get("action").Text() != "" || len(m.Get("extra").Get("actions").Elements()) > 0) {
		c.inProse(c.line, c.steps)
	}
	c.reportUnread(m, parts)
}

func (c *conversation) user(said string, parts []part.Part) {
	if c.proof == Cline || fromCline(said) {
		c.clineUser(parts)
		return
	}
	if c.userResults(parts) {
		return
	}
	for _, call := range wire.CallsIn(parts) {
		c.userCalls[call.ID] = true
		said = cmp.Or(said, "[the user calls "+call.Name+"]")
	}
	c.prompt(said)
}

func (c *conversation) tool(m scan.Value, parts []part.Part) {
	p := &parts[0]
	if p.Kind != part.Result || p.Type != "" { // the results are blocks of its content
		c.userResults(parts)
		return
	}
	// A result names several calls by ids in SWE-agent, and its call by id in tau2.
	ids, id := m.Get("tool_call_ids").Elements(), cmp.Or(p.ID, m.Get("id").Scalar())
	if len(ids) > 0 {
		id = ids[0].Text()
	}
	if m.Get("requestor").Text() == "user" || c.userCalls[id] {
		return
	}
	flag := m.Either("is_error", "error").Scalar()
	p.Failed = flag == "true" || m.Get("status").Text() == "error" // the latter is LangChain's
	p.Flagged = p.Failed || flag == "false"
	if id != "" {
		p.Name = "" // so that an id which names no call is warned of
	}
	result := resultIn(p)
	c.resultOf(p.Name, id, result)
	for i := 1; i < len(ids); i++ {
		c.result(ids[i].Text(), result)
	}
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
	c.open = false
	before := c.steps
	switch reply := replyIn(v); {
	case v.Kind() == '[', v.Has("role"):
		addAll(c, v.List()...)
	case reply.Raw == nil:
		c.responseItems(v)
	default:
		addAll(c, reply)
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
