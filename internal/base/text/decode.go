package text

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads r as UTF-8, or in the encoding that its byte order mark names.
// Bytes that are not UTF-8 pass as they are.
func NewReader(r io.Reader) io.Reader {
	// The library alone would read a large file in pieces of 4 kB.
	return transform.NewReader(bufio.NewReaderSize(r, 32<<10), unicode.BOMOverride(transform.Nop))
}

// Decode is [NewReader] for a file that is already in memory.
func Decode(data []byte) []byte {
	// This cannot fail: bad UTF-16 decodes to U+FFFD.
	out, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return out
}

// CheckUTF8 names the first line of a file that is not UTF-8 text, if there is one.
// Decoders would replace its bytes without a word.
func CheckUTF8(data []byte) error {
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", i+1)
		}
	}
	return nil
}
