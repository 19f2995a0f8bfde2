package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/wire"
	"github.com/agentfsm/agentfsm/llm"
)

// betweenMessages joins the messages of one reply, such as a commentary and the
// final answer.
const betweenMessages = "\n\n"

type response struct {
	Object     wire.String      `json:"object"`
	Status     wire.String      `json:"status"`
	Error      jsontext.Value   `json:"error"`
	Output     []jsontext.Value `json:"output"`
	Usage      *Usage           `json:"usage"`
	Incomplete struct {
		Reason wire.String `json:"reason"`
	} `json:"incomplete_details"`
}

// Decode implements [wire.Codec].
func (Codec) Decode(body []byte, limit int) (llm.Reply, error) {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return llm.Reply{}, wire.Malformed(err)
	}
	if r.Output == nil && r.Object != "response" && !wire.IsFault(r.Error) {
		return llm.Reply{}, wire.ErrForeign
	}
	return r.reply(limit)
}

func (r *response) reply(limit int) (llm.Reply, error) {
	if wire.IsFault(r.Error) {
		return llm.Reply{}, wire.ParseFault(r.Error)
	}
	if r.Status != "" && r.Status != "completed" && r.Status != "incomplete" {
		return llm.Reply{}, &wire.Fault{Message: "the response has the status " + string(r.Status)}
	}
	if err := wire.Spoilt(string(r.Incomplete.Reason), r.Usage.Usage()); err != nil {
		return llm.Reply{}, err
	}
	b := builder{reply: llm.Reply{Stop: Stop(string(r.Status), string(r.Incomplete.Reason)), Usage: r.Usage.Usage()}}
	for _, raw := range r.Output {
		if err := b.add(raw); err != nil {
			return llm.Reply{}, wire.Malformed(err)
		}
	}
	if !slices.ContainsFunc(b.layout.Pieces, wire.Piece.Opaque) {
		for i := range b.layout.Pieces {
			b.layout.Pieces[i].Fields.Delete("id") // there is nothing to tie them to
		}
	}
	payload, err := b.layout.Payload(API)
	if err != nil {
		return llm.Reply{}, err
	}
	b.reply.Text, b.reply.Payload = b.text.String(), payload
	return wire.Complete(b.reply, b.reply.Usage.Output, limit), nil
}

type builder struct {
	reply  llm.Reply
	text   strings.Builder
	layout wire.Layout
}

func (b *builder) add(raw jsontext.Value) error {
	var it Item
	var fields wire.Object
	if err := cmp.Or(wire.Unmarshal(raw, &it), wire.Unmarshal(raw, &fields)); err != nil {
		return err
	}
	var p wire.Piece
	keep := func(names ...string) {
		for _, name := range names {
			if fields.Text(name) != "" {
				p.Fields.Set(name, fields.Get(name))
			}
		}
	}
	switch {
	case it.IsMessage():
		if b.text.Len() > 0 && it.Text() != "" {
			b.text.WriteString(betweenMessages)
		}
		from := b.text.Len()
		b.text.WriteString(it.Text())
		p.Text = &[2]int{from, b.text.Len()}
		keep("id", "phase")
		if refuses(fields.Get("content")) {
			b.reply.Stop = llm.Refusal
		}
	case it.IsCall():
		b.reply.Calls = append(b.reply.Calls, it.Call())
		p.Call = true
		if it.Type == "function_call" {
			keep("id", "namespace")
		}
		if it.Status == "incomplete" {
			b.reply.Stop = cmp.Or(b.reply.Stop, llm.CutOff)
		}
	case it.Type == "":
		return nil
	default:
		p.Fields = fields
	}
	b.layout.Pieces = append(b.layout.Pieces, p)
	return nil
}

func refuses(content jsontext.Value) bool {
	var parts []wire.Object
	return wire.Unmarshal(content, &parts) == nil &&
		slices.ContainsFunc(parts, func(p wire.Object) bool { return p.Text("type") == "refusal" })
}
