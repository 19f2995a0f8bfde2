package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// The limits on one record.
const (
	MaxSize  = 256 << 20
	MaxDepth = 1000
	MaxParts = 1_000_000 // members and elements at any one of its first levels
)

// maxInner bounds the parts that are kept of the third level. Past it, they are
// found again when they are asked for.
const maxInner = 1 << 16

var (
	errShort = errors.New("the JSON is cut short")
	errLine  = errors.New("the JSON is cut short") // by the end of its line, where more cannot help
	errSize  = fmt.Errorf("the record is larger than the limit of %d MiB", MaxSize>>20)
	errDepth = fmt.Errorf("the JSON is nested deeper than the limit of %d levels", MaxDepth)
	errParts = fmt.Errorf("the record has more than the limit of %d fields and messages", MaxParts)
	// errList stops the parser at the opening bracket of listKey's array.
	errList = errors.New("a list of records")
)

// parser finds the end of one value, and the parts of its first three levels. It
// jumps over strings, which are most of a transcript, without decoding them.
type parser struct {
	listKey string

	data      []byte
	pos, line int
	final     bool // nothing follows data
	levels    [3][]Value
	nonFinite [][2]int // where NaN and Infinity stand
}

// parse reads the value that data starts with, and leaves pos after it or at the
// fault. The value is valid until the next call.
func (p *parser) parse(data []byte, line int, final bool) (Value, error) {
	p.data, p.pos, p.line, p.final = data, 0, line, final
	p.levels, p.nonFinite = [...][]Value{p.levels[0][:0], p.levels[1][:0], p.levels[2][:0]}, p.nonFinite[:0]
	var v Value
	if err := p.value(&v, 0); err != nil {
		return Value{}, err
	}
	if len(p.nonFinite) > 0 {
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
	case depth < 2, depth == 2 && len(p.levels[depth]) < maxInner:
		first := len(p.levels[depth])
		err = p.container(c, depth, true)
		v.parts, v.open = p.levels[depth][first:], true
	default:
		err = p.container(c, depth, false)
	}
	v.Raw = p.data[start:p.pos]
	return err
}

func (p *parser) container(opener byte, depth int, keep bool) error {
	closer := opener + 2 // in ASCII, for both kinds of bracket
	p.pos++
	for more := p.peek() != closer; more; {
		if err := p.part(opener == '{', depth, keep); err != nil {
			return err
		}
		switch p.peek() {
		case ',':
			if p.pos++; p.peek() == closer {
				return fmt.Errorf("invalid JSON: a comma stands before %c", closer)
			}
		case closer:
			more = false
		default:
			return p.unexpected(fmt.Sprintf("a comma or %c", closer))
		}
	}
	p.pos++
	return nil
}

// part reads a member or an element. One that is kept is read into its place, since to
// copy so many values would take a good part of the time.
func (p *parser) part(named bool, depth int, keep bool) (err error) {
	var passed Value
	v := &passed
	if keep {
		if len(p.levels[depth]) >= MaxParts {
			return errParts
		}
		if p.levels[depth] == nil {
			p.levels[depth] = make([]Value, 0, 8) // most objects need no more
		}
		p.levels[depth] = append(p.levels[depth], Value{})
		v = &p.levels[depth][len(p.levels[depth])-1]
	}
	if named {
		if v.Key, err = p.name(); err != nil {
			return err
		}
		if keep {
			v.Key = unquoteName(v.Key)
		}
		if depth == 0 && p.listKey != "" && string(v.Key) == p.listKey && p.peek() == '[' {
			return errList
		}
	}
	err = p.value(v, depth+1)
	if keep && !named && kindOf(v.Raw) == '0' {
		p.levels[depth] = p.levels[depth][:len(p.levels[depth])-1]
	}
	return err
}

// name reads a member's name, in its quotes, and the colon.
func (p *parser) name() ([]byte, error) {
	if p.peek() != '"' {
		return nil, p.unexpected("a name in double quotes")
	}
	start := p.pos
	if err := p.quoted(); err != nil {
		return nil, err
	}
	name := p.data[start:p.pos]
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
		// Most strings are short. To look at eight bytes at once finds the quote
		// for less than a call of IndexByte costs.
		n := -1
		if len(data)-i >= 16 {
			if found := matches(data[i:], '"'); found != 0 {
				n = bits.TrailingZeros64(found) / 8
			} else if found := matches(data[i+8:], '"'); found != 0 {
				n = 8 + bits.TrailingZeros64(found)/8
			}
		}
		if n < 0 {
			n = bytes.IndexByte(data[i:], '"')
		}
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
		// The string holds JSON, most likely. Skip the bytes whose every quote follows
		// exactly one backslash, since to stop at each of them is slow.
		for len(data)-i >= 8 && matches(data[i:], '"')&^(matches(data[i-1:], '\\')&^matches(data[i-2:], '\\')) == 0 {
			i += 8
		}
	}
}

// matches returns the first eight bytes, with only the top bit set of each that is c.
func matches(data []byte, c byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := binary.LittleEndian.Uint64(data) ^ uint64(c)*ones // c becomes a zero byte
	return ^(x&low + low | x | low)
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
