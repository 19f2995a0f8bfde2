package scan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"
)

// The limits on one record.
const (
	MaxSize  = 256 << 20
	MaxDepth = 1000
	MaxParts = 1_000_000 // members and elements at either of its first two levels
)

// maxInner bounds the parts that are kept of the levels below those. Past it, they are
// found again when they are asked for, and that keeps fewer, since most are never read.
const maxInner, maxReopened = 1 << 16, 1 << 8

var (
	errShort = errors.New("the JSON is cut short")
	errLine  = errors.New("the JSON is cut short") // by the end of its line, where more cannot help
	errSize  = fmt.Errorf("the record is larger than the limit of %d MiB", MaxSize>>20)
	errDepth = fmt.Errorf("the JSON is nested deeper than the limit of %d levels", MaxDepth)
	errParts = fmt.Errorf("the record has more than the limit of %d fields and messages", MaxParts)
	// errList stops the parser at the opening bracket of listKey's array.
	errList = errors.New("a list of records")
)

// parser finds the end of one value, and of each value in it. It jumps over strings,
// which are most of a transcript, without decoding them.
type parser struct {
	listKey string
	// reopens says that the value is a part of a record, which has been found within the
	// limits. All but its first level then count as inner.
	reopens bool

	data      []byte
	pos, line int
	final     bool     // nothing follows data
	pending   []Value  // the parts so far of the containers that have not ended
	spare     []Value  // memory for those of the containers that end, which the next parse uses again
	outer     [2]int   // how many parts each of the first two levels has had
	inner     int      // and all the others
	nonFinite [][2]int // where NaN and Infinity stand
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	*p = parser{pending: p.pending}
	parsers.Put(p)
}

// parse reads the value that data starts with, and leaves pos after it or at the fault.
// The value is valid until the next call.
func (p *parser) parse(data []byte, line int, final bool) (v Value, err error) {
	*p = parser{listKey: p.listKey, reopens: p.reopens, data: data, line: line, final: final, pending: p.pending[:0], spare: p.spare[:0]}
	if err := p.value(&v, 0); err != nil {
		return Value{}, err
	}
	if p.nonFinite != nil {
		return Parse(p.withNulls(), line), nil
	}
	return v, nil
}

// withNulls returns the value's text with null for each number that Python
// writes and JSON lacks.
func (p *parser) withNulls() []byte {
	out, from := make([]byte, 0, p.pos+len(p.nonFinite)), 0
	for _, span := range p.nonFinite {
		out, from = append(append(out, p.data[from:span[0]]...), "null"...), span[1]
	}
	return append(out, p.data[from:p.pos]...)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	data := p.data
	for i := p.pos; i < len(data); i++ {
		if c := data[i]; c == '\n' {
			p.line++
		} else if c > ' ' || c != ' ' && c != '\t' && c != '\r' {
			p.pos = i
			return c
		}
	}
	p.pos = len(data)
	return 0
}

func (p *parser) value(v *Value, depth int) (err error) {
	c := p.peek()
	start := p.pos
	v.Line = p.line
	switch {
	case c == '"':
		err = p.quoted()
	case c != '{' && c != '[':
		err = p.word()
	case depth == MaxDepth:
		err = errDepth
	default:
		v.parts, err = p.container(c, depth)
	}
	v.Raw = p.data[start:p.pos]
	return err
}

// container reads an object or an array, and returns its parts unless they are past maxInner.
func (p *parser) container(opener byte, depth int) (parts []Value, err error) {
	closer := opener + 2 // in ASCII, for both kinds of bracket
	first, whole := len(p.pending), true
	p.pos++
	for p.peek() != closer {
		var part Value
		if err := p.part(&part, opener == '{', depth); err != nil {
			return nil, err
		}
		// Numbers come by the million, as token ids, and are never a message.
		leftOut := depth == 0 && p.outer[0] >= maxInner && opener == '[' && part.Kind() == '0'
		if depth > 1 || depth == 1 && (p.reopens || part.Kind() == '0') {
			p.inner++
			whole = p.inner <= maxReopened || p.inner <= maxInner && !p.reopens
		} else if !leftOut {
			p.outer[depth]++
		}
		if max(p.outer[0], p.outer[1]) > MaxParts {
			return nil, errParts
		}
		if whole && !leftOut {
			p.pending = append(p.pending, part)
		}
		if err := p.comma(closer); err != nil {
			return nil, err
		}
	}
	p.pos++
	if whole {
		parts = p.keep(p.pending[first:])
	}
	p.pending = p.pending[:first]
	return parts, nil
}

// keep returns a copy of parts. One allocation serves many containers.
func (p *parser) keep(parts []Value) []Value {
	if cap(p.spare)-len(p.spare) <= len(parts) {
		p.spare = make([]Value, 0, len(parts)+min(p.outer[0]+p.outer[1]+p.inner, maxInner))
	}
	p.spare = append(p.spare, parts...)
	return slices.Clip(p.spare[len(p.spare)-len(parts):])
}

// comma reads what follows a part, unless that is the container's end.
func (p *parser) comma(closer byte) error {
	switch p.peek() {
	case ',':
		if p.pos++; p.peek() == closer {
			return fmt.Errorf("invalid JSON: a comma stands before %c", closer)
		}
	case closer:
	default:
		return p.unexpected(fmt.Sprintf("a comma or %c", closer))
	}
	return nil
}

// part reads a member or an element.
func (p *parser) part(v *Value, named bool, depth int) (err error) {
	if named {
		if v.Key, err = p.name(); err != nil {
			return err
		}
		if depth == 0 && p.listKey != "" && string(v.Key) == p.listKey && p.peek() == '[' {
			return errList
		}
	}
	return p.value(v, depth+1)
}

// name reads a member's name and the colon.
func (p *parser) name() ([]byte, error) {
	if p.peek() != '"' {
		return nil, p.unexpected("a name in double quotes")
	}
	start := p.pos
	if err := p.quoted(); err != nil {
		return nil, err
	}
	name := unquoteName(p.data[start:p.pos])
	if p.peek() != ':' {
		return nil, p.unexpected("a colon")
	}
	p.pos++
	return name, nil
}

func (p *parser) quoted() error {
	end := stringEnd(p.data, p.pos)
	if end < 0 {
		p.pos = len(p.data)
		return errShort
	}
	p.pos = end
	return nil
}

// stringEnd returns the index after the string that starts at data[i], or -1.
func stringEnd(data []byte, i int) int {
	for i++; ; {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		escapes := 0
		for data[i-2-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

// word reads a number or a literal.
func (p *parser) word() error {
	end, numeric := p.pos, true
	for ; end < len(p.data); end++ {
		c := p.data[end]
		if '0' <= c && c <= '9' || c == '-' || end > p.pos && (c == '.' || c == '+' || c|0x20 == 'e') {
			continue
		}
		if c|0x20 < 'a' || c|0x20 > 'z' {
			break
		}
		numeric = false
	}
	switch word := p.data[p.pos:end]; {
	case end == len(p.data) && (!p.final || p.pos > 0):
		p.pos = end
		return errShort
	case numeric && len(word) > 0, string(word) == "null", string(word) == "true", string(word) == "false":
	case string(word) == "NaN", string(word) == "Infinity", string(word) == "-Infinity":
		p.nonFinite = append(p.nonFinite, [2]int{p.pos, end})
	default:
		return p.unexpected("a value")
	}
	p.pos = end
	return nil
}

func (p *parser) unexpected(wanted string) error {
	if p.pos == len(p.data) {
		return errShort
	}
	r, _ := utf8.DecodeRune(p.data[p.pos:])
	return fmt.Errorf("invalid JSON: found %q in place of %s", r, wanted)
}
