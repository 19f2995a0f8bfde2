package scan

import (
	"math"
	"strconv"
)

// The methods here read what servers and recorders really write, whose types are not
// always the documented ones.

// Of returns the value that data starts with, or the zero Value.
func Of(data []byte) Value { return Parse(data, 1) }

// Given reports whether v is present and not null.
func (v Value) Given() bool { return len(v.Raw) > 0 && v.Raw[0] != 'n' }

// Scalar returns what a string says, "" for null, and anything else as it was written.
func (v Value) Scalar() string {
	if kind := v.Kind(); kind == '"' || kind == 'n' {
		return v.Text()
	}
	return string(v.Raw)
}

// True reports whether v is true, also when that is quoted.
func (v Value) True() bool { return string(v.Raw) == "true" || string(v.Raw) == `"true"` }

// Count reads a number of things, also when it is quoted or has a fraction. Anything
// else, and a negative number, is 0.
func (v Value) Count() int {
	if !v.Given() {
		return 0
	}
	if n, err := strconv.Atoi(string(v.Raw)); err == nil {
		return min(max(n, 0), math.MaxInt32) // this takes no memory
	}
	n, err := strconv.ParseFloat(v.Scalar(), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return int(min(n, math.MaxInt32))
}

// Either returns the first of the named members that is given.
func (v Value) Either(keys ...string) Value {
	for _, key := range keys {
		if member := v.Get(key); member.Given() {
			return member
		}
	}
	return Value{}
}

// List returns the elements of an array, or else v alone if it is given.
func (v Value) List() []Value {
	if v.Kind() == '[' || !v.Given() {
		return v.Elements()
	}
	return []Value{v}
}

// First returns the first element of an array.
func (v Value) First() Value {
	if elements := v.Elements(); len(elements) > 0 {
		return elements[0]
	}
	return Value{}
}

// Embedded returns the array that v holds as text, which is how tables keep one, or
// else v.
func (v Value) Embedded() Value {
	if v.Kind() != '"' || v.Raw[1] != '[' {
		return v
	}
	list := Parse([]byte(v.Text()), v.Line)
	if list.Raw == nil {
		return v
	}
	list.Key = v.Key
	return list
}
