package transcript

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/transcript/envelope"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// sessionMessage reads a message of Gemini CLI.
func (g *geminiReader) sessionMessage(m scan.Value) {
	g.enter(m)
	parts := part.Content(m.Get("content"))
	switch kind := m.Get("type").Text(); kind {
	case "user":
		if !part.Has(parts, part.Result) {
			g.prompt(part.Join(parts, "\n\n"))
		}
		// Later versions repeat here the results that the calls hold already.
		g.results(slices.DeleteFunc(parts, func(p part.Part) bool { calls, known := g.waiting[p.ID]; return known && len(calls) == 0 }))
	case "gemini":
		g.sessionReply(m, parts)
	case "info", "warning", "error": // for the screen only
		if kind == "error" || part.Join(parts, "") == "Request cancelled." {
			g.interrupted()
		}
	default:
		g.leaveOut(m, kind)
	}
}

func (g *geminiReader) sessionReply(m scan.Value, parts []part.Part) {
	g.firstMeta(m, "model")
	records := m.Get("toolCalls").Elements()
	reply := llm.Reply{Text: part.Join(parts, "\n\n"), Calls: readCalls(m.Get("toolCalls")), Usage: sessionUsage(m)}
	if len(records) == 0 && part.Has(parts, part.Call) {
		// After a compaction, the turns that were kept are written again under new ids.
		reply.Calls = slices.DeleteFunc(wire.CallsIn(parts), func(c llm.Call) bool { _, known := g.waiting[c.ID]; return known })
		if len(reply.Calls) == 0 {
			return
		}
	}
	g.reply(reply)
	for i, record := range records {
		g.sessionResult(record, i)
	}
}

func sessionUsage(m scan.Value) llm.Usage {
	used := usageNames{"input", "output", "cached", "", "thoughts"}.read(m.Get("tokens"))
	used.Output += used.Reasoning
	return used
}

// sessionResult reads the result that the record of a call holds. It may stand among those of the other calls.
func (g *geminiReader) sessionResult(record scan.Value, call int) {
	g.stamp = cmp.Or(string(record.Get("timestamp").Raw), g.stamp)
	id, status := g.latest().Calls[call].ID, record.Get("status").Text()
	parts := part.Content(record.Get("result"))
	said := part.Join(parts, "\n\n")
	results := slices.DeleteFunc(parts, func(p part.Part) bool { return p.Kind != part.Result })
	failed := status == "error" || status == "cancelled"
	var result llm.Result
	switch {
	case len(results) > 0:
		own := slices.IndexFunc(results, func(p part.Part) bool { return p.ID == id })
		result = resultIn(&results[max(own, 0)])
	case said != "" || failed:
		result = envelope.Unflagged(said)
	default:
		return
	}
	result.IsError = result.IsError || failed
	g.resultOf(g.latest().Calls[call].Name, id, result)
}
