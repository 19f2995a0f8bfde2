// Package ollama is the codec of Ollama's /api/chat. A part of a reply is an element of
// tool_calls, or else the message's other members.
package ollama

import (
	"strconv"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "ollama" }

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	return wire.Manners{Alternates: true, TextOnly: true, Lines: true}
}

// Tools implements [wire.Codec].
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON { return chat.Codec{}.Tools(specs) }

// Request implements [wire.Codec]. It has no tool choice, since the API has none.
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	var options, o wire.Object
	options.Set("num_predict", wire.Optional(s.MaxTokens))
	options.Set("temperature", wire.Optional(s.Temperature))
	options.Set("seed", wire.Optional(s.Seed))
	o.Set("model", wire.Quote(s.Model))
	o.Set("messages", wire.ItemsHere)
	o.Set("tools", h.Tools)
	o.Set("options", options.Optional())
	o.Set("think", wire.Optional(s.Effort))
	if s.Effort == "none" {
		o.Set("think", wire.JSON("false"))
	}
	o.Set("stream", wire.JSON(strconv.FormatBool(s.Stream)))
	// Without these, the server drops what does not fit into the context, and says nothing.
	o.Set("truncate", wire.JSON("false"))
	o.Set("shift", wire.JSON("false"))
	return wire.Body{Fields: o, Items: chat.Messages(h)}
}

func message(role, text string) (o wire.Object) {
	o.Set("role", wire.Quote(role))
	o.Set("content", wire.Quote(text))
	return o
}

// UserItem implements [wire.Codec]. The API has no place for a PDF, so the server refuses one.
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	o := message("user", text)
	o.Set("images", wire.OptionalArray(wire.Blocks{Image: `"%[2]s"`, PDF: `"%[2]s"`}.Of("", attachments)))
	return o.JSON()
}

// Result implements [wire.Codec].
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	o := message("tool", r.Content())
	o.Set("tool_name", wire.Quote(call.Call.Name))
	o.Set("tool_call_id", wire.Optional(call.Call.ID))
	return o.JSON()
}

// Reply implements [wire.Codec].
func (Codec) Reply(_ *wire.History, t wire.Turn) []wire.JSON {
	o := message("assistant", t.Text)
	if t.Payload != nil {
		o.Merge(scan.Of(t.Payload.Data))
	}
	for _, c := range t.Calls {
		call := wire.Format(`{"function":{"name":%s,"arguments":%s}}`, wire.Quote(c.Name), wire.JSON(c.Args))
		o.Grow("tool_calls", scan.Of(wire.Array(wire.With(call, "id", wire.Optional(c.ID)))))
	}
	return []wire.JSON{o.JSON()}
}
