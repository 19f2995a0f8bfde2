package text

import "strings"

// maxWord is the longest word, in bytes, that a cut is moved to spare.
const maxWord = 1000

// inWord is true of what keys and tokens are made of. A guard can redact such a
// word only if it sees all of it.
func inWord(b byte) bool {
	return b > ' ' && b <= '~' && !strings.ContainsRune("\"'`,;<>()[]{}", rune(b))
}

// WordStart moves a cut at offset back to the start of the word that it would split.
func WordStart(s string, offset int) int {
	if offset == len(s) || !inWord(s[offset]) {
		return offset
	}
	for start := offset; offset-start <= maxWord; start-- {
		if start == 0 || !inWord(s[start-1]) {
			return start
		}
	}
	return offset
}

// WordEnd moves a cut at offset on to the end of the word that it would split.
func WordEnd(s string, offset int) int {
	if offset == 0 || !inWord(s[offset-1]) {
		return offset
	}
	for end := offset; end-offset <= maxWord; end++ {
		if end == len(s) || !inWord(s[end]) {
			return end
		}
	}
	return offset
}
