package messages

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

func typed(kind string) wire.Object { return wire.Object{{Name: "type", Value: wire.Quote(kind)}} }

func textBlock(text string) wire.Object {
	b := typed("text")
	b.Set("text", wire.Quote(text))
	return b
}

func callBlock(c wire.Call) wire.Object {
	b := typed("tool_use")
	b.Set("id", wire.Quote(c.ID))
	b.Set("name", wire.Quote(c.Name))
	b.Set("input", jsontext.Value(c.Args))
	return b
}

func resultBlock(c wire.Call) wire.Object {
	b := wire.Strings("type", "tool_result", "tool_use_id", c.ID)
	text, attachments := c.Result.Content(), c.Result.Attachments()
	if len(attachments) > 0 {
		// The API takes only text in a result that is marked as an error.
		if c.Result.IsError {
			text = "The call failed.\n" + text
		}
		b.Set("content", wire.Array(userBlocks(text, attachments)))
		return b
	}
	if !wire.Blank(text) {
		b.Set("content", wire.Quote(text))
	} else if c.Result.IsError {
		b.Set("content", wire.Quote(wire.NoText))
	}
	if c.Result.IsError {
		b.Set("is_error", jsontext.Value("true"))
	}
	return b
}

func userBlocks(text string, attachments []llm.Attachment) (blocks []wire.Object) {
	if !wire.Blank(text) {
		blocks = append(blocks, textBlock(text))
	}
	for _, a := range attachments {
		b := typed("image")
		if !a.IsImage() {
			b = wire.Strings("type", "document", "title", wire.FileName(a))
		}
		// Neither a media type that has been checked nor base64 needs escaping.
		b.Set("source", jsontext.Value(`{"type":"base64","media_type":"`+a.MediaType+`","data":"`+wire.Base64(a)+`"}`))
		blocks = append(blocks, b)
	}
	return blocks
}
