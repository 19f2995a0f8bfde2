package digest

import (
	"slices"
	"strings"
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
	const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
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

// Mute reports whether an error says no more than that a command ended badly or
// found nothing. That is how searches say "no", so to get it for many different
// arguments is no sign of a loop.
func Mute(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !slices.ContainsFunc(muteWords, func(w string) bool { return strings.EqualFold(w, word) }) {
			return false
		}
	}
	return true
}

var muteWords = strings.Fields(`error failed exit exited exitcode return returned returncode code status
	non zero command process completed finished the with and was were
	no none nothing empty found output stdout stderr match matches result results`)
