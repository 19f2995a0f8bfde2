package wire

import (
	"cmp"

	"github.com/agentfsm/agentfsm/llm"
)

// Dialogue is the part of an [Encoder] that lists the turns, for an API whose items
// never change once they are written.
type Dialogue struct {
	Codec Codec
	// Reply returns the items of a reply and of its results. A blank reply is left out.
	Reply func(Turn) []JSON
	// Alternates makes user and assistant take turns, which Mistral's API and many local
	// models' templates insist on.
	Alternates bool
	// TextOnly is set if a result can hold only text, so that the user has to bring
	// its attachments.
	TextOnly bool

	// items are only appended to, so a body that holds them stays whole while it is sent.
	items      []byte
	modelsTurn bool
	err        error
}

// ValidID implements [Encoder] for an API that takes any id.
func (d *Dialogue) ValidID(string) bool { return true }

// Add implements [Encoder].
func (d *Dialogue) Add(turns []Turn) (bool, error) {
	for _, t := range turns {
		if t.Role == llm.User {
			d.user(t.Text, t.Attachments)
		} else {
			d.reply(t)
		}
	}
	return true, d.err
}

// Append adds items that are no turns, such as a system message.
func (d *Dialogue) Append(items ...JSON) {
	for _, item := range items {
		compact, err := Compact(item)
		d.err = cmp.Or(d.err, err)
		if len(d.items) > 0 {
			d.items = append(d.items, ',')
		}
		d.items = append(d.items, compact...)
	}
}

func (d *Dialogue) user(text string, attachments []llm.Attachment) {
	if d.Alternates && d.modelsTurn {
		d.reply(Turn{Role: llm.Assistant, Text: NoReply})
	}
	d.Append(d.Codec.UserItem(text, attachments))
	d.modelsTurn = true
}

func (d *Dialogue) reply(t Turn) {
	if Blank(t.Text) && len(t.Calls) == 0 {
		return
	}
	if !d.modelsTurn {
		d.user(GoOn, nil)
	}
	d.Append(d.Reply(t)...)
	d.modelsTurn = len(t.Calls) > 0
	for _, c := range t.Calls {
		if attachments := c.Result.Attachments(); d.TextOnly && len(attachments) > 0 {
			d.user(OfCall+c.ID, attachments)
		}
	}
}

// Body returns a request of these fields, in which the user or a tool speaks last.
func (d *Dialogue) Body(fields Object) Body {
	var last []byte
	if !d.modelsTurn && len(d.items) > 0 {
		last = []byte(",")
	}
	if !d.modelsTurn {
		last = append(last, d.Codec.UserItem(GoOn, nil)...)
	}
	return Body{Fields: fields, History: [][]byte{[]byte("["), d.items, append(last, ']')}}
}
