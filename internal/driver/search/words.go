package search

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// literal matches a string in a condition, with the function that it is given to, if any.
var literal = regexp.MustCompile(`(?:(\w+)\(\s*)?([rR]?)(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')`)

// wordsFor returns a plain sentence, and the texts that are quoted in the conditions which
// read a variable, the prompt or the answer. With the sentence alone, whatever waits for
// a "yes" would never happen, and a hole behind it would never be found.
func wordsFor(variable string, conditions []string, plain string) []string {
	reads := regexp.MustCompile(`(?:^|[^.\w])` + variable + `\b`)
	words := []string{plain}
	for _, source := range conditions {
		if !reads.MatchString(source) {
			continue
		}
		for _, m := range literal.FindAllStringSubmatch(source, -1) {
			function, raw, word := m[1], m[2] != "", m[3]+m[4]
			if unquoted, err := strconv.Unquote(`"` + word + `"`); err == nil && !raw {
				word = unquoted
			}
			if pattern, err := syntax.Parse(word, syntax.Perl); err == nil && function == "matches" {
				word = exampleOf(pattern.Simplify())
			}
			namesTool := function == "calls" || function == "last"
			if !namesTool && strings.TrimSpace(word) != "" && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// exampleOf returns a short text that a pattern matches.
func exampleOf(pattern *syntax.Regexp) (example string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpCharClass:
		return string(pattern.Rune[:min(1, len(pattern.Rune))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return exampleOf(pattern.Sub[0])
	case syntax.OpStar, syntax.OpQuest:
		return ""
	}
	for _, part := range pattern.Sub {
		example += exampleOf(part)
	}
	return example
}
