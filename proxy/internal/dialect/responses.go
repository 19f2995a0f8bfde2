package dialect

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/part"
	"github.com/agentfsm/agentfsm/internal/wire/responses"
	"github.com/agentfsm/agentfsm/llm"
)

// responsesAPI is OpenAI's Responses.
var responsesAPI = &API{
	Codec: builtInResults{}, HaltStatus: http.StatusBadRequest, StreamType: eventStream, history: "input", numbersParts: true,
	read: readResponses, requiringCall: requiringChoice, replyItems: responsesItems, amend: amendOutput,
	text: outputMessage, spaced: spacedMessage, body: responsesBody, errorBody: commonError,
	envelope: `{"id":"resp_%s","object":"response","created_at":%[3]s,"model":%[2]s,"status":"in_progress","output":[],` +
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0,` +
		`"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}}`,

	note: noteResponsesEvent, keepAlive: inProgress, writePart: writeItem, writeClosing: writeResponsesClosing,
	writeOpening: func(j *Joint) { writeNumbered(j, wire.Format(`{"type":"response.created","response":%s}`, j.first)) },
}

func readResponses(r *Request) error {
	if r.body.Get("conversation").Given() || r.body.Get("background").True() {
		return ErrServerHistory
	}
	r.Previous = r.body.Get("previous_response_id").Text()
	r.Stored = string(r.body.Get("store").Raw) != "false"
	r.Upkeep = r.body.Get("prompt_cache_options").Get("prewarm").True()
	r.Fixed = isTyped(r.body.Get("text").Get("format"))
	return nil
}

func responsesItems(o Options, parts []wire.Part) []wire.JSON {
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

// builtInResults also answers the calls of built-in tools, which only a client offers.
type builtInResults struct{ responses.Codec }

// Result has the shape that its tool has, as yet without a text.
func (c builtInResults) Result(call wire.Part, r llm.Result) wire.JSON {
	item := wire.ObjectOf(scan.Of(c.Codec.Result(call, r)))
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

func amendOutput(result wire.JSON, a Amendment) []wire.JSON {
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
		return []wire.JSON{result, responses.Codec{}.UserItem(cmp.Or(said, wire.NoText), nil)}
	}
	return []wire.JSON{amendText(result, "output", "input_text", a)}
}

// noteResponsesEvent owes the client the events that finish an item which it has seen begin.
func noteResponsesEvent(j *Joint, event scan.Value) {
	if response := event.Get("response"); response.Kind() == '{' {
		j.first = bytes.Clone(response.Raw)
	}
	index := event.Get("output_index")
	isCall := part.Has(new(part.Reader).Read(event.Get("item")).Parts, part.Call)
	switch {
	case j.holding && (isCall || !index.Given() || index.Count() >= j.started):
		return
	case j.holding:
		j.write(event.Raw)
	case index.Given():
		j.started = max(j.started, index.Count()+1)
	case event.Has("item", "delta"):
		j.unnumbered = true
	}
	j.sequence = max(j.sequence, event.Get("sequence_number").Count()+1)
}

// inProgress is an event and no comment, because Codex takes comments for silence.
func inProgress(j *Joint) []byte {
	response := wire.With(wire.With(j.first, "status", wire.Quote("in_progress")), "output", wire.Array())
	return event(wire.Format(`{"type":"response.in_progress","sequence_number":%s,"response":%s}`, wire.Number(max(j.sequence-1, 0)), response))
}

func outputMessage(text string) wire.JSON {
	return wire.With(responses.OutputMessage(text), "id", wire.Quote("msg_"+runid.New()))
}

func spacedMessage(p wire.Part, _ string) wire.JSON {
	pieces := wire.Elements(wire.Get(p.Raw, "content"))
	if len(pieces) == 0 || wire.TypeOf(pieces[0]) != "output_text" {
		return p.Raw
	}
	pieces[0] = spacedText(pieces[0], "text", wire.Get(pieces[0], "text").Text(), 0)
	return wire.With(p.Raw, "content", wire.Array(pieces...))
}

func responsesBody(j *Joint) wire.JSON {
	response := j.response("usage", "output_tokens", "total_tokens")
	response.Set("output_text", nil)
	if j.ending.Stop == "" {
		response.Set("status", wire.Quote("completed"))
		response.Set("incomplete_details", null)
	}
	response.Set("output", wire.Array(raws(j.parts)...))
	return response.JSON()
}

func writeNumbered(j *Joint, event wire.JSON) {
	j.write(wire.With(event, "sequence_number", wire.Number(j.sequence)))
	j.sequence++
}

func writeItem(j *Joint, p wire.Part) {
	index, item := j.nextIndex(), scan.Of(p.Raw)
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

func writeResponsesClosing(j *Joint) {
	body, name := responsesBody(j), "response.completed"
	if wire.Get(body, "status").Text() == "incomplete" {
		name = "response.incomplete"
	}
	writeNumbered(j, wire.Format(`{"type":%s,"response":%s}`, wire.Quote(name), body))
}
