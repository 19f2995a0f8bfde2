package drawing

import (
	"image"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// Label is the text on an arrow or in a box.
type Label []Line

// Line is a line of a label. Text from users goes through [Text] or [ShortName] first.
type Line struct {
	Kind lineKind
	Text string
}

type lineKind string

// The kinds of line, by their classes in a picture.
const (
	EdgeLine    lineKind = "name"
	GuardLine   lineKind = "guards"
	VerdictLine lineKind = "verdict"
)

// Text returns a line of any text, which may be long: pictures wrap it.
func Text(kind lineKind, s string) Line { return Line{kind, shorten(s, 240)} }

// ShortName makes a name fit to be one of several in a line.
func ShortName(name string) string { return shorten(name, 32) }

// shorten also drops what XML cannot hold.
func shorten(s string, limit int) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(text.Brief(s, limit))
}

// Wrap breaks each line that is wider than so many columns, between words where it can.
func (label Label) Wrap(columns int) (wrapped Label) {
	for _, l := range label {
		for text.Columns(l.Text) > columns {
			head := text.Head(l.Text, columns)
			for text.Columns(head) > columns {
				head = text.Head(head, len([]rune(head))-1)
			}
			if i := strings.LastIndexAny(head, " ._/("); i > len(head)/3 {
				head = head[:i+1]
			}
			wrapped = append(wrapped, Line{l.Kind, strings.TrimRight(head, " ")})
			l.Text = strings.TrimLeft(l.Text[len(head):], " ")
		}
		wrapped = append(wrapped, l)
	}
	return wrapped
}

// size returns the room that a label needs in a picture.
func (label Label) size() image.Point {
	widest := 0
	for _, l := range label {
		widest = max(widest, text.Columns(l.Text))
	}

	return image.Pt(int(float64(widest)*charWidth)+3, len(label)*lineHeight)
}
