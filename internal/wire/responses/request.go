// Package responses is the codec of OpenAI's Responses API. A part of a reply is an
// output item.
package responses

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Codec implements [wire.Codec].
type Codec struct{}

// Name implements [wire.Codec].
func (Codec) Name() string { return "responses" }

// Manners implements [wire.Codec].
func (Codec) Manners() wire.Manners {
	return wire.Manners{ValidID: func(id string, _ wire.Quirks) bool { return len(id) <= 64 }}
}

// Tools implements [wire.Codec]. If they were strict, the API would make every optional argument required.
func (Codec) Tools(specs []llm.ToolSpec) wire.JSON {
	return wire.Tools(specs, `{"type":"function",%s,"parameters":%s,"strict":false}`)
}

// Request implements [wire.Codec].
func (Codec) Request(h *wire.History, s wire.Settings) wire.Body {
	var o wire.Object
	o.Set("model", wire.Quote(s.Model))
	o.Set("instructions", wire.Optional(h.System))
	o.Set("input", wire.ItemsHere)
	o.Set("tools", h.Tools)
	// The history is ours, and every request carries all of it.
	o.Set("store", wire.JSON("false"))
	if !s.Has(wire.NoEncryptedReasoning) {
		o.Set("include", wire.JSON(`["reasoning.encrypted_content"]`))
	}
	o.Set("max_output_tokens", wire.Optional(s.MaxTokens))
	o.Set("temperature", wire.Optional(s.Temperature))
	if s.Effort != "" {
		o.Set("reasoning", wire.With(nil, "effort", wire.Quote(s.Effort)))
	}
	o.Set("tool_choice", wire.Optional(string(s.ToolChoice)))
	if s.Tool != "" {
		o.Set("tool_choice", wire.Format(`{"type":"function","name":%s}`, wire.Quote(s.Tool)))
	}
	o.Set("stream", wire.Optional(s.Stream))
	return wire.Body{Fields: o, Items: h.Items()}
}

// UserItem implements [wire.Codec].
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	return wire.Format(`{"type":"message","role":"user","content":%s}`, blocks.Content(text, attachments))
}

// Result implements [wire.Codec]. It has the type that belongs to the call, and names the
// program that made the call, if one did.
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	var item wire.Object
	item.Set("type", wire.Quote(cmp.Or(wire.TypeOf(call.Raw), "function_call")+"_output"))
	item.Set("call_id", wire.Quote(call.Call.ID))
	item.Set("output", blocks.Content(r.Content(), r.Attachments()))
	if caller := wire.Get(call.Raw, "caller"); caller.Given() {
		item.Set("caller", caller.Raw)
	}
	return item.JSON()
}

var blocks = wire.Blocks{
	Text:  `{"type":"input_text","text":%s}`,
	Image: `{"type":"input_image","image_url":"data:%[1]s;base64,%[2]s","detail":"auto"}`,
	PDF:   `{"type":"input_file","filename":%[3]s,"file_data":"data:%[1]s;base64,%[2]s"}`,
}

// OutputMessage returns a reply's text as the server writes it, but for its id.
func OutputMessage(text string) wire.JSON {
	return wire.Format(`{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":%s,"annotations":[]}]}`, wire.Quote(text))
}

// Reply implements [wire.Codec]. The API ties reasoning to the items after it by their ids,
// and rejects either without the other, so a reply goes back with all of its reasoning
// and ids or with none.
func (Codec) Reply(h *wire.History, t wire.Turn) (items []wire.JSON) {
	pieces := t.Pieces
	for len(pieces) > 0 && (wire.TypeOf(pieces[len(pieces)-1].Fields) == "reasoning" || pieces[len(pieces)-1].Blank()) {
		pieces = pieces[:len(pieces)-1]
	}
	linked := link(h, pieces)
	for _, p := range pieces {
		if !linked && (p.Opaque() || p.Blank()) {
			continue
		}
		if !linked {
			p.Fields = wire.With(p.Fields, "id", nil)
		}
		var item wire.JSON
		switch c := p.Call; {
		case p.IsCall:
			item = wire.Format(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, wire.Quote(c.ID), wire.Quote(c.Name), wire.Quote(c.Args))
		case p.Span != nil && wire.Get(p.Fields, "id").Given():
			item = OutputMessage(p.Text)
		case p.Span != nil:
			item = wire.Format(`{"type":"message","role":"assistant","content":%s}`, wire.Quote(p.Text))
		}
		items = append(items, wire.Joined(item, p.Fields))
	}
	return items
}

// link reports whether pieces can go back with their ids, which it notes as sent.
func link(h *wire.History, pieces []wire.Piece) bool {
	if !slices.ContainsFunc(pieces, wire.Piece.Opaque) {
		return false
	}
	for _, p := range pieces {
		id := wire.Get(p.Fields, "id").Scalar()
		if NeedsStore(p.Fields) || h.Sent[id] {
			return false
		}
		h.Sent[id] = id != ""
	}
	return true
}

// NeedsStore reports whether an item is reasoning that a server has to look up by its id.
func NeedsStore(item wire.JSON) bool {
	v := scan.Of(item)
	return v.Get("type").Text() == "reasoning" && v.Get("encrypted_content").Scalar() == "" && len(v.Get("content").List()) == 0
}
