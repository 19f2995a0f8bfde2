package responses

import (
	"cmp"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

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

// reply sends a reply back. The API ties reasoning to the items after it by their ids,
// and rejects either without the other, so a reply goes back with all of its reasoning
// and ids or with none.
func (e *encoder) reply(t wire.Turn) []wire.JSON {
	pieces := t.Layout().Pieces
	blank := func(p wire.Piece) bool { return p.Text != nil && wire.Blank(p.Span(t.Text)) }
	for len(pieces) > 0 && (wire.TypeOf(pieces[len(pieces)-1].Fields) == "reasoning" || blank(pieces[len(pieces)-1])) {
		pieces = pieces[:len(pieces)-1]
	}
	linked := e.link(pieces)
	var items, results []wire.JSON
	for _, p := range pieces {
		if !linked && (p.Opaque() || blank(p)) {
			continue
		}
		if !linked {
			p.Fields = wire.With(p.Fields, "id", nil)
		}
		var item wire.JSON
		switch {
		case p.Call:
			c := t.Calls[len(results)]
			item = wire.Format(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, wire.Quote(c.ID), wire.Quote(c.Name), wire.Quote(c.Args))
			results = append(results, Codec{}.Result(wire.Part{Call: &c.Call}, c.Result))
		case p.Text != nil && wire.Get(p.Fields, "id").Given():
			item = OutputMessage(p.Span(t.Text))
		case p.Text != nil:
			item = wire.Format(`{"type":"message","role":"assistant","content":%s}`, wire.Quote(p.Span(t.Text)))
		}
		items = append(items, wire.Joined(item, p.Fields))
	}
	return append(items, results...)
}

// link reports whether pieces can go back with their ids, which it notes as used.
func (e *encoder) link(pieces []wire.Piece) bool {
	if !slices.ContainsFunc(pieces, wire.Piece.Opaque) {
		return false
	}
	for _, p := range pieces {
		id := wire.Get(p.Fields, "id").Scalar()
		if NeedsStore(p.Fields) || e.itemIDs[id] {
			return false
		}
		e.itemIDs[id] = id != ""
	}
	return true
}

// NeedsStore reports whether an item is reasoning that a server has to look up by its id.
func NeedsStore(item wire.JSON) bool {
	v := scan.Of(item)
	return v.Get("type").Text() == "reasoning" && v.Get("encrypted_content").Scalar() == "" && len(v.Get("content").List()) == 0
}
