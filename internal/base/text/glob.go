package text

import (
	"path"
	"strings"
)

// MatchesGlob reports whether a tool's name fits a glob. A * matches a slash too, which
// a foreign agent's tool may have in its name. A malformed glob matches nothing.
func MatchesGlob(glob, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

// IsGlob reports whether a glob is well formed, and not empty.
func IsGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil && glob != ""
}
