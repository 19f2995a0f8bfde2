package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// headSize is how much of a file says whether it is text, and how its lines end.
const headSize = 32 << 10

var errBinary = errors.New("it is a binary file, or UTF-16 without a byte order mark, and the file tools work on text only")

// lineBreak returns the byte that ends the lines of a decoded file. That is CR only
// if there is no LF, as on classic Mac OS. Like git, it takes a NUL to mean binary.
func lineBreak(decoded []byte) (byte, error) {
	head := decoded[:min(len(decoded), headSize)]
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return 0, errBinary
	case bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:min(len(head), headSize-1)], '\r') >= 0:
		// A CR at the very end of the head does not count, since an LF may follow it.
		return '\r', nil
	}
	return '\n', nil
}

// showStrays puts U+FFFD in the place of each byte that is not UTF-8.
func showStrays(s string) string { return strings.Map(func(r rune) rune { return r }, s) }

// scanner reads the lines of text files in bounded memory. It keeps its buffers
// from one file to the next.
type scanner struct {
	in      *bufio.Reader
	maxLine int // bytes of a line that are kept
	line    []byte
}

func newScanner(maxLine int) *scanner {
	return &scanner{in: bufio.NewReaderSize(nil, headSize), maxLine: maxLine}
}

// scan gives each line of r, without its ending, to visit, until that returns
// false. The line is valid only during the visit. Omitted counts the bytes
// of it that were not kept.
func (s *scanner) scan(ctx context.Context, r io.Reader, visit func(line []byte, omitted int) bool) error {
	s.in.Reset(text.NewReader(r))
	// A read error comes again with the first line.
	head, _ := s.in.Peek(headSize)
	end, err := lineBreak(head)
	for err == nil {
		var omitted int
		omitted, err = s.readLine(ctx, end)
		last := errors.Is(err, io.EOF)
		if (err == nil || last && len(s.line) > 0) && !visit(s.line, omitted) || last {
			return nil
		}
	}
	return err
}

func (s *scanner) readLine(ctx context.Context, end byte) (omitted int, err error) {
	s.line = s.line[:0]
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		var piece []byte
		piece, err = s.in.ReadSlice(end)
		if len(s.line) < s.maxLine {
			s.line = append(s.line, piece...)
		} else {
			omitted += len(bytes.TrimRight(piece, "\r\n"))
		}
	}
	if line, ended := bytes.CutSuffix(s.line, []byte{end}); ended {
		s.line = bytes.TrimSuffix(line, []byte("\r"))
	}
	return omitted, err
}
