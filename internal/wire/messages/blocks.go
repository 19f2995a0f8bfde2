package messages

import (
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

const source = `"source":{"type":"base64","media_type":"%[1]s","data":"%[2]s"}}`

var userBlocks = wire.Blocks{Text: `{"type":"text","text":%s}`, Image: `{"type":"image",` + source, PDF: `{"type":"document","title":%[3]s,` + source}

// TextBlock returns a block of text.
func TextBlock(text string) wire.JSON { return wire.Format(userBlocks.Text, wire.Quote(text)) }

// UserItem implements [wire.Codec].
func (Codec) UserItem(text string, attachments []llm.Attachment) wire.JSON {
	return wire.Format(`{"role":"user","content":%s}`, wire.Array(userBlocks.Of(text, attachments)...))
}

// Result implements [wire.Codec].
func (Codec) Result(call wire.Part, r llm.Result) wire.JSON {
	var b wire.Object
	b.Set("type", wire.Quote("tool_result"))
	b.Set("tool_use_id", wire.Quote(call.Call.ID))
	b.Set("toolset_name", wire.Optional(wire.Get(call.Raw, "toolset_name").Text()))
	text, attachments := r.Content(), r.Attachments()
	switch {
	case len(attachments) > 0:
		// The API takes only text in a result that is marked as an error.
		if r.IsError {
			text = "The call failed.\n" + text
		}
		b.Set("content", wire.Array(userBlocks.Of(text, attachments)...))
		return b.JSON()
	case !wire.Blank(text):
		b.Set("content", wire.Quote(text))
	case r.IsError:
		b.Set("content", wire.Quote(wire.NoText))
	}
	b.Set("is_error", wire.Optional(r.IsError))
	return b.JSON()
}
