package digest

import (
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Result fingerprints a whole result.
func Result(text string) uint64 { return xxhash.Sum64String(text) }

// Bytes fingerprints data that is no text.
func Bytes(data []byte) uint64 { return xxhash.Sum64(data) }

// Lines fingerprints the lines of a result, whatever their order. The second digest
// leaves out white space, times and ids.
func Lines(text string) (whole, shape uint64) {
	for line := range strings.SplitSeq(text, "\n") {
		whole += xxhash.Sum64String(line)
		shape += mix(shapeOf(line), 0)
	}
	return whole, shape
}

// shapeOf leaves out of a line each word with a digit, unless it is a count: up to four
// digits that are no id and no milliseconds. A count that changes may be progress.
func shapeOf(line string) uint64 {
	const fnvOffset, fnvPrime, longestCount = 14695981039346656037, 1099511628211, 4
	sum := uint64(fnvOffset)
	label := ""
	for i := 0; i < len(line); {
		start := i
		digits := 0
		for ; i < len(line) && inWord(line, i); i++ {
			if isDigit(line[i]) {
				digits++
			}
		}
		i = max(i, start+1)
		word := line[start:i]
		isCount := digits == len(word) && digits <= longestCount && !namesID(label) && !strings.HasPrefix(line[i:], " ms")
		if word[0] > ' ' && (digits == 0 || isCount) {
			for j := range len(word) {
				sum = (sum ^ uint64(word[j])) * fnvPrime
			}
		}
		if len(word) > 1 || word == "#" {
			label = word
		}
	}
	return sum
}

func namesID(label string) bool {
	return label == "#" || strings.EqualFold(label, "id") || strings.HasSuffix(label, "_id") || strings.HasSuffix(label, "Id")
}

// inWord is true for ASCII letters, digits, hyphens and underscores, so that compact JSON
// and unspaced scripts fall into many words, and for what joins the digits of a time.
func inWord(line string, i int) bool {
	c := line[i]
	if c == ':' || c == '.' {
		return i > 0 && i+1 < len(line) && isDigit(line[i-1]) && isDigit(line[i+1])
	}
	return isDigit(c) || c|0x20-'a' < 26 || c == '-' || c == '_'
}

func isDigit(c byte) bool { return c-'0' < 10 }
