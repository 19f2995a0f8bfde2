package scan

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is a JSON value whose structure has been checked, though not the inside
// of its strings and numbers. The zero Value stands for an absent one, and every
// method works on it.
type Value struct {
	Key  []byte // its name, if it is a member of an object
	Raw  []byte
	Line int // where it starts, from 1

	parts []Value
	open  bool
}

// Parse returns the value that data starts with, or the zero Value.
func Parse(data []byte, line int) Value {
	var p parser
	v, _ := p.parse(data, line, true)
	return v
}

// Kind returns the kind of v, or 0 if it is absent.
func (v Value) Kind() jsontext.Kind { return kindOf(v.Raw) }

func kindOf(raw []byte) jsontext.Kind {
	switch {
	case len(raw) == 0:
		return 0
	case raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9':
		return '0'
	}
	return jsontext.Kind(raw[0])
}

// Open returns v with its parts and theirs located, which makes looking at them
// free. A record is open already.
func (v Value) Open() Value {
	if v.open {
		return v
	}
	return new(parser).reopen(v)
}

// Members returns the members of an object, in order.
func (v Value) Members() []Value {
	return v.partsIf('{')
}

// Elements returns the elements of an array, in order. Numbers are left out,
// since they come by the million, as token ids, and are never a message.
func (v Value) Elements() []Value {
	return v.partsIf('[')
}

func (v *Value) partsIf(kind jsontext.Kind) []Value {
	switch {
	case kindOf(v.Raw) != kind:
		return nil
	case v.open:
		return v.parts
	}
	return Parse(v.Raw, v.Line).parts
}

// Get returns the last member of that name.
func (v Value) Get(key string) Value {
	if kindOf(v.Raw) != '{' {
		return Value{}
	}
	if !v.open {
		return v.find(key)
	}
	members := v.parts
	for i := len(members) - 1; i >= 0; i-- {
		if string(members[i].Key) == key {
			return members[i]
		}
	}
	return Value{}
}

// find is Get for an object that is not open.
func (v Value) find(key string) (found Value) {
	for member := range v.Each {
		if string(member.Key) == key {
			found = member
		}
	}
	return found
}

// Each yields the members of an object, or all the elements of an array. Unless it is an
// open object, it scans v anew and keeps nothing, which is the cheapest way to look at a small value once.
func (v Value) Each(yield func(Value) bool) {
	kind := v.Kind()
	if kind != '{' && kind != '[' {
		return
	}
	if v.open && kind == '{' {
		for i := 0; i < len(v.parts) && yield(v.parts[i]); i++ {
		}
		return
	}
	p := parser{data: v.Raw, line: v.Line, final: true}
	for p.pos < len(v.Raw) {
		p.pos++ // the bracket, or a comma
		var part Value
		if kind == '{' {
			if p.peek() != '"' {
				return
			}
			name, _ := p.name() // v has been checked
			part.Key = unquoteName(name)
		} else if c := p.peek(); c == ']' || c == 0 {
			return
		}
		if p.value(&part, len(p.levels)) != nil || !yield(part) {
			return
		}
		p.peek()
	}
}

// Opened yields what [Value.List] returns, with each value open. That takes one scan and
// no memory, but a value has to be [Value.Closed] if it is to outlast its turn.
func (v Value) Opened(yield func(Value) bool) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	for _, element := range p.reopen(v).List() {
		if !yield(p.reopen(element)) {
			return
		}
	}
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) reopen(v Value) Value {
	if v.open || v.Kind() != '{' && v.Kind() != '[' {
		return v
	}
	opened, _ := p.parse(v.Raw, v.Line, true) // v has been checked
	opened.Key = v.Key
	return opened
}

// Closed returns v without what is known of its parts.
func (v Value) Closed() Value { return Value{Key: v.Key, Raw: v.Raw, Line: v.Line} }

// Has reports whether v has a member of any of these names.
func (v Value) Has(keys ...string) bool {
	for _, key := range keys {
		if v.Get(key).Raw != nil {
			return true
		}
	}
	return false
}

// Text returns what a string says, and "" for any other value.
func (v Value) Text() string {
	if v.Kind() != '"' {
		return ""
	}
	return unquote(v.Raw)
}
