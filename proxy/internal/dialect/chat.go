package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
	"github.com/agentfsm/agentfsm/llm"
)

// chatAPI is Chat Completions. A part is an element of tool_calls, or else a
// message's other members: its content and its reasoning.
type chatAPI struct{ openAI }

func (chatAPI) Name() string      { return chat.API }
func (chatAPI) codec() wire.Codec { return chat.Codec{} }

func (chatAPI) read(r *Request) error {
	if n, _ := strconv.ParseFloat(strings.Trim(string(r.body.Get("n").Raw), `"`), 64); n > 1 {
		return errors.New("it asks for several choices")
	}
	if err := r.findHistory("messages"); err != nil {
		return err
	}
	r.Fixed = isTyped(r.body.Get("response_format"))
	r.lacksUsage = r.Stream && !isTrue(r.body.Get("stream_options").Get("include_usage"))
	for i, item := range r.items {
		item = item.Open()
		switch item.Get("role").Text() {
		case "system", "developer":
			r.addSystem(item.Get("content"))
		case "user":
			r.addPrompt(i, item.Get("content"))
		case "assistant":
			r.addReply(i, i+1, cmp.Or(content(item.Get("content")), item.Get("refusal").Text()), chatCalls(item))
		case "tool", "function":
			r.addResult(Result{ID: item.Get("tool_call_id").Text(), content: item.Get("content"), item: i, block: wholeItem})
		}
	}
	return nil
}

func chatCalls(message scan.Value) []llm.Call {
	var calls []llm.Call
	add := func(id string, function scan.Value) {
		args := cmp.Or(arguments(function.Get("arguments")), function.Get("input").Text())
		calls = append(calls, llm.Call{ID: id, Name: function.Get("name").Text(), Args: args})
	}
	for _, c := range message.Get("tool_calls").Elements() {
		add(c.Get("id").Text(), c.Get(cmp.Or(c.Get("type").Text(), "function")))
	}
	if function := message.Get("function_call"); given(function) && calls == nil {
		add("", function)
	}
	return calls
}

// chatMessage makes one message of parts.
func chatMessage(parts []part) jsontext.Value {
	message := jsontext.Value(`{"role":"assistant","content":null}`)
	var text string
	var calls []jsontext.Value
	for _, p := range parts {
		if p.isCall() {
			calls = append(calls, p.raw)
			continue
		}
		text += p.text
		for _, member := range parse(p.raw).Members() {
			message = with(message, string(member.Key), member.Raw)
		}
	}
	if text != "" {
		message = with(message, "content", wire.Quote(text))
	}
	if calls != nil {
		message = with(message, "tool_calls", array(calls))
	}
	return message
}

func (chatAPI) replyItems(_ Options, parts []part) []jsontext.Value {
	return []jsontext.Value{chatMessage(parts)}
}

func (chatAPI) userItem(text string) jsontext.Value {
	return jsonf(`{"role":"user","content":%s}`, wire.Quote(text))
}

func (chatAPI) result(call part, r llm.Result) jsontext.Value {
	return jsonf(`{"role":"tool","tool_call_id":%s,"content":%s}`, wire.Quote(call.call.ID), wire.Quote(r.Content()))
}

func (chatAPI) amend(result jsontext.Value, a Amendment) jsontext.Value {
	return amendText(result, "content", "text", a)
}

func (chatAPI) complete(a *Answer, o Options) {
	a.sighted = append(a.sighted, callsOfLaterChoices(parse(a.envelope))...)
	if words := payload(a.Reply.Payload); a.Reply.Text != "" {
		a.parts = append(a.parts, part{raw: with(words, "content", wire.Quote(a.Reply.Text)), text: a.Reply.Text})
	} else if a.Reply.Payload != nil {
		a.parts = append(a.parts, part{raw: words})
	}
	for _, c := range a.Reply.Calls {
		template := `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`
		if slices.Contains(o.customTools, c.Name) {
			template = `{"id":%s,"type":"custom","custom":{"name":%s,"input":%s}}`
		}
		raw := jsonf(template, wire.Quote(c.ID), wire.Quote(c.Name), wire.Quote(c.Args))
		raw = with(raw, "extra_content", parse(payload(c.Payload)).Get("extra_content").Raw)
		a.parts = append(a.parts, part{raw: raw, call: &c})
	}
}

// callsOfLaterChoices returns the ids of the calls that a response or an event has in
// any choice but the first. Some gateways give calls a choice of their own.
func callsOfLaterChoices(response scan.Value) (ids []string) {
	for i, choice := range response.Get("choices").Elements() {
		if i == 0 && count(choice.Get("index")) == 0 {
			continue
		}
		for _, call := range slices.Concat(chatCalls(choice.Get("message")), chatCalls(choice.Get("delta"))) {
			ids = append(ids, call.ID)
		}
	}
	return ids
}

// payload returns the members in which a server sent its reasoning.
func payload(p *llm.Payload) jsontext.Value {
	if p == nil {
		return jsontext.Value("{}")
	}
	return jsontext.Value(p.Data)
}

func (chatAPI) classify(s *stream, event scan.Value, _ []byte) eventKind {
	if event.Get("id").Text() != "" && parse(s.envelope).Get("id").Text() == "" || given(event.Get("usage")) {
		s.envelope = bytes.Clone(event.Raw)
	}
	s.sighted = append(s.sighted, callsOfLaterChoices(event)...)
	kind := plainEvent
	if s.options.addsUsage && given(event.Get("usage")) && len(event.Get("choices").Elements()) == 0 {
		return unaskedEvent
	}
	for _, choice := range event.Get("choices").Elements() {
		delta := choice.Get("delta")
		if !given(delta) {
			delta = choice.Get("message")
		}
		if calls := delta.Get("tool_calls"); calls.Kind() == '{' || len(calls.Elements()) > 0 || given(delta.Get("function_call")) {
			kind = callEvent
			for _, c := range chatCalls(delta) {
				s.holdCalls = s.holdCalls || !s.callsSent && s.options.renames(c)
			}
		}
		if choice.Get("finish_reason").Text() != "" {
			kind = closingEvent
		}
		if s.holds(kind) {
			s.owedText += content(delta.Get("content"))
		}
	}
	return kind
}

func (chatAPI) keepAlive(*stream) []byte { return []byte(": agentfsm is at work\n\n") }

func (chatAPI) textPart(text string) part {
	return part{raw: jsonf(`{"content":%s}`, wire.Quote(text)), text: text}
}

func (chatAPI) spaced(p part) part {
	return part{raw: spacedText(p.raw, "content"), text: paragraph + p.text}
}

func (chatAPI) envelope(model string) jsontext.Value {
	return jsonf(`{"id":%s,"object":"chat.completion","created":%s,"model":%s,"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`,
		wire.Quote("chatcmpl-"+runid.New()), number(int(time.Now().Unix())), wire.Quote(model))
}

func finishReason(j *Joint) jsontext.Value {
	switch {
	case j.stop == llm.CutOff:
		return wire.Quote("length")
	case j.stop == llm.Refusal:
		return wire.Quote("content_filter")
	case j.hasCalls():
		return wire.Quote("tool_calls")
	}
	return wire.Quote("stop")
}

func (chatAPI) body(j *Joint) jsontext.Value {
	choices := jsonf(`[{"index":0,"message":%s,"finish_reason":%s}]`, chatMessage(j.parts), finishReason(j))
	return with(with(j.first, "choices", choices), "usage", j.usage("completion_tokens", "total_tokens"))
}

func writeChunk(j *Joint, delta, reason, usage jsontext.Value) {
	chunk := with(j.first, "object", wire.Quote("chat.completion.chunk"))
	chunk = with(chunk, "choices", jsonf(`[{"index":0,"delta":%s,"finish_reason":%s}]`, delta, reason))
	j.events = appendEvent(j.events, "", with(chunk, "usage", usage))
}

func (chatAPI) writeOpening(j *Joint) {
	writeChunk(j, jsontext.Value(`{"role":"assistant","content":""}`), null, nil)
}

func (chatAPI) writePart(j *Joint, p part) {
	delta := p.raw
	if p.isCall() {
		delta = jsonf(`{"tool_calls":[%s]}`, with(p.raw, "index", number(j.started)))
		j.started++
	}
	writeChunk(j, delta, null, nil)
}

func (chatAPI) writeClosing(j *Joint) {
	writeChunk(j, jsontext.Value("{}"), finishReason(j), j.usage("completion_tokens", "total_tokens"))
	j.events = appendEvent(j.events, "", []byte("[DONE]"))
}
