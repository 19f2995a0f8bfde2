package dialect

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/messages"
	"github.com/agentfsm/agentfsm/llm"
)

// messagesAPI is Anthropic's Messages. A part is a content block.
type messagesAPI struct{ typedErrors }

func (messagesAPI) Name() string      { return messages.API }
func (messagesAPI) codec() wire.Codec { return messages.Codec{} }

// HaltStatus is not 400, after which Claude Code tries three other forms of the request.
func (messagesAPI) HaltStatus() int { return http.StatusPaymentRequired }

func (messagesAPI) read(r *Request) error {
	if err := r.findHistory("messages"); err != nil {
		return err
	}
	r.Fixed = isTyped(r.body.Get("output_format")) || isTyped(r.body.Get("output_config").Get("format"))
	thinking := r.body.Get("thinking")
	r.thinks = given(thinking) && thinking.Get("type").Text() != "disabled"
	thread := r.body.Get("thread")
	r.Stored = given(thread)
	r.Previous = thread.Get("previous_message_id").Text()
	r.MayCall = r.Previous != "" // a thread keeps the tools of its first request
	r.Upkeep = string(r.body.Get("max_tokens").Raw) == "0" || given(r.body.Get("compaction"))
	r.addSystem(r.body.Get("system"))
	for i, item := range r.items {
		item = item.Open()
		blocks := item.Get("content").Open()
		switch item.Get("role").Text() {
		case "user":
			for j, block := range blocks.Elements() {
				if block.Get("type").Text() == "tool_result" {
					failed := isTrue(block.Get("is_error"))
					r.addResult(Result{ID: block.Get("tool_use_id").Text(), content: block.Get("content"), Failed: &failed, item: i, block: j})
				}
			}
			r.addPrompt(i, blocks)
		case "assistant":
			text, calls := readBlocks(blocks)
			r.addReply(i, i+1, text, calls)
		}
	}
	return nil
}

func readBlocks(blocks scan.Value) (text string, calls []llm.Call) {
	text = blocks.Text()
	for _, block := range blocks.Elements() {
		switch block.Get("type").Text() {
		case "text":
			text += block.Get("text").Text()
		case "tool_use":
			calls = append(calls, llm.Call{ID: block.Get("id").Text(), Name: block.Get("name").Text(), Args: arguments(block.Get("input"))})
		}
	}
	return text, calls
}

func (messagesAPI) replyItems(_ Options, parts []part) []jsontext.Value {
	// The API refuses a blank text, and a message that ends in thinking.
	parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return typeOf(p.raw) == "text" && wire.Blank(p.text) })
	for len(parts) > 0 && slices.Contains([]string{"thinking", "redacted_thinking"}, typeOf(parts[len(parts)-1].raw)) {
		parts = parts[:len(parts)-1]
	}
	return []jsontext.Value{jsonf(`{"role":"assistant","content":%s}`, array(raws(parts)))}
}

func (api messagesAPI) userItem(text string) jsontext.Value {
	return jsonf(`{"role":"user","content":[%s]}`, api.textPart(text).raw)
}

func (messagesAPI) result(call part, r llm.Result) jsontext.Value {
	block := jsonf(`{"type":"tool_result","tool_use_id":%s,"content":%s}`, wire.Quote(call.call.ID), wire.Quote(r.Content()))
	if r.IsError {
		block = with(block, "is_error", jsontext.Value("true"))
	}
	return block
}

func (messagesAPI) resultItems(results []jsontext.Value) []jsontext.Value {
	return []jsontext.Value{jsonf(`{"role":"user","content":%s}`, array(results))}
}

func (messagesAPI) amend(result jsontext.Value, a Amendment) jsontext.Value {
	return amendText(result, "content", "text", a)
}

// complete builds the blocks again from the layout in which the codec keeps them.
func (api messagesAPI) complete(a *Answer, _ Options) {
	text, calls := a.Reply.Text, a.Reply.Calls
	var layout wire.Layout
	if a.Reply.Payload == nil || wire.Unmarshal(a.Reply.Payload.Data, &layout) != nil {
		if text != "" {
			layout.Pieces = []wire.Piece{{Text: &[2]int{0, len(text)}}}
		}
		layout.Pieces = append(layout.Pieces, slices.Repeat([]wire.Piece{{Call: true}}, len(calls))...)
	}
	for _, piece := range layout.Pieces {
		p := part{raw: jsontext.Value("{}")}
		if piece.Text != nil {
			p = api.textPart(piece.Span(text))
		} else if piece.Call {
			p.call = &calls[0]
			calls = calls[1:]
			p.raw = jsonf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`,
				wire.Quote(p.call.ID), wire.Quote(p.call.Name), jsontext.Value(wire.Arguments(p.call.Args)))
		}
		for _, field := range piece.Fields {
			p.raw = with(p.raw, field.Name, field.Value)
		}
		a.parts = append(a.parts, p)
	}
}

func (messagesAPI) classify(s *stream, event scan.Value, _ []byte) eventKind {
	kind := plainEvent
	switch event.Get("type").Text() {
	case "message_start":
		message := event.Get("message")
		s.envelope = bytes.Clone(message.Raw)
		if _, calls := readBlocks(message.Get("content")); len(calls) > 0 {
			kind = callEvent
		}
	case "content_block_start":
		if block := event.Get("content_block"); block.Get("type").Text() == "tool_use" {
			kind = callEvent
			s.sight(llm.Call{ID: block.Get("id").Text(), Name: block.Get("name").Text()})
		}
		if !s.holds(kind) {
			s.started++
		}
	case "message_delta":
		usage := jsontext.Value(parse(s.envelope).Get("usage").Raw)
		for _, member := range event.Get("usage").Members() {
			if given(member) {
				usage = with(usage, string(member.Key), member.Raw)
			}
		}
		s.envelope = with(s.envelope, "usage", usage)
		kind = closingEvent
	}
	return kind
}

func (messagesAPI) keepAlive(*stream) []byte {
	return appendEvent(nil, "ping", []byte(`{"type":"ping"}`))
}

func (messagesAPI) textPart(text string) part {
	return part{raw: jsonf(`{"type":"text","text":%s}`, wire.Quote(text)), text: text}
}

func (messagesAPI) spaced(p part) part {
	return part{raw: spacedText(p.raw, "text"), text: paragraph + p.text}
}

func (messagesAPI) envelope(model string) jsontext.Value {
	return jsonf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"stop_reason":null,"stop_sequence":null,`+
		`"usage":{"input_tokens":0,"output_tokens":0}}`, wire.Quote("msg_"+runid.New()), wire.Quote(model))
}

func stopReason(j *Joint) jsontext.Value {
	switch {
	case j.stop == llm.CutOff:
		return wire.Quote("max_tokens")
	case j.stop == llm.Refusal:
		return wire.Quote("refusal")
	case j.stop == llm.Paused:
		return wire.Quote("pause_turn")
	case j.hasCalls():
		return wire.Quote("tool_use")
	}
	return wire.Quote("end_turn")
}

func (messagesAPI) body(j *Joint) jsontext.Value {
	body := with(j.first, "content", array(raws(j.parts)))
	body = with(body, "stop_reason", stopReason(j))
	return with(body, "usage", j.usage("output_tokens"))
}

func writeTyped(j *Joint, event jsontext.Value) {
	j.events = appendEvent(j.events, typeOf(event), event)
}

func (messagesAPI) writeOpening(j *Joint) {
	writeTyped(j, jsonf(`{"type":"message_start","message":%s}`, j.first))
}

// writePart sends what clients expect in deltas as deltas, and the rest with the block's start.
func (messagesAPI) writePart(j *Joint, p part) {
	start, block := p.raw, parse(p.raw)
	var deltas []jsontext.Value
	for _, member := range []string{"text", "thinking", "signature"} {
		if value := block.Get(member); value.Kind() == '"' {
			start = with(start, member, wire.Quote(""))
			deltas = append(deltas, jsonf(`{"type":%s,%s:%s}`, wire.Quote(member+"_delta"), wire.Quote(member), value.Raw))
		}
	}
	if input := block.Get("input"); given(input) {
		start = with(start, "input", jsontext.Value("{}"))
		deltas = append(deltas, jsonf(`{"type":"input_json_delta","partial_json":%s}`, wire.Quote(string(input.Raw))))
	}
	index := number(j.started)
	j.started++
	writeTyped(j, jsonf(`{"type":"content_block_start","index":%s,"content_block":%s}`, index, start))
	for _, delta := range deltas {
		writeTyped(j, jsonf(`{"type":"content_block_delta","index":%s,"delta":%s}`, index, delta))
	}
	writeTyped(j, jsonf(`{"type":"content_block_stop","index":%s}`, index))
}

func (messagesAPI) writeClosing(j *Joint) {
	event := jsonf(`{"type":"message_delta","delta":{"stop_reason":%s,"stop_sequence":null}}`, stopReason(j))
	writeTyped(j, with(event, "usage", j.usage("output_tokens")))
	writeTyped(j, jsontext.Value(`{"type":"message_stop"}`))
}
