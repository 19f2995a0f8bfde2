package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"
)

// scanner reads the lines of text files in bounded memory. It keeps its buffers
// from one file to the next.
type scanner struct {
	in      *bufio.Reader
	maxLine int // bytes of a line that are kept
	shown   []byte
	line    []byte
	omitted int // characters of the line that were not kept
}

func newScanner(maxLine int) *scanner {
	return &scanner{in: bufio.NewReaderSize(nil, sniffSize), maxLine: maxLine}
}

// scan gives each line of r, without its ending, to visit, until that returns
// false. The line is valid only during the visit.
func (s *scanner) scan(ctx context.Context, r io.Reader, visit func(line []byte, omitted int) bool) error {
	s.in.Reset(r)
	s.line, s.omitted = s.line[:0], 0
	var f format
	for first, last := true, false; !last; first = false {
		if err := ctx.Err(); err != nil {
			return err
		}
		raw, err := s.in.Peek(sniffSize)
		last = errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		var skip, used int
		if first {
			if f, err = sniff(raw); err != nil {
				return err
			}
			skip = f.bom
		}
		s.shown, used = f.decode(s.shown[:0], raw[skip:], last)
		// These bytes are buffered, so this cannot fail.
		_, _ = s.in.Discard(skip + used)
		for piece := range bytes.Lines(s.shown) {
			piece, ends := bytes.CutSuffix(piece, []byte("\n"))
			s.extend(piece)
			if ends {
				if !visit(s.line, s.omitted) {
					return nil
				}
				s.line, s.omitted = s.line[:0], 0
			}
		}
	}
	if len(s.line) > 0 {
		visit(s.line, s.omitted)
	}
	return nil
}

func (s *scanner) extend(piece []byte) {
	if len(s.line) < s.maxLine {
		s.line = append(s.line, piece...)
	} else {
		s.omitted += utf8.RuneCount(piece)
	}
}
