package transcript

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// jsonIn returns the value that a text holds as JSON from end to end, or the zero Value.
func jsonIn(s string, line int) scan.Value {
	data := []byte(strings.TrimSpace(s))
	if !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return scan.Value{}
	}
	return scan.Parse(data, line)
}

// copyOf returns v in memory of its own, so that it outlives its record.
func copyOf(v scan.Value) scan.Value { return scan.Value{Raw: bytes.Clone(v.Raw), Line: v.Line} }

// folded returns a role or source as the formats spell it.
func folded(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// readCalls reads a list of calls, or a lone one.
func readCalls(v scan.Value) []llm.Call { return wire.CallsIn(part.Calls(v)) }

// resultIn returns a result without what a client has wrapped around it.
func resultIn(p *part.Part) llm.Result {
	if !p.Flagged {
		return envelope.Unflagged(p.String())
	}
	return envelope.Result(llm.Result{Text: p.String(), IsError: p.Failed})
}

// textParts returns what a reply says: its content if that is a string, and else its parts of text.
func textParts(content scan.Value) string { return part.Join(part.Content(content), "\n\n") }

// stopOf reads why a reply ended, in the words of any API.
func stopOf(v scan.Value) llm.Stop {
	return wire.Stop(v.Either("stop_reason", "finish_reason", "stopReason", "finishReason", "done_reason").Text())
}

// usageNames says which members of an object hold the fields of a token count.
type usageNames struct{ input, output, cacheRead, cacheWrite, reasoning string }

func (n usageNames) read(v scan.Value) llm.Usage {
	return llm.Usage{
		Input: v.Get(n.input).Count(), Output: v.Get(n.output).Count(),
		CacheRead: v.Get(n.cacheRead).Count(), CacheWrite: v.Get(n.cacheWrite).Count(), Reasoning: v.Get(n.reasoning).Count(),
	}
}

// UsageOf reads one line of a log of Claude Code, Codex or Gemini CLI, for a reader that
// follows the log as it grows. A reply can stand on many lines, each with its usage so
// far. Codex logs the total of its session, which is read as one such reply.
func UsageOf(line []byte) (reply, model string, used llm.Usage) {
	v := scan.Of(line)
	if m := v.Get("message"); m.Has("usage") {
		return m.Get("id").Text(), m.Get("model").Text(), messages.Usage(m.Get("usage"))
	}
	if payload := v.Get("payload"); payload.Raw != nil {
		return "total", payload.Get("model").Text(), codexUsage.read(payload.Get("info").Get("total_token_usage"))
	}
	return v.Get("id").Text(), v.Get("model").Text(), sessionUsage(v)
}

// readUsage reads a token count in the words of Chat Completions, Messages or Bedrock.
func readUsage(v scan.Value) llm.Usage {
	switch {
	case !v.Given():
		return llm.Usage{}
	case v.Has("inputTokens"):
		return besideCache(usageNames{"inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", ""}.read(v))
	case v.Has("input_tokens", "output_tokens") && v.Get("prompt_tokens").Count() == 0:
		return messages.Usage(v)
	}
	return chat.Usage(v)
}

// besideCache corrects a count whose input leaves out what was cached.
func besideCache(used llm.Usage) llm.Usage {
	used.Input += used.CacheRead + used.CacheWrite
	return used
}

func orElse(v, other scan.Value) scan.Value {
	if v.Raw != nil {
		return v
	}
	return other
}
