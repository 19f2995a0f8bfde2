package wire

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object that keeps the order of its members. A map would
// reorder them, and break the provider's prompt cache.
type Object []Member

// Member is one member of an [Object].
type Member struct {
	Name  string
	Value jsontext.Value
}

// Marshal encodes v, with U+FFFD in place of invalid UTF-8. Raw values come out
// the same however they were spaced and escaped.
func Marshal(v any) (jsontext.Value, error) {
	return json.Marshal(v, Lenient, json.Deterministic(true))
}

// ObjectOf encodes a struct and returns its members.
func ObjectOf(v any) (Object, error) {
	data, err := Marshal(v)
	if err != nil {
		return nil, err
	}
	var o Object
	err = Unmarshal(data, &o)
	return o, err
}

// Quote returns s as a JSON string.
func Quote(s string) jsontext.Value {
	// The only error is for invalid UTF-8, which is replaced all the same.
	quoted, _ := jsontext.AppendQuote(nil, s)
	return quoted
}

// Strings makes an object of names and string values, which it takes in turn.
func Strings(pairs ...string) Object {
	var o Object
	for pair := range slices.Chunk(pairs, 2) {
		o = append(o, Member{pair[0], Quote(pair[1])})
	}
	return o
}

// Array encodes objects that hold only what this package has encoded.
func Array(objects []Object) jsontext.Value {
	data, _ := Marshal(objects) // their values are valid
	return data
}

// Get returns the value of a member, or nil if it is absent or null.
func (o Object) Get(name string) jsontext.Value {
	for _, m := range slices.Backward(o) {
		if m.Name == name {
			if m.Value.Kind() == 'n' {
				return nil
			}
			return m.Value
		}
	}
	return nil
}

// Text returns a member as a [String] reads it.
func (o Object) Text(name string) string {
	var s String
	if value := o.Get(name); value != nil {
		_ = Unmarshal(value, &s) // any valid value is a String
	}
	return string(s)
}

// Set replaces a member where it stands, or adds it at the end.
func (o *Object) Set(name string, value jsontext.Value) {
	for i, m := range slices.Backward(*o) {
		if m.Name == name {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{name, value})
}

// Delete removes a member.
func (o *Object) Delete(name string) {
	*o = slices.DeleteFunc(*o, func(m Member) bool { return m.Name == name })
}

// MarshalJSONTo implements [json.MarshalerTo].
func (o Object) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := enc.WriteToken(jsontext.String(m.Name)); err != nil {
			return err
		}
		if err := enc.WriteValue(m.Value); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (o *Object) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*o = nil
	token, err := dec.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != '{' {
		return fmt.Errorf("want an object, not %v", token.Kind())
	}
	for dec.PeekKind() != '}' {
		if token, err = dec.ReadToken(); err != nil {
			return err
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		*o = append(*o, Member{name, value.Clone()})
	}
	_, err = dec.ReadToken()
	return err
}
