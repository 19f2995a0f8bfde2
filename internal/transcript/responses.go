package transcript

import (
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
	"github.com/agentfsm/agentfsm/llm"
)

// isItem reports whether only a Responses item has this type.
func isItem(kind string) bool {
	return kind == "reasoning" || strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output")
}

func isLoneItem(v scan.Value, kind string) bool { return isItem(kind) && v.Has("call_id", "summary") }

// addItem reads an item of Responses. No item says where a reply ends, so a reply is
// all that the model wrote between two things that it did not write.
func (b *builder) addItem(v scan.Value) {
	kind := v.Get("type").Text()
	m := b.parts.Read(v)
	var p part.Part
	if m.Role == "" {
		p = m.Parts[0]
	}
	switch isMessage := kind == "message" || kind == "" && m.Role != ""; {
	case isMessage && m.Role == part.Assistant:
		b.openReply()
		b.latest().Text = b.join(b.latest().Text, textOf(v, m.Parts))
	case isMessage && m.Role == part.System:
		b.system(textOf(v, m.Parts))
	case isMessage, kind == "agent_message":
		b.prompt(part.TextOf(v.Get("content")))
	case strings.HasPrefix(kind, "tool_search_"): // it only loads the definitions of tools
	case p.Kind == part.Reasoning:
		b.openReply()
	case p.Kind == part.Call:
		b.openReply()
		b.call(b.last, wire.CallOf(&p), p.ID)
	case p.Kind == part.Result:
		b.result(p.ID, resultIn(&p))
	case kind == "compaction", kind == "compaction_summary", kind == "context_compaction":
		b.compaction()
	case p.Kind == part.Hosted && callIn(v, 0) == "":
	case v.Get("call_id").Given() && v.Get("name").Given() || callIn(v, 0) != "":
		b.unknownCall(kind)
	case m.Role != "" && textOf(v, m.Parts) != "":
		b.warn("a message of the unknown type %s was left out", quote(kind))
	}
}

func (b *builder) openReply() {
	if !b.open {
		b.reply(llm.Reply{})
	}
}

// responseItems reads a response. Harnesses put a whole run in its output, and
// then its usage is the run's.
func (c *conversation) responseItems(v scan.Value) {
	before := c.steps
	addAll(c, v.Get("output").Elements()...)
	c.total = responses.Usage(v.Get("usage"))
	if c.steps == before+1 {
		c.latest().Usage = c.total
	}
	if c.open {
		c.latest().Stop = responses.Stop(v)
	}
}
