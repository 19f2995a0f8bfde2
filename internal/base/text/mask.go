package text

import (
	"regexp"
	"strings"
)

// MaskOf returns what stands for the value of a secret variable.
func MaskOf(variable string) string { return "[masked secret " + variable + "]" }

var mask = regexp.MustCompile(`\[masked secret [\w.-]+\]`)

// MaskIn returns the first mask in s, or "".
func MaskIn(s string) string {
	if !strings.Contains(s, "[masked secret ") {
		return "" // This is the common case, which the pattern is slow to tell.
	}
	return mask.FindString(s)
}
