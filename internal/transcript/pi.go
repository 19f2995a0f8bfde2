package transcript

import (
	"cmp"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// pi reads a session of the coding agent pi, or the events that it prints with --mode json.
type pi struct{ *builder }

func newPi(b *builder) reader { return pi{b} }

func isPiLine(v scan.Value, kind string) bool {
	return kind == "session" && v.Has("id") && v.Has("cwd") ||
		(kind == "message" || kind == "message_end") && v.Get("message").Has("role") && v.Get("message").Has("timestamp")
}

func (p pi) add(v scan.Value) {
	switch kind := v.Get("type").Text(); kind {
	case "session":
		p.firstMeta(v, "id", "version", "cwd", "parentSession")
	case "compaction":
		p.compaction()
	case "message", "message_end":
		p.message(v.Get("message"))
	case "message_start", "message_update", "turn_end": // these repeat a message
	default:
		p.otherLine(v, kind)
	}
}

func (p pi) message(m scan.Value) {
	switch role := m.Get("role").Text(); role {
	case "system":
		p.system(part.TextOf(m.Get("content")))
	case "user":
		p.prompt(part.TextOf(m.Get("content")))
	case "assistant":
		p.assistant(m)
	case "toolResult":
		result := llm.Result{Text: part.TextOf(m.Get("content")), IsError: m.Get("isError").True()}
		p.resultOf(m.Get("toolName").Text(), m.Get("toolCallId").Scalar(), envelope.Result(result))
	case "compactionSummary":
		p.compaction()
	case "bashExecution", "branchSummary", "custom", "hookMessage": // neither the user's words nor the model's
	default:
		p.leaveOut(m, role)
	}
}

func (p pi) assistant(m scan.Value) {
	p.firstMeta(m, "model", "provider")
	stop := m.Get("stopReason").Text()
	parts, used := part.Content(m.Get("content")), usageNames{"input", "output", "cacheRead", "cacheWrite", ""}.read(m.Get("usage"))
	reply := llm.Reply{Text: part.Join(parts, "\n\n"), Calls: wire.CallsIn(parts), Stop: wire.Stop(stop), Usage: besideCache(used)}
	// A reply that the user or a fault broke off is not the model's empty answer, and its calls never run.
	brokenOff := stop == "aborted" || stop == "error"
	if brokenOff {
		reply.Text = cmp.Or(reply.Text, "["+cmp.Or(m.Get("errorMessage").Text(), stop)+"]")
	}
	p.reply(reply)
	p.reportUnread(m, nil)
	if brokenOff {
		p.interrupted()
		for _, call := range reply.Calls {
			p.excuse(call.Name)
		}
	}
}
