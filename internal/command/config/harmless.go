package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfsm/agentfsm/internal/base/environ"
)

// A secret can have any shape, so these patterns describe what is harmless, and
// all else is withheld. They match a value in which each ${VAR} has become $.
const (
	// word is a name as people write it, such as server-git or v1. A generated
	// secret is longer, or has capitals, or has digits among its letters.
	word = `[a-z]{1,20}\d{0,2}(?:[._-][a-z]{1,20}\d{0,2})*`
	// wordPath is a path of words and references, with its leading slash.
	wordPath = `(?:/(?:` + word + `|\$)?)*`
	// referringURL spells out no password, and no value in its query.
	referringURL = `(?:[a-z+]+://(?:(?:` + word + `|\$):\$@|\$@)?[\w.$\[\]:-]+|\$)` + wordPath + `(?:\?[\w-]+=\$(?:&[\w-]+=\$)*)?`
	// label is what may stand before a reference: NAME=, --flag=, Header: or user:,
	// and a scheme of authentication.
	label = `(?:[\w.-]+=|[A-Za-z-]+: ?|\$:)?(?i:(?:bearer|basic|token) )?`
)

var (
	harmlessURL       = regexp.MustCompile(`^` + referringURL + `$`)
	labelledReference = regexp.MustCompile(`^` + label + `(?:` + referringURL + `)$`)
	bareFlag          = regexp.MustCompile(`^(?:-[a-zA-Z]|--(?:` + word + `)?)$`)
	filePath          = regexp.MustCompile(`^(?:~|\.\.?|[A-Z]:)?(?:[/\\][\w.-]*)+$|^\.$`)
	packageName       = regexp.MustCompile(`^@?` + word + wordPath + `(?:@latest|@[\d.]+)?$`)
	// textField finds the JSON members whose values could hold text.
	textField = regexp.MustCompile(`"([^"]*)"\s*:\s*["\[{]`)
)

// launcherFlags are those of npx, python and docker that no secret follows.
var launcherFlags = []string{"-y", "--yes", "-m", "-i", "--rm", "--"}

// onlyRefers reports whether value has a reference, and nothing beside it that
// could be a secret. A reference with a default could hold one.
func onlyRefers(value string) bool {
	return len(environ.Names(value)) > 0 && !strings.Contains(value, ":-") && labelledReference.MatchString(environ.Marked(value, "$"))
}

// harmlessArgument reports whether an argument of a server is a flag, a path or
// the name of a package or subcommand, given the argument before it.
func harmlessArgument(before, arg string) bool {
	isValue := bareFlag.MatchString(before) && !slices.Contains(launcherFlags, before)
	switch {
	case bareFlag.MatchString(arg):
		return true
	case environ.NamesSecret(before) && !strings.ContainsAny(before, "=:"):
		return false
	case filePath.MatchString(arg), strings.Contains(arg, "://") && harmlessURL.MatchString(arg):
		return true
	}
	return !isValue && packageName.MatchString(arg)
}

// holdsSecretField reports whether a field of a request's body, or one inside
// it, has a secret's name and is no number.
func holdsSecretField(field, value string) bool {
	return slices.ContainsFunc(textField.FindAllStringSubmatch(`"`+field+`":`+value, -1), func(match []string) bool {
		return environ.NamesSecret(match[1])
	})
}
