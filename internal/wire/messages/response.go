package messages

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// response keeps its blocks whole, since those that it does not know go back too.
type response struct {
	Type       wire.String    `json:"type"`
	Error      jsontext.Value `json:"error"`
	Content    []wire.Object  `json:"content"`
	StopReason wire.String    `json:"stop_reason"`
	Usage      Usage          `json:"usage"`
}

// Decode implements [wire.Codec].
func (Codec) Decode(body []byte, limit int) (llm.Reply, error) {
	var r response
	switch err := wire.Unmarshal(body, &r); {
	case err != nil:
		return llm.Reply{}, wire.Malformed(err)
	case r.Type == "error" || wire.IsFault(r.Error):
		return llm.Reply{}, wire.ParseFault(body)
	case r.Type != "message" && r.Content == nil:
		return llm.Reply{}, wire.ErrForeign
	}
	return r.reply(limit)
}

func (r *response) reply(limit int) (llm.Reply, error) {
	if err := wire.Spoilt(string(r.StopReason), r.Usage.Usage()); err != nil {
		return llm.Reply{}, err
	}
	reply := llm.Reply{Stop: wire.Stop(string(r.StopReason)), Usage: r.Usage.Usage()}
	layout := wire.Layout{Paused: reply.Stop == llm.Paused}
	var text strings.Builder
	for _, b := range r.Content {
		var p wire.Piece
		switch b.Text("type") {
		case "":
			continue
		case "text":
			from := text.Len()
			text.WriteString(b.Text("text"))
			p.Text = &[2]int{from, text.Len()}
			if citations := b.Get("citations"); len(citations) > len("[]") {
				p.Fields.Set("citations", citations)
			}
		case "tool_use":
			reply.Calls = append(reply.Calls, llm.Call{ID: b.Text("id"), Name: b.Text("name"), Args: b.Text("input")})
			p.Call = true
			// A call from the server's code execution must name it again.
			var caller wire.Object
			if wire.Unmarshal(b.Get("caller"), &caller) == nil && caller.Text("type") != "direct" {
				p.Fields.Set("caller", b.Get("caller"))
			}
		default:
			p.Fields = b
		}
		layout.Pieces = append(layout.Pieces, p)
	}
	reply.Text = text.String()
	var err error
	if reply.Payload, err = layout.Payload(API); err != nil {
		return llm.Reply{}, err
	}
	return wire.Complete(reply, reply.Usage.Output, limit), nil
}
