package responses

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// Add implements [wire.Encoder].
func (e *encoder) Add(turns []wire.Turn) (bool, error) {
	for _, t := range turns {
		if t.Role == llm.User {
			e.add(withContent(wire.Strings("type", "message", "role", "user"), "content", t.Text, t.Attachments))
			e.usersTurn = false
			continue
		}
		items := assistantItems(t, e.itemIDs)
		if len(items) == 0 {
			continue
		}
		if e.usersTurn {
			e.add(message(llm.User, wire.GoOn))
		}
		e.add(items...)
		for _, c := range t.Calls {
			e.add(withContent(wire.Strings("type", "function_call_output", "call_id", c.ID), "output", c.Result.Content(), c.Result.Attachments()))
		}
		e.usersTurn = len(t.Calls) == 0
	}
	return true, e.err
}

func (e *encoder) add(items ...wire.Object) {
	for _, item := range items {
		e.err = cmp.Or(e.err, e.input.Add(item))
	}
}

// withContent sets a field of item to text, or to a list of parts if there are
// attachments.
func withContent(item wire.Object, field, text string, attachments []llm.Attachment) wire.Object {
	if len(attachments) == 0 {
		item.Set(field, wire.Quote(text))
		return item
	}
	var parts []wire.Object
	if text != "" {
		parts = append(parts, wire.Strings("type", "input_text", "text", text))
	}
	for _, a := range attachments {
		if a.IsImage() {
			parts = append(parts, wire.Strings("type", "input_image", "image_url", wire.DataURL(a), "detail", "auto"))
		} else {
			parts = append(parts, wire.Strings("type", "input_file", "filename", wire.FileName(a), "file_data", wire.DataURL(a)))
		}
	}
	item.Set(field, wire.Array(parts))
	return item
}

// assistantItems sends a reply back. The API ties reasoning to the items after
// it by their ids, and rejects either without the other, so a reply goes back
// with all of its reasoning and ids or with none.
func assistantItems(t wire.Turn, ids map[string]bool) []wire.Object {
	pieces := t.Layout().Pieces
	blank := func(p wire.Piece) bool { return p.Text != nil && wire.Blank(p.Span(t.Text)) }
	for len(pieces) > 0 && (isReasoning(pieces[len(pieces)-1]) || blank(pieces[len(pieces)-1])) {
		pieces = pieces[:len(pieces)-1]
	}
	linked := link(pieces, ids)
	var items []wire.Object
	calls := t.Calls
	for _, p := range pieces {
		if !linked && (p.Opaque() || blank(p)) {
			continue
		}
		if !linked {
			p.Fields.Delete("id")
		}
		var item wire.Object
		switch {
		case p.Call:
			item = wire.Strings("type", "function_call", "call_id", calls[0].ID, "name", calls[0].Name, "arguments", calls[0].Args)
			calls = calls[1:]
		case p.Text != nil && p.Fields.Get("id") != nil:
			item = wire.Strings("type", "message", "role", "assistant", "status", "completed")
			item.Set("content", jsontext.Value(`[{"type":"output_text","text":`+string(wire.Quote(p.Span(t.Text)))+`,"annotations":[]}]`))
		case p.Text != nil:
			item = message(llm.Assistant, p.Span(t.Text))
		}
		items = append(items, append(item, p.Fields...))
	}
	return items
}

// link reports whether pieces can go back with their ids, which it adds to ids.
func link(pieces []wire.Piece, ids map[string]bool) bool {
	if !slices.ContainsFunc(pieces, wire.Piece.Opaque) {
		return false
	}
	for _, p := range pieces {
		// Nothing is stored, so the server cannot look reasoning up by its id.
		if isReasoning(p) && p.Fields.Text("encrypted_content") == "" && len(p.Fields.Get("content")) <= len("[]") {
			return false
		}
		id := p.Fields.Text("id")
		if ids[id] {
			return false
		}
		ids[id] = id != ""
	}
	return true
}

func isReasoning(p wire.Piece) bool { return p.Opaque() && p.Fields.Text("type") == "reasoning" }

func message(role llm.Role, text string) wire.Object {
	return wire.Strings("type", "message", "role", string(role), "content", text)
}
