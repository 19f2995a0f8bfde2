package dialect

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
	"github.com/agentfsm/agentfsm/llm"
)

// responsesAPI is OpenAI's Responses.
type responsesAPI struct {
	responses.Codec
	usual
}

func (api responsesAPI) read(r *Request) error {
	if r.body.Get("conversation").Given() || r.body.Get("background").True() {
		return ErrServerHistory
	}
	r.Previous = r.body.Get("previous_response_id").Text()
	r.Stored = string(r.body.Get("store").Raw) != "false"
	r.Upkeep = r.body.Get("prompt_cache_options").Get("prewarm").True()
	r.Fixed = isTyped(r.body.Get("text").Get("format"))
	if input := r.body.Get("input"); input.Kind() == '"' {
		r.historyKey = "input"
		r.items = []scan.Value{scan.Of(api.UserItem(input.Text(), nil))}
		return nil
	}
	return r.findHistory("input")
}

func (responsesAPI) replyItems(o Options, parts []wire.Part) []wire.JSON {
	items := raws(parts)
	if !o.Stored {
		items = slices.DeleteFunc(items, responses.NeedsStore)
	}
	for len(items) > 0 && wire.TypeOf(items[len(items)-1]) == "reasoning" {
		items = items[:len(items)-1]
	}
	return items
}

// blankScreen is a screenshot of one pixel, for a computer's call that has not run.
const blankScreen = `{"type":"computer_screenshot","image_url":"data:image/png;base64,` +
	`iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg=="}`

// Result gives the result of a built-in tool's call the shape that this tool has, as yet
// without a text.
func (api responsesAPI) Result(call wire.Part, r llm.Result) wire.JSON {
	item := wire.ObjectOf(scan.Of(api.Codec.Result(call, r)))
	status, exit := "completed", 0
	if r.IsError {
		status, exit = "failed", 1
	}
	switch wire.TypeOf(call.Raw) {
	case "local_shell_call":
		item.Set("id", wire.Quote(call.Call.ID))
	case "apply_patch_call":
		item.Set("status", wire.Quote(status))
	case "shell_call":
		item.Set("output", wire.Format(`[{"stdout":"","stderr":"","outcome":{"type":"exit","exit_code":%s}}]`, wire.Number(exit)))
	case "computer_call":
		item.Set("output", wire.JSON(blankScreen))
		item.Set("acknowledged_safety_checks", wire.Get(call.Raw, "pending_safety_checks").Raw)
	case "tool_search_call":
		item.Set("type", wire.Quote("tool_search_output"))
		item.Set("execution", wire.Quote("client"))
		item.Set("tools", wire.Array())
		item.Set("output", nil)
	}
	return item.JSON()
}

func (api responsesAPI) amend(result wire.JSON, a Amendment) []wire.JSON {
	outputs := wire.Elements(wire.Get(result, "output"))
	switch kind := wire.TypeOf(result); {
	case kind == "shell_call_output" && len(outputs) > 0:
		if a.Text != nil {
			outputs = []wire.JSON{wire.With(outputs[len(outputs)-1], "stdout", wire.Quote(""))}
		}
		outputs[len(outputs)-1] = amendText(outputs[len(outputs)-1], "stderr", "", a)
		return []wire.JSON{wire.With(result, "output", wire.Array(outputs...))}
	case kind == "shell_call_output", kind == "computer_call_output", kind == "tool_search_output":
		// These have no place for a text.
		said := llm.Result{Text: *cmp.Or(a.Text, new("")), Notice: a.Notice}.Content()
		return []wire.JSON{result, api.UserItem(cmp.Or(said, wire.NoText), nil)}
	}
	return []wire.JSON{amendText(result, "output", "input_text", a)}
}

// note owes the client the events that finish an item which it has seen begin.
func (responsesAPI) note(s *stream, event scan.Value, raw []byte) {
	if response := event.Get("response"); response.Kind() == '{' {
		s.latest = bytes.Clone(response.Raw)
	}
	index := event.Get("output_index")
	isCall := part.Has(new(part.Reader).Read(event.Get("item")).Parts, part.Call)
	switch {
	case s.holding && (isCall || !index.Given() || index.Count() >= s.started):
		return
	case s.holding:
		s.owed = append(s.owed, raw...)
	case event.Get("type").Text() == "response.output_item.added":
		s.started++
	}
	s.sequence = max(s.sequence, event.Get("sequence_number").Count())
}

func (responsesAPI) sent(_ *stream, parts []wire.Part, i int) bool {
	return !slices.ContainsFunc(parts[:i+1], func(p wire.Part) bool { return p.Call != nil })
}

// keepAlive is an event and no comment, because Codex takes comments for silence.
func (responsesAPI) keepAlive(s *stream) []byte {
	response := wire.With(wire.With(s.latest, "status", wire.Quote("in_progress")), "output", wire.Array())
	event := wire.Format(`{"type":"response.in_progress","sequence_number":%s,"response":%s}`, wire.Number(s.sequence), response)
	return appendEvent(nil, "response.in_progress", event)
}

func (responsesAPI) textPart(text string) wire.Part {
	return wire.Part{Raw: wire.With(responses.OutputMessage(text), "id", wire.Quote("msg_"+runid.New())), Text: text}
}

func (responsesAPI) spaced(p wire.Part, _ string) wire.Part {
	pieces := wire.Elements(wire.Get(p.Raw, "content"))
	if len(pieces) == 0 || wire.TypeOf(pieces[0]) != "output_text" {
		return p
	}
	pieces[0] = spacedText(pieces[0], "text", wire.Get(pieces[0], "text").Text(), 0)
	return wire.Part{Raw: wire.With(p.Raw, "content", wire.Array(pieces...)), Text: paragraph + p.Text}
}

func (responsesAPI) envelope(model string) wire.JSON {
	return wire.Format(`{"id":%s,"object":"response","created_at":%s,"model":%s,"status":"in_progress","output":[],`+
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0,`+
		`"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}}`,
		wire.Quote("resp_"+runid.New()), wire.Number(int(time.Now().Unix())), wire.Quote(model))
}

func (responsesAPI) body(j *Joint) wire.JSON {
	response := j.response("usage", "output_tokens", "total_tokens")
	response.Set("output_text", nil)
	if j.ending == nil || j.ending.Stop == "" {
		response.Set("status", wire.Quote("completed"))
		response.Set("incomplete_details", null)
	}
	response.Set("output", wire.Array(raws(j.parts)...))
	return response.JSON()
}

func writeNumbered(j *Joint, event wire.JSON) {
	j.sequence++
	writeTyped(j, wire.With(event, "sequence_number", wire.Number(j.sequence)))
}

func (responsesAPI) writeOpening(j *Joint) {
	j.sequence = -1
	writeNumbered(j, wire.Format(`{"type":"response.created","response":%s}`, j.first))
}

func (responsesAPI) writePart(j *Joint, p wire.Part) {
	index, item := wire.Number(j.started), scan.Of(p.Raw)
	j.started++
	write := func(name, members string, values ...wire.JSON) {
		event := wire.With(wire.Format("{"+members+"}", values...), "type", wire.Quote("response."+name))
		event = wire.With(event, "output_index", index)
		if !strings.HasPrefix(name, "output_item.") {
			event = wire.With(event, "item_id", item.Get("id").Raw)
		}
		writeNumbered(j, event)
	}
	switch args := wire.Quote(item.Get("arguments").Text()); item.Get("type").Text() {
	case "message":
		write("output_item.added", `"item":%s`, wire.With(p.Raw, "content", wire.Array()))
		for i, piece := range wire.Elements(item.Get("content")) {
			if wire.TypeOf(piece) != "output_text" {
				write("content_part.added", `"content_index":%s,"part":%s`, wire.Number(i), piece)
			} else {
				text := wire.Quote(wire.Get(piece, "text").Text())
				write("content_part.added", `"content_index":%s,"part":%s`, wire.Number(i), wire.With(piece, "text", wire.Quote("")))
				write("output_text.delta", `"content_index":%s,"delta":%s,"logprobs":[]`, wire.Number(i), text)
				write("output_text.done", `"content_index":%s,"text":%s,"logprobs":[]`, wire.Number(i), text)
			}
			write("content_part.done", `"content_index":%s,"part":%s`, wire.Number(i), piece)
		}
	case "function_call":
		write("output_item.added", `"item":%s`, wire.With(p.Raw, "arguments", wire.Quote("")))
		write("function_call_arguments.delta", `"delta":%s`, args)
		write("function_call_arguments.done", `"name":%s,"arguments":%s`, wire.Quote(p.Call.Name), args)
	default:
		write("output_item.added", `"item":%s`, p.Raw)
	}
	write("output_item.done", `"item":%s`, p.Raw)
}

func (api responsesAPI) writeClosing(j *Joint) {
	body, name := api.body(j), "response.completed"
	if wire.Get(body, "status").Text() == "incomplete" {
		name = "response.incomplete"
	}
	writeNumbered(j, wire.Format(`{"type":%s,"response":%s}`, wire.Quote(name), body))
}
