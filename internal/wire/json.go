package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
	"github.com/agentfsm/agentfsm/llm"
)

// JSON is an encoded value. Where a member can be left out, nil stands for that.
type JSON = jsontext.Value

// lenient accepts invalid UTF-8, lone surrogates and duplicate names.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Compact returns a value in one spelling, however it was spaced and escaped.
func Compact(value JSON) (JSON, error) { return json.Marshal(value, lenient) }

// Quote returns s as a JSON string, with U+FFFD in place of invalid UTF-8.
func Quote(s string) JSON {
	quoted, _ := jsontext.AppendQuote(nil, s) // the only error is for invalid UTF-8
	return quoted
}

// Number returns n as JSON.
func Number(n int) JSON { return strconv.AppendInt(nil, int64(n), 10) }

// Optional encodes a setting, and returns nil if it is not set.
func Optional[T string | int | bool | *int64 | *float64](setting T) JSON {
	var unset T
	if setting == unset {
		return nil
	}
	encoded, _ := json.Marshal(setting, lenient) // only a temperature can fail, and that has been checked
	return encoded
}

// Format fills values into a template.
func Format(template string, values ...JSON) JSON {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = []byte(value)
	}
	return fmt.Appendf(nil, template, args...)
}

// Array returns an array of elements.
func Array(elements ...JSON) JSON {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + len(",")
	}
	out := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

// Elements returns the elements of an array.
func Elements(array scan.Value) (elements []JSON) {
	for _, element := range array.Elements() {
		elements = append(elements, element.Raw)
	}
	return elements
}

// Get returns a member of an object.
func Get(object JSON, name string) scan.Value { return scan.Of(object).Get(name) }

// TypeOf returns what an object's member "type" says.
func TypeOf(object JSON) string { return Get(object, "type").Text() }

// With returns an object with one member set. The others keep their order and their bytes.
func With(object JSON, name string, value JSON) JSON {
	o := ObjectOf(scan.Of(object))
	o.Set(name, value)
	return o.JSON()
}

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

// Base64 returns an attachment's data as the APIs take it.
func Base64(a llm.Attachment) JSON { return Quote(base64.StdEncoding.EncodeToString(a.Data)) }

// DataURL returns an attachment as a URL.
func DataURL(a llm.Attachment) JSON {
	return Quote("data:" + a.MediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data))
}

// FileName returns a PDF's name, which OpenAI insists on.
func FileName(a llm.Attachment) JSON { return Quote(cmp.Or(a.Name, "document.pdf")) }
