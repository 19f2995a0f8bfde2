package scan

import (
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is a JSON value whose structure has been checked, though not the inside
// of its strings and numbers. The zero Value stands for an absent one, and every
// method works on it. The methods take what servers and recorders really write,
// whose types are not always the documented ones.
type Value struct {
	Key  []byte // its name, if it is a member of an object
	Raw  []byte
	Line int // where it starts, from 1

	parts []Value // nil unless they have been located
}

// Parse returns the value that data starts with, or the zero Value.
func Parse(data []byte, line int) Value {
	p := parsers.Get().(*parser)
	defer p.release()
	v, _ := p.parse(data, line, true)
	return v
}

// Of is [Parse] for a text of its own.
func Of(data []byte) Value { return Parse(data, 1) }

// Kind returns the kind of v, or 0 if it is absent.
func (v Value) Kind() jsontext.Kind { return jsontext.Value(v.Raw).Kind() }

// Open returns v with its parts located. They are already, except far into a record
// of very many parts, where each look into a value that is not open scans it anew.
func (v Value) Open() Value {
	if v.parts == nil && (v.Kind() == '{' || v.Kind() == '[') {
		p := parsers.Get().(*parser)
		defer p.release()
		p.reopens = true
		opened, _ := p.parse(v.Raw, v.Line, true) // v has been checked
		v.parts = opened.parts
	}
	return v
}

// Members returns the members of an object, in order.
func (v Value) Members() []Value { return v.partsIf('{') }

// Elements returns the elements of an array, in order. Far into a long one, it leaves numbers out.
func (v Value) Elements() []Value { return v.partsIf('[') }

func (v *Value) partsIf(opener byte) []Value {
	switch {
	case len(v.Raw) == 0 || v.Raw[0] != opener:
		return nil
	case v.parts != nil:
		return v.parts
	}
	return v.Open().parts
}

// Each yields all the members of an object, or all the elements of an array, however many.
func (v Value) Each(yield func(Value) bool) {
	p := parser{data: v.Raw, line: v.Line, final: true, reopens: true}
	opener := p.peek()
	if opener != '{' && opener != '[' || v.parts != nil && len(v.parts) < maxInner {
		slices.Values(v.parts)(yield)
		return
	}
	closer := opener + 2 // in ASCII, for both kinds of bracket
	for p.pos++; p.peek() != closer; {
		var part Value
		if p.part(&part, opener == '{', 0) != nil || !yield(part) || p.comma(closer) != nil {
			return
		}
	}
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

// Get returns the last member of that name.
func (v Value) Get(key string) Value { return *v.member(key) }

func (v *Value) member(key string) *Value { return find(v.partsIf('{'), key) }

// absent lets find return a pointer, since to copy a Value for each name that is tried is slow.
var absent Value

func find(members []Value, key string) *Value {
	for i := len(members) - 1; i >= 0; i-- {
		if string(members[i].Key) == key {
			return &members[i]
		}
	}
	return &absent
}

// Has reports whether v has a member of any of these names.
func (v Value) Has(keys ...string) bool {
	members := v.partsIf('{')
	return slices.ContainsFunc(keys, func(key string) bool { return find(members, key).Raw != nil })
}

// Either returns the first of the named members that is given.
func (v Value) Either(keys ...string) Value {
	members := v.partsIf('{')
	for i := 0; i < len(keys) && members != nil; i++ {
		if member := find(members, keys[i]); member.Given() {
			return *member
		}
	}
	return Value{}
}

// Given reports whether v is present and not null.
func (v Value) Given() bool { return len(v.Raw) > 0 && v.Raw[0] != 'n' }

// Text returns what a string says, and "" for any other value.
func (v Value) Text() string {
	if v.Kind() != '"' {
		return ""
	}
	return unquote(v.Raw)
}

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
	n, err := strconv.ParseFloat(v.Scalar(), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return int(min(n, math.MaxInt32))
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
