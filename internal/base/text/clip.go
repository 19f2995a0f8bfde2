// Package text shortens, decodes and defuses text that comes from users, models
// and tools.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxResult is the most characters of a tool's result that a model is shown.
const MaxResult = 50_000

// MaxRaw is the most bytes of a tool's result or a check's output that guards
// are shown. Nothing may cut through a shorter text before they have seen it,
// since a guard that redacts would not recognise half of a secret.
const MaxRaw = 1_000_000

// Clip returns s if it has at most limit characters. Otherwise it keeps the head
// and the tail, says how much is missing between them, and stays within limit.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	total := utf8.RuneCountInString(s)
	if total <= limit {
		return s
	}
	keep := max(limit-len(Gap(total+cutBefore(s))), 0)
	head, tail := Head(s, keep-keep/2), Tail(s, keep/2)
	return head + Gap(total-keep+cutBefore(s[len(head):len(s)-len(tail)])) + tail
}

var gap = regexp.MustCompile(`\n\[\.\.\. (\d{1,15}) characters omitted \.\.\.\]\n`)

// cutBefore returns how much shorter earlier cuts have made s. A very long result
// is cut before the guards see it and again afterwards, and the second gap must
// count what the first stood for.
func cutBefore(s string) int {
	total := 0
	for _, match := range gap.FindAllStringSubmatch(s, 8) {
		n, _ := strconv.Atoi(match[1])
		total += n - len(match[0])
	}
	return total
}

// Gap is the line that stands for n characters cut from the middle of a text.
func Gap(n int) string { return fmt.Sprintf("\n[... %d characters omitted ...]\n", n) }

// Head returns the first n characters of s.
func Head(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i]
		}
		n--
	}
	return s
}

// Tail returns the last n characters of s.
func Tail(s string, n int) string {
	start := len(s)
	for ; n > 0 && start > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	return s[start:]
}

// Brief returns s on one line of at most n characters, fit for a terminal.
func Brief(s string, n int) string {
	s = Line(strings.Join(strings.Fields(Head(s, 8*n)), " "))
	if utf8.RuneCountInString(s) > n {
		return Head(s, n-1) + "…"
	}
	return s
}

// Name makes a name that a model or a user wrote fit to quote.
func Name(name string) string { return Brief(name, 80) }

// Count returns "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
