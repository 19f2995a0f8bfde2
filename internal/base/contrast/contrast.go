// Package contrast compares two texts, leaving out what is volatile, and shows
// briefly where they part.
package contrast

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Masks match the parts of a text that may differ, such as times and temporary paths.
type Masks []*regexp.Regexp

// Compile makes masks of regular expressions.
func Compile(patterns []string) (Masks, error) {
	var masks Masks
	for _, pattern := range patterns {
		mask, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("the mask %q: %w", pattern, err)
		}
		masks = append(masks, mask)
	}
	return masks, nil
}

// Apply returns s with one mark in place of each match.
func (m Masks) Apply(s string) string {
	for _, mask := range m {
		s = mask.ReplaceAllStringFunc(s, func(match string) string {
			if match == "" {
				return ""
			}
			return "[masked]"
		})
	}
	return s
}

// Same reports whether two texts differ only where they are masked.
func (m Masks) Same(a, b string) bool { return a == b || len(m) > 0 && m.Apply(a) == m.Apply(b) }

// JSON returns one spelling for all JSON texts of the same value. Other text stays as it is.
func JSON(s string) string {
	value := jsontext.Value(s)
	// Integers are left as written, because long ones would be rounded.
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return s
	}
	return string(value)
}

// How many bytes are shown before and after the first difference.
const (
	before = 40
	after  = 80
)

// Excerpts returns the parts of two texts around their first difference, quoted
// so that each is one printable line.
func Excerpts(a, b string) (ofA, ofB string) {
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return excerpt(a, at), excerpt(b, at)
}

func excerpt(s string, at int) string {
	start, end := max(0, at-before), min(len(s), at+after)
	for start > 0 && !utf8.RuneStart(s[start]) {
		start--
	}
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	part := s[start:end]
	quoted := strconv.Quote(part)
	if strings.Contains(part, `"`) && strconv.CanBackquote(part) && strings.IndexFunc(part, func(r rune) bool { return !strconv.IsPrint(r) }) < 0 {
		quoted = "`" + part + "`" // JSON is easier to read without escapes
	}
	if start > 0 {
		quoted = "..." + quoted
	}
	if end < len(s) {
		quoted += "..."
	}
	return quoted
}
