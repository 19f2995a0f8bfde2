package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Damage is a record that cannot be read.
type Damage struct {
	Line  int
	Cause error
	// Torn is set for a last line that ends in the middle of its value and has no
	// line break, as when the file is still being written.
	Torn bool
	// Text is the record as far as it was read, and a little more. It is valid
	// until the scan goes on.
	Text []byte
}

func (d *Damage) Error() string { return fmt.Sprintf("line %d: %v", d.Line, d.Cause) }

// damage describes the record at which the parser has just failed, and arranges
// for the scan to go on after it.
func (s *Scanner) damage(cause error) *Damage {
	read := s.data[:s.parser.pos]
	d := &Damage{Line: s.line, Cause: cause, Text: s.data[:min(len(read)+512, len(s.data))]}
	breaks := bytes.Count(read, []byte("\n"))
	if s.line < s.reached {
		s.oneLineUntil = max(s.oneLineUntil, s.line+breaks)
	}
	s.reached = s.line + breaks
	switch {
	case errors.Is(cause, errShort):
		d.Torn = breaks == 0 && s.list == noList && errors.Is(s.err, io.EOF)
	case errors.Is(cause, errLine), errors.Is(cause, errSize), errors.Is(cause, errDepth), errors.Is(cause, errParts):
	case breaks > 0 && s.secondLineStartsRecord():
		// The parser ran on into the next record, which is not at fault.
		d.Cause = errShort
	default:
		d.Line += breaks
	}
	s.damaged = true
	return d
}

func (s *Scanner) secondLineStartsRecord() bool {
	_, rest, _ := bytes.Cut(s.data, []byte("\n"))
	rest = bytes.TrimLeft(rest, "\r\n")
	text := bytes.TrimLeft(rest, " \t")
	return len(text) > 0 && startsRecord(text[0]) && len(rest)-len(text) <= max(s.indent, 0)
}

// startsRecord reports whether a line that starts with c is more than the rest
// of the value before it.
func startsRecord(c byte) bool { return c != '}' && c != ']' && c != '"' }

// skipRecord moves past a damaged record. Its own syntax cannot be trusted, so
// the layout decides: it ends before the next line that is indented no further.
func (s *Scanner) skipRecord() {
	if s.list != noList && s.skipElement() {
		return
	}
	indent := s.indent
	if indent < 0 {
		s.list = noList
	}
	for {
		s.skipLine()
		c, ok := s.skipFiller()
		switch {
		case !ok:
			s.list = noList
			return
		case s.list != noList && c == ']' && s.indent < max(indent, 1):
			return
		case s.indent <= max(indent, 0) && startsRecord(c):
			if s.indent < indent {
				s.list = noList
			}
			return
		}
	}
}

// skipElement moves past a damaged element of a list if it ends on its line, by
// counting brackets, and reports whether it did.
func (s *Scanner) skipElement() bool {
	for {
		line, _, whole := bytes.Cut(s.data, []byte("\n"))
		n := bytes.IndexAny(line, ",]")
		if c := line[0]; c == '{' || c == '[' {
			n = -1
			if end, depth := closeBrackets(line[1:], 1); depth == 0 {
				n = end + 1
			}
		}
		if n > 0 {
			s.advance(n)
			return true
		}
		if whole || !s.fill() {
			return false
		}
	}
}

// closeBrackets reads data until depth brackets have closed. It returns how far
// it came, never into an unfinished string, and how many are still open.
func closeBrackets(data []byte, depth int) (n, open int) {
	for ; n < len(data) && depth > 0; n++ {
		switch data[n] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			end := stringEnd(data, n)
			if end < 0 {
				return n, depth
			}
			n = end - 1
		}
	}
	return n, depth
}
