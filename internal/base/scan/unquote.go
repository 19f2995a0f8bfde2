package scan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// stringPiece matches a sound escape, or one byte that cannot stand in a string by itself.
var stringPiece = regexp.MustCompile(`\\(?:u[[:xdigit:]]{4}|["\\/bfnrt])|[\\\x00-\x1f]`)

// unquote decodes a string that is known to be closed, into scratch if it has to. It cannot
// fail: invalid UTF-8 and lone surrogates become U+FFFD, and an unknown escape or a control
// character stays as it is.
func unquote(scratch, quoted []byte) []byte {
	if inner := quoted[1 : len(quoted)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	text, err := jsontext.AppendUnquote(slices.Grow(scratch, len(quoted)), quoted)
	if err == nil {
		return text
	}
	mended := stringPiece.ReplaceAllFunc(quoted, func(piece []byte) []byte {
		if len(piece) > 1 {
			return piece
		}
		return fmt.Appendf(nil, `\u%04x`, piece[0])
	})
	text, _ = jsontext.AppendUnquote(text[:0], mended) // What it can still complain of has become U+FFFD.
	return text
}
