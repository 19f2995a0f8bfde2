package dialect

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
)

// messagesAPI is Anthropic's Messages.
type messagesAPI struct {
	messages.Codec
	usual
}

// HaltStatus is not 400, after which Claude Code tries three other forms of the request.
func (messagesAPI) HaltStatus() int { return http.StatusPaymentRequired }

func (messagesAPI) read(r *Request) error {
	r.Fixed = isTyped(r.body.Get("output_format")) || isTyped(r.body.Get("output_config").Get("format"))
	r.thinking = r.body.Get("thinking").Get("type").Text()
	r.Stored = r.body.Get("thread").Given()
	r.Previous = r.body.Get("thread").Get("previous_message_id").Text()
	r.MayCall = r.MayCall || r.Previous != "" // a thread keeps the tools of its first request
	r.Upkeep = string(r.body.Get("max_tokens").Raw) == "0" || r.body.Get("compaction").Given()
	return r.findHistory("messages")
}

func (messagesAPI) requiringCall(body wire.JSON) wire.JSON {
	choice := wire.Get(body, "tool_choice")
	if choice.Given() && choice.Get("type").Text() != "auto" {
		return body
	}
	return wire.With(body, "tool_choice", wire.With(choice.Raw, "type", wire.Quote("any")))
}

// withoutThinking returns a history without its reasoning.
func withoutThinking(history scan.Value) wire.JSON {
	return wire.Map(history, func(item scan.Value) wire.JSON {
		if blocks := slices.DeleteFunc(wire.Elements(item.Get("content")), messages.IsThinking); len(blocks) > 0 {
			return wire.With(item.Raw, "content", wire.Array(blocks...))
		}
		return item.Raw
	})
}

func (messagesAPI) replyItems(_ Options, parts []wire.Part) []wire.JSON {
	// The API refuses a blank text, and a message that ends in thinking.
	blocks := raws(slices.DeleteFunc(slices.Clone(parts), func(p wire.Part) bool { return wire.TypeOf(p.Raw) == "text" && wire.Blank(p.Text) }))
	for len(blocks) > 0 && messages.IsThinking(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	return []wire.JSON{wire.Format(`{"role":"assistant","content":%s}`, wire.Array(blocks...))}
}

func (messagesAPI) resultItems(results []wire.JSON) []wire.JSON {
	return []wire.JSON{wire.Format(`{"role":"user","content":%s}`, wire.Array(results...))}
}

// note owes the client the start of a message that already holds a call.
func (messagesAPI) note(s *stream, event scan.Value, _ []byte) {
	switch kind, message := event.Get("type").Text(), event.Get("message"); {
	case kind == "message_start" && s.holding:
		s.owed = appendEvent(s.owed, kind, wire.With(event.Raw, "message", wire.With(message.Raw, "content", wire.Array())))
	case kind == "message_start":
		s.started = len(message.Get("content").Elements())
	case kind == "content_block_start" && !s.holding:
		s.started++
	}
}

func (messagesAPI) sent(s *stream, _ []wire.Part, i int) bool { return i < s.started }

func (messagesAPI) keepAlive(*stream) []byte {
	return appendEvent(nil, "ping", []byte(`{"type":"ping"}`))
}

func (messagesAPI) textPart(text string) wire.Part {
	return wire.Part{Raw: messages.TextBlock(text), Text: text}
}

func (messagesAPI) envelope(model string) wire.JSON {
	return wire.Format(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"stop_reason":null,"stop_sequence":null,`+
		`"usage":{"input_tokens":0,"output_tokens":0}}`, wire.Quote("msg_"+runid.New()), wire.Quote(model))
}

func (messagesAPI) body(j *Joint) wire.JSON {
	message := j.response("usage", "output_tokens")
	message.Set("content", wire.Array(raws(j.parts)...))
	reason := j.reason("end_turn", "tool_use")
	if !bytes.Equal(reason, message.Get("stop_reason").Raw) {
		message.Set("stop_reason", reason)
		message.Set("stop_sequence", null)
		message.Set("stop_details", nil)
	}
	// The code that an earlier answer ran is still in its container.
	if container := wire.Get(j.first, "container"); container.Given() && !message.Get("container").Given() {
		message.Set("container", container.Raw)
	}
	return message.JSON()
}

func writeTyped(j *Joint, event wire.JSON) {
	j.events = appendEvent(j.events, wire.TypeOf(event), event)
}

func (messagesAPI) writeOpening(j *Joint) {
	writeTyped(j, wire.Format(`{"type":"message_start","message":%s}`, j.first))
}

// writePart sends what clients expect in deltas as deltas, and the rest with the block's start.
func (messagesAPI) writePart(j *Joint, p wire.Part) {
	start := wire.ObjectOf(scan.Of(p.Raw))
	var deltas []wire.JSON
	for _, member := range []string{"text", "thinking", "signature"} {
		if value := start.Get(member); value.Kind() == '"' && wire.TypeOf(p.Raw) != "compaction" {
			start.Set(member, wire.Quote(""))
			deltas = append(deltas, wire.Format(`{"type":%s,%s:%s}`, wire.Quote(member+"_delta"), wire.Quote(member), value.Raw))
		}
	}
	if input := start.Get("input"); input.Given() {
		start.Set("input", wire.JSON("{}"))
		deltas = append(deltas, wire.Format(`{"type":"input_json_delta","partial_json":%s}`, wire.Quote(string(input.Raw))))
	}
	index := wire.Number(j.started)
	j.started++
	writeTyped(j, wire.Format(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, start.JSON()))
	for _, delta := range deltas {
		writeTyped(j, wire.Format(`{"type":"content_block_delta","index":%s,"delta":%s}`, index, delta))
	}
	writeTyped(j, wire.Format(`{"type":"content_block_stop","index":%s}`, index))
}

// writeClosing sends all that the message's start has not said.
func (api messagesAPI) writeClosing(j *Joint) {
	rest := wire.ObjectOf(scan.Of(api.body(j)), "id", "type", "role", "model", "content")
	event := wire.ObjectOf(scan.Of([]byte(`{"type":"message_delta"}`)))
	for _, name := range []string{"usage", "context_management", "input_transformations"} {
		event.Set(name, rest.Get(name).Raw)
		rest.Set(name, nil)
	}
	event.Set("delta", rest.JSON())
	writeTyped(j, event.JSON())
	writeTyped(j, wire.JSON(`{"type":"message_stop"}`))
}
