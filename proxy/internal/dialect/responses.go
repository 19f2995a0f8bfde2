package dialect

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
	"github.com/agentfsm/agentfsm/llm"
)

// responsesAPI is OpenAI's Responses. A part is an output item.
type responsesAPI struct{ openAI }

func (responsesAPI) Name() string      { return responses.API }
func (responsesAPI) codec() wire.Codec { return responses.Codec{} }

func (api responsesAPI) read(r *Request) error {
	if given(r.body.Get("conversation")) || isTrue(r.body.Get("background")) {
		return ErrServerHistory
	}
	r.Previous = r.body.Get("previous_response_id").Text()
	r.Stored = string(r.body.Get("store").Raw) != "false"
	r.Upkeep = isTrue(r.body.Get("prompt_cache_options").Get("prewarm"))
	r.Fixed = isTyped(r.body.Get("text").Get("format"))
	r.addSystem(r.body.Get("instructions"))
	if input := r.body.Get("input"); input.Kind() == '"' {
		r.historyKey = "input"
		r.items = []scan.Value{parse(api.userItem(input.Text()))}
	} else if err := r.findHistory("input"); err != nil {
		return err
	}
	// A reply begins with the reasoning that stands before its first text or call.
	replyStart := 0
	for i, item := range r.items {
		item = item.Open()
		kind, role := item.Get("type").Text(), item.Get("role").Text()
		switch {
		case kind == "item_reference" || kind == "" && role == "" && item.Has("id"):
			r.openReply(replyStart, i+1)
		case kind == "compaction_trigger":
			r.Upkeep = i == len(r.items)-1
		case kind == "additional_tools":
			r.addTools(item.Get("tools"))
		case role == "user":
			r.addPrompt(i, item.Get("content"))
		case role == "system" || role == "developer":
			r.addSystem(item.Get("content"))
		case item.Has("call_id") && strings.HasSuffix(kind, "_output"):
			r.addResult(Result{ID: item.Get("call_id").Text(), content: item.Get("output"), item: i, block: wholeItem})
		case role == "assistant":
			r.addReply(replyStart, i+1, content(item.Get("content")), nil)
		case isCall(item):
			r.addReply(replyStart, i+1, "", []llm.Call{readCall(item)})
		case kind == "reasoning" || strings.HasSuffix(kind, "_call"):
			continue
		}
		replyStart = i + 1
	}
	return nil
}

// isCall reports whether an item is a call that the client has to answer. Those
// that the server runs itself have no call_id.
func isCall(item scan.Value) bool {
	kind := item.Get("type").Text()
	return kind == "function_call" || strings.HasSuffix(kind, "_call") && given(item.Get("call_id"))
}

// argumentMembers are where the kinds of call have their arguments.
var argumentMembers = []string{"arguments", "input", "action", "actions", "operation"}

// readCall names a call to a built-in tool, such as "local_shell_call", by its type.
func readCall(item scan.Value) llm.Call {
	c := llm.Call{
		ID:   item.Get("call_id").Text(),
		Name: cmp.Or(item.Get("name").Text(), strings.TrimSuffix(item.Get("type").Text(), "_call")),
	}
	for _, member := range argumentMembers {
		c.Args = cmp.Or(c.Args, arguments(item.Get(member)))
	}
	return c
}

func (responsesAPI) replyItems(o Options, parts []part) []jsontext.Value {
	// A server that stores nothing cannot find reasoning by its id alone.
	lost := func(p part) bool {
		item := parse(p.raw)
		return !o.Stored && item.Get("type").Text() == "reasoning" && !given(item.Get("encrypted_content")) && !given(item.Get("content"))
	}
	parts = slices.DeleteFunc(slices.Clone(parts), lost)
	for len(parts) > 0 && typeOf(parts[len(parts)-1].raw) == "reasoning" {
		parts = parts[:len(parts)-1]
	}
	return raws(parts)
}

func (responsesAPI) userItem(text string) jsontext.Value {
	return jsonf(`{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}`, wire.Quote(text))
}

func (responsesAPI) result(call part, r llm.Result) jsontext.Value {
	kind := cmp.Or(typeOf(call.raw), "function_call")
	return jsonf(`{"type":%s,"call_id":%s,"output":%s}`, wire.Quote(kind+"_output"), wire.Quote(call.call.ID), wire.Quote(r.Content()))
}

func (responsesAPI) amend(result jsontext.Value, a Amendment) jsontext.Value {
	if typeOf(result) == "shell_call_output" {
		return result // its list holds no text parts
	}
	return amendText(result, "output", "input_text", a)
}

func (responsesAPI) complete(a *Answer, _ Options) {
	items := map[int]jsontext.Value{}
	for i, item := range parse(a.envelope).Get("output").Elements() {
		items[i] = item.Raw
		if isCall(item) {
			a.sighted = append(a.sighted, item.Get("call_id").Text())
		}
	}
	if a.stream != nil {
		maps.Copy(items, a.stream.items) // the last event may list none
	}
	for _, index := range slices.Sorted(maps.Keys(items)) {
		p, item := part{raw: items[index]}, parse(items[index])
		if isCall(item) {
			p.call = new(readCall(item))
		} else if item.Get("type").Text() == "message" {
			p.text = content(item.Get("content"))
		}
		a.parts = append(a.parts, p)
	}
}

func (responsesAPI) classify(s *stream, event scan.Value, raw []byte) eventKind {
	name, item, index := event.Get("type").Text(), event.Get("item"), event.Get("output_index")
	if response := event.Get("response"); response.Kind() == '{' {
		s.envelope = bytes.Clone(response.Raw)
	}
	if name == "response.output_item.done" && item.Kind() == '{' {
		if s.items == nil {
			s.items = map[int]jsontext.Value{}
		}
		place := len(s.items)
		if given(index) {
			place = count(index)
		}
		s.items[place] = bytes.Clone(item.Raw)
	}
	kind := plainEvent
	switch {
	case name == "response.completed" || name == "response.incomplete":
		return closingEvent
	case isCall(item):
		kind = callEvent
		s.sight(readCall(item))
	}
	if s.holds(kind) {
		if kind == callEvent || !given(index) || count(index) >= s.started {
			return kind
		}
		s.owed = append(s.owed, raw...)
	} else if name == "response.output_item.added" {
		s.started++
	}
	s.sequence = max(s.sequence, count(event.Get("sequence_number")))
	return kind
}

// keepAlive is an event and no comment, because Codex takes comments for silence.
func (responsesAPI) keepAlive(s *stream) []byte {
	response := with(with(s.envelope, "status", wire.Quote("in_progress")), "output", jsontext.Value("[]"))
	event := jsonf(`{"type":"response.in_progress","sequence_number":%s,"response":%s}`, number(s.sequence), response)
	return appendEvent(nil, "response.in_progress", event)
}

func (responsesAPI) textPart(text string) part {
	raw := jsonf(`{"type":"message","id":%s,"role":"assistant","status":"completed","content":[{"type":"output_text","text":%s,"annotations":[]}]}`,
		wire.Quote("msg_"+runid.New()), wire.Quote(text))
	return part{raw: raw, text: text}
}

func (responsesAPI) spaced(p part) part {
	pieces := elements(parse(p.raw).Get("content"))
	if len(pieces) == 0 || typeOf(pieces[0]) != "output_text" {
		return p
	}
	pieces[0] = spacedText(pieces[0], "text")
	return part{raw: with(p.raw, "content", array(pieces)), text: paragraph + p.text}
}

func (responsesAPI) envelope(model string) jsontext.Value {
	return jsonf(`{"id":%s,"object":"response","created_at":%s,"model":%s,"status":"in_progress","output":[],`+
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0,`+
		`"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}}`,
		wire.Quote("resp_"+runid.New()), number(int(time.Now().Unix())), wire.Quote(model))
}

func (responsesAPI) body(j *Joint) jsontext.Value {
	body := with(j.last, "id", parse(j.first).Get("id").Raw)
	if j.stop == "" {
		body = with(with(body, "status", wire.Quote("completed")), "incomplete_details", null)
	}
	body = with(body, "output", array(raws(j.parts)))
	body = with(body, "output_text", nil)
	return with(body, "usage", j.usage("output_tokens", "total_tokens"))
}

func writeNumbered(j *Joint, event jsontext.Value) {
	j.sequence++
	writeTyped(j, with(event, "sequence_number", number(j.sequence)))
}

func (responsesAPI) writeOpening(j *Joint) {
	j.sequence = -1
	writeNumbered(j, jsonf(`{"type":"response.created","response":%s}`, j.first))
}

func (responsesAPI) writePart(j *Joint, p part) {
	index, item := number(j.started), parse(p.raw)
	j.started++
	write := func(name, members string, values ...jsontext.Value) {
		event := with(jsonf("{"+members+"}", values...), "type", wire.Quote("response."+name))
		event = with(event, "output_index", index)
		if !strings.HasPrefix(name, "output_item.") {
			event = with(event, "item_id", item.Get("id").Raw)
		}
		writeNumbered(j, event)
	}
	switch args := wire.Quote(item.Get("arguments").Text()); item.Get("type").Text() {
	case "message":
		write("output_item.added", `"item":%s`, with(p.raw, "content", jsontext.Value("[]")))
		for i, piece := range elements(item.Get("content")) {
			if typeOf(piece) != "output_text" {
				write("content_part.added", `"content_index":%s,"part":%s`, number(i), piece)
			} else {
				text := wire.Quote(parse(piece).Get("text").Text())
				write("content_part.added", `"content_index":%s,"part":%s`, number(i), with(piece, "text", wire.Quote("")))
				write("output_text.delta", `"content_index":%s,"delta":%s,"logprobs":[]`, number(i), text)
				write("output_text.done", `"content_index":%s,"text":%s,"logprobs":[]`, number(i), text)
			}
			write("content_part.done", `"content_index":%s,"part":%s`, number(i), piece)
		}
	case "function_call":
		write("output_item.added", `"item":%s`, with(p.raw, "arguments", wire.Quote("")))
		write("function_call_arguments.delta", `"delta":%s`, args)
		write("function_call_arguments.done", `"name":%s,"arguments":%s`, wire.Quote(p.call.Name), args)
	default:
		write("output_item.added", `"item":%s`, p.raw)
	}
	write("output_item.done", `"item":%s`, p.raw)
}

func (api responsesAPI) writeClosing(j *Joint) {
	body, name := api.body(j), "response.completed"
	if parse(body).Get("status").Text() == "incomplete" {
		name = "response.incomplete"
	}
	writeNumbered(j, jsonf(`{"type":%s,"response":%s}`, wire.Quote(name), body))
}
