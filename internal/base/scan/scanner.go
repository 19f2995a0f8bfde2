// Package scan cuts a stream of JSON into records, in bounded memory. It does
// what a decoder cannot: it goes on after damage, counts lines, takes Python's
// NaN and Infinity, and locates a record's fields so that only the wanted ones
// are ever decoded.
package scan

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// Scanner yields the top-level values of a stream, on one line each or not. A
// list of records is not held whole: its elements are yielded one by one.
type Scanner struct {
	// IsList says, given its first element, whether a top-level array is a list.
	IsList func(first Value) bool
	// ListKey names the member of a top-level object that is a list. The other
	// members of such an object are passed over.
	ListKey string

	window
	parser parser
	list   listKind
	// damaged says that the window is still at the damage that Next last reported. To
	// move past it can mean reading far, so that waits for a caller that wants more.
	damaged bool
	// The scan goes back over the lines that a damaged record ran into, up to
	// reached. If one of them fails too, the rest up to oneLineUntil must hold a
	// record each, or a file of such lines would be read once for every line.
	reached, oneLineUntil int
}

type listKind int

const (
	noList listKind = iota
	topList
	memberList
)

// New returns a scanner of the UTF-8 text in r.
func New(r io.Reader) *Scanner {
	s := &Scanner{window: window{r: r, line: 1}, IsList: func(Value) bool { return true }}
	if spare, ok := spares.Get().(*Scanner); ok {
		s.buf, s.parser = spare.buf, spare.parser
	}
	return s
}

// spares holds scanners whose memory can serve the next file.
var spares sync.Pool

// Release gives up the scanner and every value that it has returned.
func (s *Scanner) Release() {
	if len(s.buf) <= maxSpareBuffer {
		spares.Put(&Scanner{window: window{buf: s.buf}, parser: s.parser})
	}
	*s = Scanner{window: window{err: io.EOF}}
}

// Next returns the next record, which is valid until the next call. After a
// [*Damage] it can go on. Any other error, such as [io.EOF], is the end.
func (s *Scanner) Next() (Value, error) {
	if s.damaged {
		s.damaged = false
		s.skipRecord()
	}
	for {
		c, ok := s.skipFiller()
		switch {
		case !ok && s.list != noList && errors.Is(s.err, io.EOF):
			s.list = noList
			return Value{}, &Damage{Line: s.line, Cause: errShort}
		case !ok:
			return Value{}, s.err
		case c == ']' && s.list != noList:
			s.leaveList()
		case c == '[' && s.list == noList && s.opensList():
			s.advance(1)
			s.list = topList
		default:
			if v, err := s.record(); !errors.Is(err, errList) {
				return v, err
			}
			s.advance(s.parser.pos + 1)
			s.list = memberList
		}
	}
}

func (s *Scanner) record() (Value, error) {
	listKey := s.ListKey
	if s.list != noList {
		listKey = ""
	}
	v, err := s.parseAt(0, listKey)
	switch {
	case err == nil:
		s.advance(s.parser.pos)
		return v, nil
	case errors.Is(err, errList):
		return v, err
	case errors.Is(err, errShort) && !errors.Is(s.err, io.EOF):
		return v, s.err
	}
	return v, s.damage(err)
}

// parseAt parses the value at an offset in the window, reading as much as it needs.
func (s *Scanner) parseAt(offset int, listKey string) (Value, error) {
	s.parser.listKey = listKey
	if s.line < s.oneLineUntil {
		// The window holds this line, since the parser has been past it.
		end := bytes.IndexByte(s.data, '\n') + 1
		v, err := s.parser.parse(s.data[offset:max(end, offset)], s.line, true)
		if errors.Is(err, errShort) {
			err = errLine
		}
		return v, err
	}
	for {
		v, err := s.parser.parse(s.data[offset:], s.line, s.err != nil)
		switch {
		case !errors.Is(err, errShort) || s.err != nil:
			return v, err
		case len(s.data) >= MaxSize:
			return v, errSize
		}
		s.fill()
	}
}

func (s *Scanner) opensList() bool {
	first, err := s.parseAt(1, "")
	if err != nil {
		// Other text stands in brackets too, but a list whose first record is damaged starts so.
		return bytes.HasPrefix(bytes.TrimLeft(s.data[1:], " \t\r\n"), []byte("{"))
	}
	return s.IsList(first)
}

func (s *Scanner) leaveList() {
	s.advance(1)
	if s.list == memberList {
		// The rest of the object holds no record, so damage in it loses none.
		for depth := 1; depth > 0 && (len(s.data) > 0 || s.fill()); {
			n, left := closeBrackets(s.data, depth)
			s.advance(n)
			if depth = left; depth > 0 && !s.fill() {
				s.advance(len(s.data))
			}
		}
	}
	s.list = noList
}
