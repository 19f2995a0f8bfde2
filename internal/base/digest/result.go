package digest

import (
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// Result fingerprints a whole result.
func Result(text string) uint64 { return xxhash.Sum64String(text) }

// Shape fingerprints a result without its white space and without the words that
// hold a digit: counts, times and ids. A word is a run of ASCII letters, digits,
// hyphens and underscores, so that compact JSON and unspaced scripts still fall
// into many.
func Shape(text string) uint64 {
	sum := uint64(fnvOffset)
	beforeWord, numbered := sum, false
	for i := range len(text) {
		c := text[i]
		switch class[c] {
		case digit:
			sum, numbered = beforeWord, true
		case letter:
			if !numbered {
				sum = (sum ^ uint64(c)) * fnvPrime
			}
		case mark:
			sum = (sum ^ uint64(c)) * fnvPrime
			fallthrough
		case space:
			beforeWord, numbered = sum, false
		}
	}
	return sum
}

// Squeezed fingerprints JSON or other text without its white space and quotes,
// however they are escaped. The second digest leaves out the digits as well.
func Squeezed(text []byte) (whole, digitless uint64) {
	whole, digitless = fnvOffset, fnvOffset
	escaped := false
	for _, c := range text {
		blank := class[c] == space || escaped && (c == 'n' || c == 't' || c == 'r')
		escaped = c == '\\' && !escaped
		if blank || c == '\\' || c == '"' || c == '\'' || c == '`' {
			continue
		}
		whole = (whole ^ uint64(c)) * fnvPrime
		if class[c] != digit {
			digitless = (digitless ^ uint64(c)) * fnvPrime
		}
	}
	return whole, digitless
}

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

const (
	mark = iota
	space
	letter
	digit
)

var class = func() (class [256]byte) {
	for c := range rune(unicode.MaxASCII) {
		switch {
		case unicode.IsDigit(c):
			class[c] = digit
		case unicode.IsLetter(c) || c == '-' || c == '_':
			class[c] = letter
		case unicode.IsSpace(c):
			class[c] = space
		}
	}
	return class
}()

// Bytes fingerprints data that is no text.
func Bytes(data []byte) uint64 { return xxhash.Sum64(data) }
