package wire

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentfsm/agentfsm/internal/base/scan"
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

// OptionalArray is [Array], but returns nil if there is no element.
func OptionalArray(elements []JSON) JSON {
	if len(elements) == 0 {
		return nil
	}
	return Array(elements...)
}

// Elements returns the elements of an array.
func Elements(array scan.Value) (elements []JSON) {
	for _, element := range array.Elements() {
		elements = append(elements, element.Raw)
	}
	return elements
}

// Map returns an object or an array with each of its values converted. Any other value
// stays as it is.
func Map(v scan.Value, convert func(scan.Value) JSON) JSON {
	var members Object
	var elements []JSON
	for inner := range v.Each {
		members = append(members, Member{string(inner.Key), convert(inner)})
		elements = append(elements, members[len(members)-1].Value)
	}
	switch v.Kind() {
	case '{':
		return members.JSON()
	case '[':
		return Array(elements...)
	}
	return v.Raw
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

// Joined returns an object with the members of one and then those of another.
func Joined(object, more JSON) JSON {
	if more == nil {
		return object
	}
	return append(ObjectOf(scan.Of(object)), ObjectOf(scan.Of(more))...).JSON()
}
