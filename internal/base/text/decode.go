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

// NewReader reads r as UTF-8, whether it was saved as UTF-8 or as UTF-16, with
// a byte order mark or without. Without one, UTF-16 is known by an ASCII first
// character.
func NewReader(r io.Reader) io.Reader {
	br := bufio.NewReader(r)
	// A read error comes again with the first Read.
	head, _ := br.Peek(3)
	utf16 := func(order unicode.Endianness) io.Reader {
		return transform.NewReader(br, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	switch {
	case string(head) == "\xef\xbb\xbf":
		_, _ = br.Discard(len(head))
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return utf16(unicode.LittleEndian)
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		return utf16(unicode.BigEndian)
	}
	return br
}

// Decode is [NewReader] for a file that is already in memory.
func Decode(data []byte) []byte {
	// Neither side can fail: bad UTF-16 decodes to U+FFFD.
	out, _ := io.ReadAll(NewReader(bytes.NewReader(data)))
	return out
}

// CheckUTF8 names the first line of a file that is not UTF-8, if there is one.
// Decoders would replace its bytes without a word.
func CheckUTF8(data []byte) error {
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) {
			return fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", i+1)
		}
	}
	return nil
}
