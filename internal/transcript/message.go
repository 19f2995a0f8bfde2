package transcript

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/llm"
)

// message is a message of any chat API, with what recorders add to it.
type message struct {
	part.Message
	source  scan.Value
	isError string // "true" or "false" if the format has a flag
	stop    llm.Stop
	usage   llm.Usage

	// A result names its call by id in tau2, and several calls by ids in SWE-agent.
	id  string
	ids []scan.Value

	isDemo, isSummary bool
	byUser            bool // it is the result of a simulated user's call
	acts              bool // the recorder found an action in the text
}

func (m *message) read(reader *part.Reader, v scan.Value) {
	m.Message = reader.Read(v)
	m.source = v
	members := v.Members()
	for i := range members {
		if member := &members[i]; member.Given() {
			m.setRecorded(member)
		}
	}
}

// setRecorded reads the members that a response has beside its content, and those that
// harnesses and libraries add.
func (m *message) setRecorded(v *scan.Value) {
	switch string(v.Key) {
	case "is_error", "error":
		m.isError = v.Scalar()
	case "stop_reason", "finish_reason":
		m.stop = wire.Stop(v.Text())
	case "usage":
		m.usage = readUsage(*v)
	case "raw_data":
		m.stop = cmp.Or(m.stop, wire.Stop(v.Get("finish_reason").Text()))
	case "id":
		m.id = v.Scalar()
	case "tool_call_ids":
		m.ids = v.Elements()
	case "requestor":
		m.byUser = string(v.Raw) == `"user"`
	case "is_demo":
		m.isDemo = v.True()
	case "status": // LangChain's
		if v.Text() == "error" {
			m.isError = "true"
		}
	case "isSummary":
		m.isSummary = v.True()
	case "action":
		m.acts = v.Text() != ""
	case "extra":
		extra := v.Open()
		response := extra.Get("response")
		m.acts = m.acts || len(extra.Get("actions").Elements()) > 0
		m.stop = cmp.Or(m.stop, stopOf(response.Get("choices").First()))
		m.usage = cmp.Or(m.usage, chat.Usage(response.Get("usage")))
	case "additional_kwargs": // LangChain keeps the calls here as the provider wrote them
		if !part.Has(m.Parts, part.Call) {
			m.Parts = append(m.Parts, part.CallsOf(*v)...)
		}
	case "metrics": // Cline's
		if tokens := v.Get("tokens"); tokens.Given() {
			m.usage = usageNames{input: "prompt", output: "completion", cacheRead: "cached"}.read(tokens)
			m.usage.Input += m.usage.CacheRead
		}
	}
}

// formatOfPart returns the only format that a part could be from, or "".
func formatOfPart(p *part.Part) string {
	switch p.Type {
	case "tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use", "mcp_tool_use":
		return Anthropic
	case "input_text", "output_text":
		return Responses
	case "toolUse", "toolResult":
		return Bedrock
	}
	return ""
}

// text returns what a message says. A content with no known part is taken as it is written.
func (m *message) text() string {
	if !slices.ContainsFunc(m.Parts, func(p part.Part) bool { return p.Kind != part.Other }) {
		return part.TextOf(m.source.Get("content"))
	}
	return part.Join(m.Parts, "\n")
}
