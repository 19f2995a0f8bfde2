package transcript

import (
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/llm"
)

// sessionMessage reads a message of Gemini CLI.
func (g *gemini) sessionMessage(m scan.Value) {
	g.line = m.Line
	parts := g.readParts(m.Get("content"))
	switch kind := m.Get("type").Text(); kind {
	case "user":
		// Later versions repeat here the results that the calls hold already.
		for _, response := range parts.responses {
			id := scalar(response.Get("id"))
			if calls, known := g.waiting[id]; !known || len(calls) > 0 {
				g.resultOf(response.Get("name").Text(), id, geminiResult(response))
			}
		}
		if len(parts.responses) == 0 {
			g.prompt(parts.text)
		}
	case "gemini":
		g.sessionReply(m, parts)
	case "info", "warning", "error": // for the screen only
	default:
		g.unknownRole(kind)
	}
}

func (g *gemini) sessionReply(m scan.Value, parts geminiParts) {
	g.firstMeta(m, "model")
	used, records := m.Get("tokens"), m.Get("toolCalls").Elements()
	thoughts := count(used.Get("thoughts"))
	reply := llm.Reply{Text: parts.text, Usage: llm.Usage{
		Input: count(used.Get("input")), Output: count(used.Get("output")) + thoughts, CacheRead: count(used.Get("cached")), Reasoning: thoughts,
	}}
	for _, record := range records {
		reply.Calls = append(reply.Calls, readCall(record))
	}
	if len(records) == 0 && len(parts.calls) > 0 {
		// After a compaction, the turns that were kept are written again under new ids.
		reply.Calls = slices.DeleteFunc(parts.calls, func(c llm.Call) bool { _, known := g.waiting[c.ID]; return known })
		if len(reply.Calls) == 0 {
			return
		}
	}
	g.reply(reply)
	for i, record := range records {
		g.sessionResult(record.Open(), i)
	}
}

// sessionResult reads the result that the record of a call holds. It may stand among those of the other calls.
func (g *gemini) sessionResult(record scan.Value, call int) {
	id, status := g.latest().Calls[call].ID, record.Get("status").Text()
	parts := g.readParts(record.Get("result"))
	failed := status == "error" || status == "cancelled"
	var result llm.Result
	switch {
	case len(parts.responses) > 0:
		own := slices.IndexFunc(parts.responses, func(r scan.Value) bool { return scalar(r.Get("id")) == id })
		result = geminiResult(parts.responses[max(own, 0)])
	case parts.text != "" || failed:
		result = envelope.Unflagged(parts.text)
	default:
		return
	}
	result.IsError = result.IsError || failed
	g.resultOf(g.latest().Calls[call].Name, id, result)
}
