package wire

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
)

// Object is a JSON object that keeps the order of its members. A map would reorder
// them, and break the provider's prompt cache.
type Object []Member

// Member is one member of an [Object].
type Member struct {
	Name  string
	Value JSON
}

// ObjectOf returns the members of an object, but for those named.
func ObjectOf(v scan.Value, except ...string) (o Object) {
	for _, member := range v.Members() {
		if name := string(member.Key); !slices.Contains(except, name) {
			o = append(o, Member{name, member.Raw})
		}
	}
	return o
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}

// Get returns a member.
func (o Object) Get(name string) scan.Value {
	if i := o.index(name); i >= 0 {
		return scan.Of(o[i].Value)
	}
	return scan.Value{}
}

// Set replaces a member where it stands, or adds it at the end.
func (o *Object) Set(name string, value JSON) {
	at := o.index(name)
	*o = slices.DeleteFunc(*o, func(m Member) bool { return m.Name == name })
	if at < 0 {
		at = len(*o)
	}
	if value != nil {
		*o = slices.Insert(*o, at, Member{name, value})
	}
}

// Merge sets each member that another object gives a value.
func (o *Object) Merge(other scan.Value) {
	for _, member := range other.Members() {
		if member.Given() || o.index(string(member.Key)) < 0 {
			o.Set(string(member.Key), bytes.Clone(member.Raw))
		}
	}
}

// textMembers name the strings that servers send in pieces.
var textMembers = []string{"content", "text", "refusal", "thinking", "signature", "reasoning", "reasoning_content", "summary"}

// Grow takes the next piece of a member. Texts and lists are added to, in place, and
// anything else is replaced. All of o's members must have come through Grow or Merge.
func (o *Object) Grow(name string, piece scan.Value) {
	at := o.index(name)
	var old JSON
	if at >= 0 {
		old = (*o)[at].Value
	}
	same := old.Kind() == piece.Kind()
	switch {
	case piece.Raw == nil, old != nil && !piece.Given():
	case same && piece.Kind() == '"' && slices.Contains(textMembers, name):
		(*o)[at].Value = append(old[:len(old)-1], piece.Raw[1:]...)
	case same && piece.Kind() == '[' && len(piece.Elements()) == 0:
	case same && piece.Kind() == '[' && len(bytes.TrimSpace(old[1:len(old)-1])) > 0:
		old[len(old)-1] = ','
		(*o)[at].Value = append(old, piece.Raw[1:]...)
	default:
		o.Set(name, bytes.Clone(piece.Raw))
	}
}

// GrowAll is [Object.Grow] for each member of a piece, but for those named.
func (o *Object) GrowAll(piece scan.Value, except ...string) {
	for _, member := range piece.Members() {
		if name := string(member.Key); !slices.Contains(except, name) {
			o.Grow(name, member)
		}
	}
}

// JSON encodes o.
func (o Object) JSON() JSON {
	size := len("{}")
	for _, m := range o {
		size += len(m.Name) + len(`"":,`) + len(m.Value)
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, m.Name) // as in Quote
		out = append(append(out, ':'), m.Value...)
	}
	return append(out, '}')
}

// Optional is [Object.JSON], but returns nil if o has no member.
func (o Object) Optional() JSON {
	if len(o) == 0 {
		return nil
	}
	return o.JSON()
}
