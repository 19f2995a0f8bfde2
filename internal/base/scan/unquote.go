package scan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes maps the letter after a backslash to the byte that it stands for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unquote decodes a string that is known to be closed. It cannot fail: invalid
// UTF-8 and lone surrogates become U+FFFD, and an unknown escape stays as it is.
func unquote(quoted []byte) string {
	rest := quoted[1 : len(quoted)-1]
	if !utf8.Valid(rest) {
		rest = []byte(string(bytes.Runes(rest)))
	}
	n := bytes.IndexByte(rest, '\\')
	if n < 0 {
		return string(rest)
	}
	var text strings.Builder
	text.Grow(len(rest))
	for ; n >= 0; n = bytes.IndexByte(rest, '\\') {
		text.Write(rest[:n])
		rest = rest[n:]
		if c := escapes[rest[1]]; c != 0 {
			text.WriteByte(c)
			rest = rest[2:]
		} else if r, size := unicodeEscape(rest); size > 0 {
			text.WriteRune(r)
			rest = rest[size:]
		} else {
			text.WriteByte('\\')
			rest = rest[1:]
		}
	}
	text.Write(rest)
	return text.String()
}

// unquoteName is unquote for names, which seldom need a copy.
func unquoteName(quoted []byte) []byte {
	if !slices.Contains(quoted, '\\') { // a name is too short for IndexByte to pay
		return quoted[1 : len(quoted)-1]
	}
	return []byte(unquote(quoted))
}

// unicodeEscape decodes the \uXXXX, or pair of them, that s starts with.
func unicodeEscape(s []byte) (r rune, size int) {
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(s[6:]); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(s []byte) (rune, bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(unit), err == nil
}
