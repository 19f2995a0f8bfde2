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
	Span   *[2]int `json:"text,omitzero"` // byte offsets
	IsCall bool    `json:"call,omitzero"`
	// Fields are all of an opaque element, or what else came with a text or call.
	Fields JSON `json:"fields,omitzero"`

	// [LayoutOf] fills in what the piece points at.
	Text string   `json:"-"`
	Call llm.Call `json:"-"`
}

// Opaque reports whether p is neither text nor a call.
func (p Piece) Opaque() bool { return p.Span == nil && !p.IsCall }

// Blank reports whether p is a text that says nothing.
func (p Piece) Blank() bool { return p.Span != nil && Blank(p.Text) }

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
	b.Pieces = append(b.Pieces, Piece{Span: &[2]int{from, b.text.Len()}, Fields: kept.Optional()})
}

// AddCall adds a call, with the fields that go back with it.
func (b *LayoutBuilder) AddCall(raw JSON, call llm.Call, kept Object) {
	b.parts = append(b.parts, Part{Raw: raw, Call: &call})
	b.Pieces = append(b.Pieces, Piece{IsCall: true, Fields: kept.Optional()})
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
		plain = plain && p.Fields == nil && (p.IsCall || i == 0)
	}
	if !plain {
		data, _ := json.Marshal(b.Layout, lenient) // its fields are from a response that has been checked
		r.Payload = NewPayload(api, data)
	}
	return r
}

// LayoutOf returns the layout in a reply's payload. If there is none, or the text or
// calls were edited so that it no longer fits, it is the text and then the calls.
func LayoutOf(m llm.Message) Layout {
	var l Layout
	if m.Payload != nil && json.Unmarshal(m.Payload.Data, &l, lenient) == nil && l.fill(m) {
		return l
	}
	l = Layout{}
	if !Blank(m.Text) {
		l.Pieces = append(l.Pieces, Piece{Span: &[2]int{0, len(m.Text)}, Text: m.Text})
	}
	for _, c := range m.Calls {
		l.Pieces = append(l.Pieces, Piece{IsCall: true, Call: c})
	}
	return l
}

// fill gives each piece its text or call, and reports whether they make up m.
func (l Layout) fill(m llm.Message) bool {
	end, calls := 0, m.Calls
	for i, p := range l.Pieces {
		switch {
		case p.Opaque():
		case p.Span == nil && len(calls) > 0:
			l.Pieces[i].Call = calls[0]
			calls = calls[1:]
		case p.IsCall || p.Span[0] < end || p.Span[1] < p.Span[0] || p.Span[1] > len(m.Text):
			return false
		case !Blank(m.Text[end:p.Span[0]]) || !utf8.ValidString(m.Text[p.Span[0]:p.Span[1]]):
			return false
		default:
			end = p.Span[1]
			l.Pieces[i].Text = m.Text[p.Span[0]:end]
		}
	}
	return end == len(m.Text) && len(calls) == 0
}
