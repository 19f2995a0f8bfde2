package dialect

import (
	"errors"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
)

// chatAPI is Chat Completions.
var chatAPI = &API{
	Codec: chat.Codec{}, HaltStatus: http.StatusBadRequest, StreamType: eventStream, history: "messages", alternates: true,
	read: readChat, requiringCall: requiringChoice, replyItems: chatItems, amend: amendContent,
	text: chatText, spaced: spacedChatText, errorBody: commonError,
	envelope: `{"id":"chatcmpl-%s","object":"chat.completion","created":%[3]s,"model":%[2]s,"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`,
	body:     func(j *Joint) wire.JSON { return chatEnding(j, "message", chatMessage(j.parts)) },

	note: noteChunk, writePart: writeChatPart, writeClosing: writeChatClosing,
	keepAlive:    func(*Joint) []byte { return []byte(": agentfsm is at work\n\n") },
	writeOpening: func(j *Joint) { writeChatPart(j, wire.Part{Raw: wire.JSON(`{"role":"assistant","content":""}`)}) },
}

var errSeveral = errors.New("it asks for several choices")

func readChat(r *Request) error {
	if r.body.Get("n").Count() > 1 {
		return errSeveral
	}
	r.Fixed = isTyped(r.body.Get("response_format"))
	r.lacksUsage = r.Stream && !r.body.Get("stream_options").Get("include_usage").True()
	r.idless = r.body.Get("functions").Given()
	return nil
}

func requiringChoice(body wire.JSON) wire.JSON {
	if choice := wire.Get(body, "tool_choice"); choice.Given() && choice.Text() != "auto" {
		return body
	}
	return wire.With(body, "tool_choice", wire.Quote("required"))
}

// chatMessage makes one message of parts.
func chatMessage(parts []wire.Part) wire.JSON {
	var message wire.Object
	message.Merge(scan.Of([]byte(`{"role":"assistant","content":null}`)))
	texts := 0
	for _, p := range parts {
		if p.IsCall() {
			message.Grow("tool_calls", scan.Of(wire.Array(p.Raw)))
		} else {
			message.GrowAll(scan.Of(p.Raw))
			texts++
		}
	}
	// A content can be a list, or be missing beside a refusal.
	if text := textOf(parts); text != "" && (texts > 1 || !message.Get("content").Given()) {
		message.Set("content", wire.Quote(text))
	}
	return message.JSON()
}

func chatItems(_ Options, parts []wire.Part) []wire.JSON {
	legal := slices.Clone(parts)
	for i, p := range parts {
		// Some servers fail for good once a history holds arguments that are no JSON.
		if p.IsCall() && wire.TypeOf(p.Raw) == "function" {
			legal[i].Raw = withArguments(p.Raw, wire.Arguments(p.Call.Args))
		}
	}
	return []wire.JSON{chatMessage(legal)}
}

func chatText(text string) wire.JSON { return wire.With(nil, "content", wire.Quote(text)) }

func spacedChatText(p wire.Part, earlier string) wire.JSON {
	return spacedText(p.Raw, "content", p.Text, utf8.RuneCountInString(earlier))
}

// noteChunk owes the client each event that is held back, but for its calls and its ending.
func noteChunk(j *Joint, chunk scan.Value) {
	if !j.holding {
		return
	}
	first := chunk.Get("choices").First()
	if delta := wire.ObjectOf(first.Either("delta", "message"), "tool_calls", "function_call"); len(delta) > 0 {
		writeDelta(j, chunk.Raw, wire.ObjectOf(first, "message"), delta.JSON())
	}
}

// writeDelta writes a chunk that has the members of a response and of a choice, but ends nothing.
func writeDelta(j *Joint, response wire.JSON, choice wire.Object, delta wire.JSON) {
	choice.Set("delta", delta)
	choice.Set("finish_reason", null)
	writeChunk(j, wire.With(wire.With(response, "usage", nil), "choices", wire.Array(choice.JSON())))
}

func writeChunk(j *Joint, chunk wire.JSON) {
	j.write(wire.With(chunk, "object", wire.Quote("chat.completion.chunk")))
}

// chatEnding returns a response or chunk that ends j, with a member set in its choice.
func chatEnding(j *Joint, member string, value wire.JSON) wire.JSON {
	choice := wire.ObjectOf(wire.Get(j.last, "choices").First(), "message")
	choice.Set("index", wire.Number(0))
	choice.Set(member, value)
	choice.Set("finish_reason", j.reason("stop", "tool_calls"))
	response := j.response("usage", "completion_tokens", "total_tokens")
	response.Set("choices", wire.Array(choice.JSON()))
	return response.JSON()
}

func writeChatPart(j *Joint, p wire.Part) {
	delta := p.Raw
	if p.IsCall() {
		delta = wire.Format(`{"tool_calls":[%s]}`, wire.With(p.Raw, "index", j.nextIndex()))
	}
	writeDelta(j, j.first, wire.Object{{Name: "index", Value: wire.Number(0)}}, delta)
}

func writeChatClosing(j *Joint) {
	writeChunk(j, chatEnding(j, "delta", wire.JSON("{}")))
	j.write([]byte("[DONE]"))
}
