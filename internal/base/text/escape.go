package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line escapes everything in s that a terminal would obey, or that reorders
// what a person reads, line breaks and tabs included.
func Line(s string) string { return escape(s, "") }

// Block is [Line] for text whose line breaks and tabs are to stay.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Acts reports whether r is one of the characters that [Line] escapes.
func Acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(s, spared string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, Acts) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if Acts(r) && !strings.ContainsRune(spared, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// InASCII gives each character of a JSON text that is outside ASCII its \u escape, unless
// it is one of those in spared.
func InASCII(json, spared string) string {
	var b strings.Builder
	for _, r := range json {
		if r <= '~' || strings.ContainsRune(spared, r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
