package transcript

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// langChain reads the messages of LangChain and LangGraph, in each of the three
// ways in which they are saved.
type langChain struct{ *builder }

func newLangChain(b *builder) reader { return langChain{b} }

func isLangChainMessage(v scan.Value, kind string) bool {
	if kind == "" {
		return false
	}
	switch role, fields := langChainParts(v); role {
	case "human", "ai":
		return fields.Has("content", "tool_calls")
	case "system", "tool", "function", "chat":
		// Other agents' logs have lines of these types too.
		return fields.Has("content") && !fields.Has("subtype", "uuid", "timestamp")
	}
	return false
}

// langChainParts returns a message's kind and the object that holds its fields.
func langChainParts(v scan.Value) (role string, fields scan.Value) {
	role, fields = v.Get("type").Text(), v
	if class := v.Get("id").Elements(); role == "constructor" && len(class) > 0 {
		role, fields = class[len(class)-1].Text(), v.Get("kwargs")
	} else if data := v.Get("data"); data.Kind() == '{' && !v.Has("content") {
		fields = data
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(role, "Chunk"), "Message")), fields
}

func (l langChain) add(v scan.Value) {
	role, m := langChainParts(v)
	if role == "chat" || role == "generic" || role == "" {
		role = m.Get("role").Text()
	}
	switch role {
	case "system", "developer":
		l.system(part.TextOf(m.Get("content")))
	case "human", "user":
		// Results may stand here as Anthropic's blocks.
		if !l.userResults(part.Content(m.Get("content"))) {
			l.prompt(part.TextOf(m.Get("content")))
		}
	case "ai", "assistant":
		l.ai(m)
	case "tool", "function":
		// The status is "success" unless someone sets it, so the text still counts.
		result := envelope.Unflagged(part.TextOf(m.Get("content")))
		result.IsError = result.IsError || m.Get("status").Text() == "error"
		l.resultOf(m.Get("name").Text(), m.Get("tool_call_id").Scalar(), result)
	case "remove": // an order to LangGraph, and no turn
	default:
		l.leaveOut(m, role)
	}
}

func (l langChain) ai(m scan.Value) {
	about, used := m.Get("response_metadata"), m.Get("usage_metadata")
	l.firstMeta(about, "model_name", "model")
	reply := llm.Reply{
		Text: textParts(m.Get("content")), Calls: langChainCalls(m),
		Stop: stopOf(about),
		Usage: llm.Usage{
			Input: used.Get("input_tokens").Count(), Output: used.Get("output_tokens").Count(),
			CacheRead:  used.Get("input_token_details").Get("cache_read").Count(),
			CacheWrite: used.Get("input_token_details").Get("cache_creation").Count(),
		},
	}
	if used.Kind() != '{' {
		reply.Usage = readUsage(about.Either("token_usage", "usage"))
	}
	l.reply(reply)
	l.reportUnread(m, nil)
}

// langChainCalls takes the first of the places where calls may stand, since each
// repeats the others.
func langChainCalls(m scan.Value) []llm.Call {
	found := append(readCalls(m.Get("tool_calls")), readCalls(m.Get("invalid_tool_calls"))...)
	if len(found) == 0 {
		found = wire.CallsIn(part.CallsOf(m.Get("additional_kwargs")))
	}
	if len(found) == 0 {
		found = wire.CallsIn(part.Content(m.Get("content")))
	}
	return found
}
