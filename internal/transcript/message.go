package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// These read a message in the form of a chat API, with what harnesses and libraries add to it.

// textOf returns what a message says. A content with no known part is taken as it is written.
func textOf(m scan.Value, parts []part.Part) string {
	if !slices.ContainsFunc(parts, func(p part.Part) bool { return p.Kind != part.Other }) {
		return part.TextOf(m.Get("content"))
	}
	return part.Join(parts, "\n")
}

// replyOf reads an assistant's message.
func replyOf(m scan.Value, parts []part.Part) llm.Reply {
	reply := llm.Reply{Text: textOf(m, parts), Calls: wire.CallsIn(parts), Stop: cmp.Or(stopOf(m), stopOf(m.Get("raw_data"))), Usage: readUsage(m.Get("usage"))}
	if response := m.Get("extra").Get("response"); response.Given() { // mini-swe-agent's
		reply.Stop = cmp.Or(reply.Stop, stopOf(response.Get("choices").First()))
		reply.Usage = cmp.Or(reply.Usage, chat.Usage(response.Get("usage")))
	}
	if tokens := m.Get("metrics").Get("tokens"); tokens.Given() { // Cline's
		reply.Usage = besideCache(usageNames{input: "prompt", output: "completion", cacheRead: "cached"}.read(tokens))
	}
	if reply.Calls == nil { // LangChain keeps them here as the provider wrote them
		reply.Calls = wire.CallsIn(part.CallsOf(m.Get("additional_kwargs")))
	}
	if part.Has(parts, part.Refusal) {
		reply.Stop = llm.Refusal
	}
	return reply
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
