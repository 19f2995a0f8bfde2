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

// scanLines gives each line of a text file, without its ending, to visit, until that
// returns false. The line is valid only during the visit. So that memory is bounded, only
// about maxLine bytes of it are kept, and omitted counts the others.
func scanLines(ctx context.Context, r io.Reader, maxLine int, visit func(number int, line []byte, omitted int) bool) error {
	in := bufio.NewReaderSize(text.NewReader(r), headSize)
	head, _ := in.Peek(headSize) // A read error comes again with the first line.
	end, err := lineBreak(head)
	if err != nil {
		return err
	}
	var line []byte
	for number, omitted := 1, 0; ctx.Err() == nil; {
		piece, err := in.ReadSlice(end)
		if len(line) < maxLine {
			line = append(line, piece...)
		} else {
			omitted += len(bytes.TrimRight(piece, "\r\n"))
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		}
		body, ended := bytes.CutSuffix(line, []byte{end})
		if ended {
			body = bytes.TrimSuffix(body, []byte("\r"))
		}
		if len(line) == 0 || !visit(number, body, omitted) || err != nil {
			return nil
		}
		number, line, omitted = number+1, line[:0], 0
	}
	return ctx.Err()
}
