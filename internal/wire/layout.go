package wire

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/agentfsm/agentfsm/llm"
)

// Layout is the payload of an API whose replies are ordered lists. It holds what
// a message's text and calls do not, and only points at those.
type Layout struct {
	Pieces []Piece `json:"pieces"`
	Paused bool    `json:"paused,omitzero"`
}

// Piece is one element of a reply: a span of its text, its next call, or else
// something opaque, such as reasoning.
type Piece struct {
	Text *[2]int `json:"text,omitzero"` // byte offsets
	Call bool    `json:"call,omitzero"`
	// Fields are all of an opaque element, or what else came with a text or call.
	Fields JSON `json:"fields,omitzero"`
}

// Opaque reports whether p is neither text nor a call.
func (p Piece) Opaque() bool { return p.Text == nil && !p.Call }

// Span returns p's part of the reply's text.
func (p Piece) Span(text string) string { return text[p.Text[0]:p.Text[1]] }

// LayoutBuilder makes a response of the elements of a reply.
type LayoutBuilder struct {
	Layout
	parts []Part
	text  strings.Builder
}

// AddText adds a text. sep stands between it and any earlier one, and kept holds the
// fields that go back with it.
func (b *LayoutBuilder) AddText(raw JSON, text, sep string, kept Object) {
	if b.text.Len() > 0 && text != "" {
		b.text.WriteString(sep)
	}
	from := b.text.Len()
	b.text.WriteString(text)
	b.parts = append(b.parts, Part{Raw: raw, Text: text})
	b.Pieces = append(b.Pieces, Piece{Text: &[2]int{from, b.text.Len()}, Fields: kept.Optional()})
}

// AddCall adds a call, with the fields that go back with it.
func (b *LayoutBuilder) AddCall(raw JSON, call llm.Call, kept Object) {
	b.parts = append(b.parts, Part{Raw: raw, Call: &call})
	b.Pieces = append(b.Pieces, Piece{Call: true, Fields: kept.Optional()})
}

// AddOpaque adds an element that goes back whole.
func (b *LayoutBuilder) AddOpaque(p Part) {
	b.parts = append(b.parts, p)
	b.Pieces = append(b.Pieces, Piece{Fields: p.Raw})
}

// Response returns the parts with their text and payload. There is no payload if the
// reply is no more than a text and the calls after it.
func (b *LayoutBuilder) Response(api string) *Response {
	r := &Response{Parts: b.parts, Reply: llm.Reply{Text: b.text.String()}}
	plain := !b.Paused
	for i, p := range b.Pieces {
		plain = plain && p.Fields == nil && (p.Call || i == 0)
	}
	if !plain {
		data, _ := json.Marshal(b.Layout, lenient) // its fields are from a response that has been checked
		r.Payload = NewPayload(api, data)
	}
	return r
}

// Layout returns the layout in t's payload. If there is none, or the text or
// calls were edited so that it no longer fits, it is the text and then the calls.
func (t Turn) Layout() Layout {
	var l Layout
	if t.Payload != nil && json.Unmarshal(t.Payload.Data, &l, lenient) == nil && l.fits(t) {
		return l
	}
	l = Layout{}
	if !Blank(t.Text) {
		l.Pieces = append(l.Pieces, Piece{Text: &[2]int{0, len(t.Text)}})
	}
	for range t.Calls {
		l.Pieces = append(l.Pieces, Piece{Call: true})
	}
	return l
}

func (l Layout) fits(t Turn) bool {
	end, calls := 0, 0
	for _, p := range l.Pieces {
		switch {
		case p.Call && p.Text == nil:
			calls++
		case p.Text == nil:
		case p.Call || p.Text[0] < end || p.Text[1] < p.Text[0] || p.Text[1] > len(t.Text):
			return false
		case !Blank(t.Text[end:p.Text[0]]) || !utf8.ValidString(p.Span(t.Text)):
			return false
		default:
			end = p.Text[1]
		}
	}
	return end == len(t.Text) && calls == len(t.Calls)
}
