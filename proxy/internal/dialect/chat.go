package dialect

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentfsm/agentfsm/internal/base/runid"
	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/internal/wire/chat"
)

// chatAPI is Chat Completions.
type chatAPI struct {
	chat.Codec
	chatLike
}

// chatLike is for the APIs in which a reply is one message with a text and calls.
type chatLike struct{ usual }

func (chatAPI) read(r *Request) error {
	if r.body.Get("n").Count() > 1 {
		return errSeveral
	}
	r.Fixed = isTyped(r.body.Get("response_format"))
	r.lacksUsage = r.Stream && !r.body.Get("stream_options").Get("include_usage").True()
	r.idless = r.body.Get("functions").Given()
	return r.findHistory("messages")
}

var errSeveral = errors.New("it asks for several choices")

// chatMessage makes one message of parts.
func chatMessage(parts []wire.Part) wire.JSON {
	var message wire.Object
	message.Merge(scan.Of([]byte(`{"role":"assistant","content":null}`)))
	var texts []string
	for _, p := range parts {
		if p.IsCall() {
			message.Grow("tool_calls", scan.Of(wire.Array(p.Raw)))
		} else {
			message.GrowAll(scan.Of(p.Raw))
			texts = append(texts, p.Text)
		}
	}
	// A content can be a list, or be missing beside a refusal.
	if text := strings.Join(texts, ""); text != "" && (len(texts) > 1 || !message.Get("content").Given()) {
		message.Set("content", wire.Quote(text))
	}
	return message.JSON()
}

func (chatLike) replyItems(_ Options, parts []wire.Part) []wire.JSON {
	legal := slices.Clone(parts)
	for i, p := range parts {
		// Some servers fail for good once a history holds arguments that are no JSON.
		if p.IsCall() && wire.TypeOf(p.Raw) == "function" {
			legal[i].Raw = withArguments(p.Raw, wire.Arguments(p.Call.Args))
		}
	}
	return []wire.JSON{chatMessage(legal)}
}

// note owes the client each event that is held back, but for its calls and its ending.
func (chatAPI) note(s *stream, event scan.Value, _ []byte) {
	if !s.holding {
		return
	}
	first := event.Get("choices").First()
	delta := wire.ObjectOf(first.Either("delta", "message"), "tool_calls", "function_call")
	if len(delta) > 0 {
		choice := wire.ObjectOf(first, "message")
		choice.Set("delta", delta.JSON())
		choice.Set("finish_reason", null)
		s.owed = appendEvent(s.owed, "", wire.With(wire.With(event.Raw, "usage", nil), "choices", wire.Array(choice.JSON())))
	}
}

func (chatAPI) keepAlive(*stream) []byte { return []byte(": agentfsm is at work\n\n") }

func (chatLike) textPart(text string) wire.Part {
	return wire.Part{Raw: wire.With(nil, "content", wire.Quote(text)), Text: text}
}

func (chatLike) spaced(p wire.Part, earlier string) wire.Part {
	return wire.Part{Raw: spacedText(p.Raw, "content", p.Text, utf8.RuneCountInString(earlier)), Text: paragraph + p.Text}
}

func (chatAPI) envelope(model string) wire.JSON {
	return wire.Format(`{"id":%s,"object":"chat.completion","created":%s,"model":%s,"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`,
		wire.Quote("chatcmpl-"+runid.New()), wire.Number(int(time.Now().Unix())), wire.Quote(model))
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

func (chatAPI) body(j *Joint) wire.JSON { return chatEnding(j, "message", chatMessage(j.parts)) }

func writeChunk(j *Joint, chunk wire.JSON) {
	j.events = appendEvent(j.events, "", wire.With(chunk, "object", wire.Quote("chat.completion.chunk")))
}

func (api chatAPI) writeOpening(j *Joint) {
	api.writePart(j, wire.Part{Raw: wire.JSON(`{"role":"assistant","content":""}`)})
}

func (chatAPI) writePart(j *Joint, p wire.Part) {
	delta := p.Raw
	if p.IsCall() {
		delta = wire.Format(`{"tool_calls":[%s]}`, wire.With(p.Raw, "index", wire.Number(j.started)))
		j.started++
	}
	choices := wire.Format(`[{"index":0,"delta":%s,"finish_reason":null}]`, delta)
	writeChunk(j, wire.With(wire.With(j.first, "choices", choices), "usage", nil))
}

func (chatAPI) writeClosing(j *Joint) {
	writeChunk(j, chatEnding(j, "delta", wire.JSON("{}")))
	j.events = appendEvent(j.events, "", []byte("[DONE]"))
}
