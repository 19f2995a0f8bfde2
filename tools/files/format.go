package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// sniffSize is how much of a file decides its format.
const sniffSize = 32 << 10

var errBinary = errors.New("it is a binary file, and the file tools work on text only")

// format says how the bytes of a file become the text that a model sees: UTF-8
// with LF and no byte order mark. Reading, searching and editing share it, so
// whatever is shown can be matched.
type format struct {
	bom    int              // length of the byte order mark
	utf16  binary.ByteOrder // nil unless the file is UTF-16
	loneCR bool             // a CR ends a line by itself, as on classic Mac OS
}

func sniff(head []byte) (format, error) {
	head = head[:min(len(head), sniffSize)]
	var f format
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		f.bom = 3
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		f.bom, f.utf16 = 2, binary.LittleEndian
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		f.bom, f.utf16 = 2, binary.BigEndian
	case bareUTF16(head, binary.LittleEndian):
		f.utf16 = binary.LittleEndian
	case bareUTF16(head, binary.BigEndian):
		f.utf16 = binary.BigEndian
	}
	shown, _ := f.decode(nil, head[f.bom:], len(head) < sniffSize)
	if bytes.IndexByte(shown, 0) >= 0 || !utf8.Valid(head) && controls(shown) > 1+len(head)/20 {
		return format{}, errBinary
	}
	f.loneCR = bytes.IndexByte(shown, '\n') < 0 && bytes.IndexByte(shown, '\r') >= 0
	return f, nil
}

// bareUTF16 knows UTF-16 without a mark by lines that are mostly ASCII.
func bareUTF16(head []byte, order binary.ByteOrder) bool {
	if len(head)%2 != 0 || bytes.IndexByte(head, 0) < 0 {
		return false
	}
	var ascii, breaks int
	for i := 0; i < len(head); i += 2 {
		switch unit := order.Uint16(head[i:]); {
		case unit == '\n', unit == '\r':
			breaks++
		case unit == '\t', unit >= ' ' && unit <= '~':
			ascii++
		case unit < ' ':
			return false
		}
	}
	return breaks > 0 && ascii+breaks > len(head)/4
}

// controls counts the control characters that have no use in text.
func controls(shown []byte) (n int) {
	for _, b := range shown {
		if b < '\a' || b > '\r' && b < ' ' && b != '\x1b' {
			n++
		}
	}
	return n
}

// next returns the first character of raw, which is not empty, and its length.
// Every line ending is one '\n'.
func (f format) next(raw []byte) (rune, int) {
	r, size := f.character(raw)
	if r != '\r' {
		return r, size
	}
	if size < len(raw) {
		if after, more := f.character(raw[size:]); after == '\n' {
			return '\n', size + more
		}
	}
	if f.loneCR {
		return '\n', size
	}
	return r, size
}

// character reads a byte that is not part of UTF-8 as Windows-1252, the
// superset of Latin-1, so that files of mixed descent work too.
func (f format) character(raw []byte) (rune, int) {
	if f.utf16 == nil {
		r, size := utf8.DecodeRune(raw)
		if r != utf8.RuneError || size > 1 {
			return r, size
		}
		return charmap.Windows1252.DecodeByte(raw[0]), 1
	}
	if len(raw) < 2 {
		return utf8.RuneError, 1
	}
	r := rune(f.utf16.Uint16(raw))
	if !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(raw) >= 4 {
		r = utf16.DecodeRune(r, rune(f.utf16.Uint16(raw[2:])))
		if r != utf8.RuneError {
			return r, 4
		}
	}
	return utf8.RuneError, 2
}

// decode appends the text of raw to shown and says how many bytes it used.
// Unless raw is the last of the file, it leaves what may be half a character.
func (f format) decode(shown, raw []byte, last bool) ([]byte, int) {
	end := len(raw)
	if !last {
		end -= utf8.UTFMax - 1
	}
	i := 0
	for i < end {
		start := i
		for f.utf16 == nil && i < end && raw[i] < utf8.RuneSelf && raw[i] != '\r' {
			i++
		}
		shown = append(shown, raw[start:i]...)
		if i < end {
			r, size := f.next(raw[i:])
			shown = utf8.AppendRune(shown, r)
			i += size
		}
	}
	return shown, i
}
