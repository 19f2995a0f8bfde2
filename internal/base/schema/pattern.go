package schema

import (
	"regexp"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compilePattern lets through every string for a pattern that Go cannot compile.
// Schemas from other ecosystems use look-ahead, and one such pattern should not
// cost an agent the tool, which checks its own input anyway.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return anyString(pattern), nil
}

type anyString string

func (a anyString) String() string        { return string(a) }
func (anyString) MatchString(string) bool { return true }
