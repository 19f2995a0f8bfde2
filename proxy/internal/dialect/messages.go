package dialect

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
)

// messagesAPI is Anthropic's Messages. A halt's status is not 400, after which Claude Code
// tries three other forms of the request.
var messagesAPI = &API{
	Codec: messages.Codec{}, HaltStatus: http.StatusPaymentRequired, StreamType: eventStream, history: "messages", numbersParts: true,
	read: readMessages, requiringCall: requiringAny, replyItems: messagesItems, resultsItem: `{"role":"user","content":%s}`, amend: amendContent,
	text: messages.TextBlock, spaced: spacedBlock, body: messagesBody, errorBody: commonError,
	envelope: `{"id":"msg_%s","type":"message","role":"assistant","model":%[2]s,"content":[],"stop_reason":null,"stop_sequence":null,` +
		`"usage":{"input_tokens":0,"output_tokens":0}}`,

	note: noteMessagesEvent, writePart: writeBlock, writeClosing: writeMessagesClosing,
	keepAlive:    func(*Joint) []byte { return event([]byte(`{"type":"ping"}`)) },
	writeOpening: func(j *Joint) { j.write(wire.Format(`{"type":"message_start","message":%s}`, j.first)) },
}

func readMessages(r *Request) error {
	r.Fixed = isTyped(r.body.Get("output_format")) || isTyped(r.body.Get("output_config").Get("format"))
	r.thinking = r.body.Get("thinking").Get("type").Text()
	r.Stored = r.body.Get("thread").Given()
	r.Previous = r.body.Get("thread").Get("previous_message_id").Text()
	r.MayCall = r.MayCall || r.Previous != "" // a thread keeps the tools of its first request
	r.Upkeep = string(r.body.Get("max_tokens").Raw) == "0" || r.body.Get("compaction").Given()
	return nil
}

func requiringAny(body wire.JSON) wire.JSON {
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

func messagesItems(_ Options, parts []wire.Part) []wire.JSON {
	// The API refuses a blank text, and a message that ends in thinking.
	blocks := raws(slices.DeleteFunc(slices.Clone(parts), func(p wire.Part) bool { return wire.TypeOf(p.Raw) == "text" && wire.Blank(p.Text) }))
	for len(blocks) > 0 && messages.IsThinking(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	return []wire.JSON{wire.Format(`{"role":"assistant","content":%s}`, wire.Array(blocks...))}
}

// noteMessagesEvent owes the client the start of a message that already holds a call.
func noteMessagesEvent(j *Joint, event scan.Value) {
	switch kind, message := event.Get("type").Text(), event.Get("message"); {
	case kind == "message_start" && j.holding:
		j.write(wire.With(event.Raw, "message", wire.With(message.Raw, "content", wire.Array())))
	case kind == "message_start":
		j.started = len(message.Get("content").Elements())
	case kind == "content_block_start" && !j.holding:
		j.started++
	}
}

func messagesBody(j *Joint) wire.JSON {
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

// writeBlock sends what clients expect in deltas as deltas, and the rest with the block's start.
func writeBlock(j *Joint, p wire.Part) {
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
	index := j.nextIndex()
	j.write(wire.Format(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, start.JSON()))
	for _, delta := range deltas {
		j.write(wire.Format(`{"type":"content_block_delta","index":%s,"delta":%s}`, index, delta))
	}
	j.write(wire.Format(`{"type":"content_block_stop","index":%s}`, index))
}

// writeMessagesClosing sends all that the message's start has not said.
func writeMessagesClosing(j *Joint) {
	rest := wire.ObjectOf(scan.Of(messagesBody(j)), "id", "type", "role", "model", "content")
	event := wire.ObjectOf(scan.Of([]byte(`{"type":"message_delta"}`)))
	for _, name := range []string{"usage", "context_management", "input_transformations"} {
		event.Set(name, rest.Get(name).Raw)
		rest.Set(name, nil)
	}
	event.Set("delta", rest.JSON())
	j.write(event.JSON())
	j.write(wire.JSON(`{"type":"message_stop"}`))
}
